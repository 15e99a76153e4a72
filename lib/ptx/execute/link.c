/* Parses an image's modules, and gives each of their symbols a definition and a place. */
#include "base/heap.h"
#include "base/threads/large_stack.h"
#include "ptx/binary/fatbin.h"
#include "ptx/execute/lanes/lanes.h"
#include "ptx/execute/routines.h"
#include <stdatomic.h>
#include <unistd.h>

#define LARGEST_FRAME ((size_t)1 << 30)

static cuw_program *_Atomic counted_programs;

static void add_counted_program(cuw_program *program) {
    program->loaded_by = getpid();
    program->next = counted_programs;
    while (!atomic_compare_exchange_weak(&counted_programs, &program->next, program))
        continue;
}

const cuw_program *cuw_counted_programs(void) {
    return counted_programs;
}

cuw_definition cuw_definition_named(const cuw_unit *unit, cuw_span name) {
    const cuw_ptx_symbol *found = cuw_scopes_bound(&unit->names, name);
    return found ? cuw_definition_of(unit, found) : (cuw_definition){0};
}

static size_t lay_out(cuw_unit *unit, const cuw_ptx_symbol *symbol, size_t used) {
    size_t offset = cuw_min(cuw_round_up(used, symbol->alignment), LARGEST_FRAME);
    unit->definitions[symbol->number] = (cuw_definition){symbol, (uint32_t)offset};
    return cuw_min(cuw_add(offset, symbol->bytes), LARGEST_FRAME);
}

static void lay_out_frame(cuw_unit *unit, cuw_routine *routine) {
    const cuw_ptx_function *function = routine->function;
    size_t parameter_bytes = 0;
    for (size_t i = function->first_symbol; i < function->end_symbol; i++) {
        const cuw_ptx_symbol *symbol = unit->module.symbols[i];
        routine->alignment = cuw_max(routine->alignment, cuw_min(symbol->alignment, 4 * CUW_KIB));
        if (symbol->space == CUW_PTX_LOCAL)
            routine->variable_bytes = lay_out(unit, symbol, routine->variable_bytes);
    }
    routine->frame_bytes = routine->variable_bytes = cuw_round_up(routine->variable_bytes, 4);
    for (size_t i = function->first_symbol; i < function->end_symbol; i++) {
        const cuw_ptx_symbol *symbol = unit->module.symbols[i];
        size_t *used =
            function->is_kernel && symbol->parameter ? &parameter_bytes : &routine->frame_bytes;
        if (symbol->space == CUW_PTX_PARAM)
            *used = lay_out(unit, symbol, *used);
    }
}

static void define_functions(cuw_program *program, cuw_unit *unit) {
    for (size_t i = 0; i < unit->module.item_count; i++) {
        const cuw_ptx_function *function = unit->module.items[i].function;
        if (!function || !function->has_body)
            continue;
        if (unit->definitions[function->symbol->number].symbol)
            cuw_arena_fail(&program->arena, "%.*s is defined twice", CUW_SPAN(function->name));
        unit->definitions[function->symbol->number] =
            (cuw_definition){function->symbol, (uint32_t)program->routine_count};
        cuw_routine *routine =
            CUW_APPEND(&program->arena, program->routines, program->routine_count);
        *routine = (cuw_routine){program, unit, function, .alignment = 16};
        lay_out_frame(unit, routine);
    }
}

/* Dynamic shared memory is declared as an external array that has no size. */
static void define_variable(cuw_program *program, cuw_unit *unit, const cuw_ptx_symbol *symbol) {
    cuw_definition *definition = &unit->definitions[symbol->number];
    if (symbol->space == CUW_PTX_SHARED && (!symbol->is_extern || !symbol->bytes)) {
        *definition = (cuw_definition){symbol, (uint32_t)program->shared_count};
        *CUW_APPEND(&program->arena, program->shared, program->shared_count) = symbol;
    } else if ((symbol->space == CUW_PTX_GLOBAL || symbol->space == CUW_PTX_CONST) &&
               !symbol->is_extern) {
        *definition = (cuw_definition){symbol, (uint32_t)program->variable_count};
        *CUW_APPEND(&program->arena, program->variables, program->variable_count) =
            (cuw_variable){unit, symbol};
    }
}

typedef struct {
    cuw_scopes names;
    size_t count;
    cuw_definition *definitions;
} exports;

/* If a symbol has several weak definitions, the first one is used. */
static void define_symbols(cuw_program *program, cuw_unit *unit, exports *visible) {
    for (size_t i = 0; i < unit->module.symbol_count; i++) {
        const cuw_ptx_symbol *symbol = unit->module.symbols[i];
        bool is_repeated = symbol->is_visible && cuw_scopes_bound(&visible->names, symbol->name);
        if (symbol->kind == CUW_PTX_VARIABLE && !is_repeated)
            define_variable(program, unit, symbol);
        if (symbol->space != CUW_PTX_PARAM && symbol->space != CUW_PTX_LOCAL)
            cuw_scopes_bind(&unit->names, symbol->name, i);
        if (symbol->is_visible && !is_repeated && unit->definitions[i].symbol) {
            cuw_scopes_bind(&visible->names, symbol->name, visible->count);
            *CUW_APPEND(&program->arena, visible->definitions, visible->count) =
                unit->definitions[i];
        }
    }
}

static void import_symbols(cuw_program *program, cuw_unit *unit, const exports *visible) {
    for (size_t i = 0; i < unit->module.symbol_count; i++) {
        const cuw_ptx_symbol *symbol = unit->module.symbols[i];
        const cuw_ptx_symbol *found = symbol->is_visible || symbol->is_extern
                                          ? cuw_scopes_bound(&visible->names, symbol->name)
                                          : NULL;
        cuw_definition *definition = &unit->definitions[i];
        if (found && visible->definitions &&
            visible->definitions[found->number].symbol->kind == symbol->kind &&
            visible->definitions[found->number].symbol->space == symbol->space)
            *definition = visible->definitions[found->number];
        if (symbol->is_taken && definition->symbol)
            program->routines[definition->place].is_taken = true;
    }
}

/* A kernel that several modules define, such as an instance of a template, is listed once. */
static void list_kernels(cuw_program *program) {
    for (size_t i = 0; i < program->routine_count; i++) {
        const cuw_ptx_function *function = program->routines[i].function;
        if (!function->is_kernel ||
            cuw_definition_of(program->routines[i].unit, function->symbol).place != i)
            continue;
        size_t length = (size_t)function->name.length;
        char *name = cuw_arena_alloc(&program->arena, length + 1, 1);
        *CUW_APPEND(&program->arena, program->kernel_names, program->kernel_count) =
            memcpy(name, function->name.at, length);
    }
}

typedef struct {
    cuw_program *program;
    const void *image;
    int architecture;
} link_job;

static void read_units(const link_job *work) {
    cuw_program *program = work->program;
    for (const void *image; (image = cuw_fatbin_unit(work->image, program->unit_count));) {
        cuw_unit *unit = CUW_APPEND(&program->arena, program->units, program->unit_count);
        cuw_span ptx = (program->shares_a_device ? cuw_fatbin_matching_ptx : cuw_fatbin_ptx)(
            &program->arena, image, work->architecture);
        if (ptx.length)
            cuw_ptx_parse(&program->arena, ptx.at, (size_t)ptx.length, &unit->module);
        unit->names = cuw_scopes_open(&program->arena);
        unit->definitions =
            cuw_arena_alloc(&program->arena, unit->module.symbol_count, sizeof *unit->definitions);
    }
}

static void link_units(void *data) {
    cuw_program *program = ((const link_job *)data)->program;
    if (setjmp(program->arena.failure))
        return;
    exports visible = {cuw_scopes_open(&program->arena)};
    read_units(data);
    for (size_t i = 0; i < program->unit_count; i++) {
        define_functions(program, &program->units[i]);
        define_symbols(program, &program->units[i], &visible);
    }
    for (size_t i = 0; i < program->unit_count; i++)
        import_symbols(program, &program->units[i], &visible);
    list_kernels(program);
}

static const cuw_lane_table *best_lanes(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return &cuw_lanes_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &cuw_lanes_avx2;
#endif
    return &cuw_lanes_baseline;
}

cuw_program *cuw_program_load(const void *image, int architecture, unsigned watches,
                              char error[CUW_PROGRAM_ERROR_BYTES]) {
    cuw_program *program = cuw_heap_alloc(sizeof *program);
    cuw_text cause = cuw_text_over(error, CUW_PROGRAM_ERROR_BYTES);
    if (!program) {
        cuw_text_add(&cause, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&program->lock, NULL);
    program->lanes = best_lanes();
    program->watches = watches & ~(unsigned)CUW_SHARES_A_DEVICE;
    program->shares_a_device = watches & CUW_SHARES_A_DEVICE;
    cuw_on_large_stack(link_units, &(link_job){program, image, architecture});
    cuw_text_add(&cause, "%s", program->arena.error);
    if (cause.length || !(program->routine_count || program->variable_count)) {
        cuw_program_destroy(program);
        return NULL;
    }
    if (watches & CUW_COUNTS_LINES)
        add_counted_program(program);
    return program;
}

void cuw_program_destroy(cuw_program *program) {
    cuw_arena_free(&program->arena);
    cuw_heap_free(program);
}

const cuw_ptx_symbol *cuw_program_variable(const cuw_program *program, size_t index) {
    return index < program->variable_count ? program->variables[index].symbol : NULL;
}

int cuw_program_architecture(const cuw_program *program) {
    for (size_t i = 0; i < program->unit_count; i++)
        if (program->units[i].module.architecture)
            return program->units[i].module.architecture;
    return 0;
}

const char *cuw_program_kernel_name(cuw_program *program, size_t index) {
    return index < program->kernel_count ? program->kernel_names[index] : NULL;
}
