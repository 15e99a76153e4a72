/* Instruments a PTX module, so that a GPU checks each memory access as the kernel runs.
 *
 * The module is parsed and then written out again as text, after a copy of the check functions in
 * checks.ptx. For each function, ptx/origins.c traces every address to the pointer that it came
 * from, plan.c decides which bounds each access is checked against, and body.c writes the
 * statements with the checks inserted.
 *
 * Each kernel gets one more parameter, in which the host passes the bounds of the kernel's pointer
 * arguments and the address of a sorted table of all blocks. A pointer that is loaded from memory
 * gets its bounds by a binary search of that table, and a device function gets bounds from its
 * caller (passing.c). The usual cost of a check is therefore an inline comparison. Only if that
 * fails does the code call __cuw_judge, which classifies the access, logs any fault for the host,
 * and decides whether the access is performed or skipped.
 *
 * Finally, parts.c divides the text into modules that the driver can compile separately. */
#include "ptx/instrument/instrument.h"
#include "ptx/instrument/checks.h"
#include "ptx/instrument/rewrite.h"
#include <stdlib.h>

extern const char cuw_check_functions[], cuw_heap_check_functions[];
__asm__(".pushsection .rodata\n"
        "cuw_check_functions:\n"
        ".incbin \"lib/ptx/instrument/checks.ptx\"\n"
        ".byte 0\n"
        "cuw_heap_check_functions:\n"
        ".incbin \"lib/ptx/instrument/heap_checks.ptx\"\n"
        ".byte 0\n"
        ".popsection\n");

enum { HEADER_BYTES = offsetof(cuw_check_parameter, bounds) };

/* Returns how many bounds fit after the kernel's own parameters, or -1 if not even the fixed part
 * of cuw_check_parameter fits. */
static int room_for_bounds(const cuw_ptx_module *module, const cuw_ptx_function *kernel) {
    enum { USUAL_LIMIT = 4096, LARGE_LIMIT = 32764 };
    size_t used = cuw_add(cuw_round_up(kernel->parameter_bytes, 8), HEADER_BYTES);
    size_t limit = used > USUAL_LIMIT && module->version >= 81 && module->architecture >= 70
                       ? LARGE_LIMIT
                       : USUAL_LIMIT;
    return used > limit ? -1 : (int)cuw_min((limit - used) / sizeof(cuw_bounds), CUW_MOST_BOUNDS);
}

/* Returns the highest register count that allows the same occupancy as `used`. Each of a
 * multiprocessor's four partitions has 16,384 registers, and allocates them to threads in multiples
 * of 8. */
static size_t same_occupancy(size_t used) {
    enum { PER_LANE = 16384 / 32, MOST = 255, FEWEST = 32 };
    size_t warps = PER_LANE / cuw_round_up(cuw_max(used, FEWEST), 8);
    return cuw_min(cuw_round_down(PER_LANE / warps, 8), MOST);
}

static void write_kernel_header(cuw_rewrite *rewrite, int registers) {
    const cuw_ptx_function *function = rewrite->function;
    char parameter[64];
    if (rewrite->kernel) {
        snprintf(parameter, sizeof parameter, ".param .align 8 .b8 cuw_checks[%zu]",
                 HEADER_BYTES + (size_t)rewrite->kernel->pointer_count * sizeof(cuw_bounds));
        cuw_write_with_item(rewrite, function->header, function->name, "", parameter);
    } else {
        EMIT(rewrite, "%.*s\n", CUW_SPAN(function->header));
    }
    if (registers && !memmem(function->header.at, (size_t)function->header.length, ".maxnreg",
                             strlen(".maxnreg")))
        EMIT(rewrite, ".maxnreg %zu\n", same_occupancy((size_t)registers));
}

static void write_prologue(cuw_rewrite *rewrite) {
    size_t roots = rewrite->origins.root_count + 1;
    EMIT(rewrite, "{\n%s", rewrite->recurs ? "" : ".local .align 16 .b8 cuw_judged[48];\n");
    EMIT(rewrite,
         ".reg .pred %%cuw_ok, %%cuw_in, %%cuw_go, %%cuw_current;\n"
         ".reg .b32 %%cuw_at32, %%cuw_low32, %%cuw_room32, %%cuw_misaligned, %%cuw_used;\n"
         ".reg .b64 %%cuw_at64, %%cuw_low64, %%cuw_room64, %%cuw_launch;\n"
         ".reg .b64 %%cuw_pointer<%zu>, %%cuw_base<%zu>, %%cuw_size<%zu>;\n"
         ".reg .b32 %%cuw_variable<%zu>;\nmov.pred %%cuw_current, 1;\n",
         roots, roots, roots, roots);
    if (rewrite->kernel)
        EMIT(rewrite,
             "ld.param.u64 %%cuw_launch, [cuw_checks];\n"
             "ld.param.u64 %%cuw_at64, [cuw_checks+%zu];\n"
             "mov.u32 %%cuw_used, 0;\nmov.u32 %%cuw_at32, 0;\n"
             "setp.ne.u64 %%cuw_in, %%cuw_at64, 0;\n"
             "@%%cuw_in ld.global.nc.u8 %%cuw_at32, [%%cuw_at64];\n"
             "setp.eq.u32 %%cuw_current, %%cuw_at32, 0;\n",
             offsetof(cuw_check_parameter, outdated));
    else if (rewrite->function->is_kernel)
        EMIT(rewrite, "mov.u64 %%cuw_launch, 0;\n");
    else
        EMIT(rewrite, "ld.param.u64 %%cuw_launch, [cuw_launch];\n");
}

/* Writes the kernel's epilogue, in which the first four lanes of each warp of the grid's middle
 * block report which bounds they have used. See `witness` in cuw_check_parameter. */
static void write_exit(cuw_rewrite *rewrite) {
    EMIT(rewrite,
         "$cuw_exit:\nld.param.u32 %%cuw_at32, [cuw_checks+%zu];\n"
         "and.b32 %%cuw_used, %%cuw_used, %%cuw_at32;\n"
         "setp.eq.u32 %%cuw_in, %%cuw_used, 0;\n@%%cuw_in ret;\n"
         "mov.u32 %%cuw_at32, %%laneid;\nsetp.lt.u32 %%cuw_in, %%cuw_at32, 4;\n",
         offsetof(cuw_check_parameter, watched));
    for (const char *axis = "xyz"; *axis; axis++)
        EMIT(rewrite,
             "mov.u32 %%cuw_at32, %%ctaid.%c;\nmov.u32 %%cuw_low32, %%nctaid.%c;\n"
             "sub.u32 %%cuw_low32, %%cuw_low32, 1;\nshr.u32 %%cuw_low32, %%cuw_low32, 1;\n"
             "setp.eq.and.u32 %%cuw_in, %%cuw_at32, %%cuw_low32, %%cuw_in;\n",
             *axis, *axis);
    EMIT(rewrite,
         "@!%%cuw_in ret;\nld.param.u64 %%cuw_at64, [cuw_checks+%zu];\nld.param.u32 %%cuw_at32, "
         "[cuw_checks+%zu];\n"
         "mov.b64 %%cuw_low64, {%%cuw_used, %%cuw_at32};\n"
         "red.global.max.u64 [%%cuw_at64], %%cuw_low64;\n",
         offsetof(cuw_check_parameter, witness), offsetof(cuw_check_parameter, id));
}

typedef struct {
    cuw_rewrite rewrite;
    const cuw_instrument_request *request;
    FILE *out;
    char *rare_text;
    size_t bytes, rare_bytes;
    size_t *starts; /* The offset in the text of each item, and then of the marker kernel. */
} job;

static cuw_checked_kernel *add_kernel(cuw_rewrite *rewrite, const char *symbol) {
    cuw_instrumented *result = rewrite->result;
    cuw_checked_kernel *kernel = CUW_APPEND(rewrite->arena, result->kernels, result->kernel_count);
    *kernel = (cuw_checked_kernel){
        symbol, (int)rewrite->function->parameter_count, 0,
        cuw_arena_alloc(rewrite->arena, CUW_MOST_BOUNDS, sizeof(cuw_argument_word)),
        .heap_use = rewrite->heap_use};
    return kernel;
}

static void write_code(job *work) {
    cuw_rewrite *rewrite = &work->rewrite;
    write_prologue(rewrite);
    rewind(rewrite->rare);
    cuw_write_body(rewrite);
    if (rewrite->kernel)
        write_exit(rewrite);
    if (fflush(rewrite->rare) || ferror(rewrite->rare))
        cuw_arena_fail(rewrite->arena, "out of memory");
    EMIT(rewrite, "ret;\n");
    fwrite(work->rare_text, 1, work->rare_bytes, rewrite->out);
    EMIT(rewrite, "}\n");
}

static void write_function(job *work, const cuw_ptx_function *function) {
    cuw_rewrite *rewrite = &work->rewrite;
    char *symbol = cuw_span_copy(rewrite->arena, function->name);
    int room = room_for_bounds(&rewrite->result->module, function);
    const cuw_instrument_request *request = work->request;
    char added[CUW_ADDED_LIST_BYTES];
    rewrite->function = function;
    rewrite->own = cuw_callee_of(rewrite, function->symbol);
    rewrite->kernel = function->is_kernel && room >= 0 && request->is_wanted(symbol)
                          ? add_kernel(rewrite, symbol)
                          : NULL;
    rewrite->is_checked = rewrite->kernel || !function->is_kernel;
    rewrite->recurs = rewrite->recursion[function->symbol->number] == CUW_RECURS;
    if (rewrite->kernel)
        rewrite->kernel->calls_recursion = rewrite->recursion[function->symbol->number];
    rewrite->labels = 0;
    cuw_list_added_parameters(rewrite->own, true, added);
    if (function->has_body) {
        cuw_plan_checks(rewrite, room);
        cuw_plan_value_tests(rewrite);
    }
    if (function->is_kernel)
        write_kernel_header(
            rewrite, request->registers_of ? request->registers_of(symbol, request->data) : 0);
    else
        cuw_write_with_item(rewrite, function->header, function->name, "", added);
    if (function->has_body)
        write_code(work);
    else
        EMIT(rewrite, ";\n");
}

/* Heap use is hidden if it bypasses our wrappers. That happens with another allocator, such as
 * __nv_aligned_device_malloc_impl, or with a call through a function pointer. */
static cuw_heap_use heap_use_of(const cuw_ptx_symbol *function) {
    cuw_span name = function->name;
    if (cuw_is_heap_function(function))
        return function->is_taken ? CUW_HEAP_HIDDEN : CUW_HEAP_RECORDED;
    return cuw_span_is(name, "malloc") || cuw_span_is(name, "free") ||
                   (function->is_extern &&
                    memmem(name.at, (size_t)name.length, "alloc", strlen("alloc")))
               ? CUW_HEAP_HIDDEN
               : CUW_HEAP_UNUSED;
}

static void survey_functions(cuw_rewrite *rewrite) {
    const cuw_ptx_module *module = &rewrite->result->module;
    rewrite->callees = cuw_arena_alloc(rewrite->arena, module->symbol_count, sizeof(cuw_callee));
    for (size_t i = 0; i < module->item_count; i++) {
        const cuw_ptx_function *function = module->items[i].function;
        if (!function)
            continue;
        cuw_callee *own = &rewrite->callees[function->symbol->number];
        if (function->has_body && own->body)
            cuw_arena_fail(rewrite->arena, "%.*s is defined twice", CUW_SPAN(function->name));
        own->body = function->has_body ? function : own->body;
        own->may_free =
            cuw_is_heap_function(function->symbol) && cuw_span_is(function->name, "free");
        rewrite->heap_use = (cuw_heap_use)cuw_max(rewrite->heap_use, heap_use_of(function->symbol));
    }
}

static void write_module(job *work) {
    cuw_rewrite *rewrite = &work->rewrite;
    const cuw_ptx_module *module = &rewrite->result->module;
    enum { OLDEST_VERSION = 41 }; /* PTX 4.1 added the special registers for shared memory sizes. */
    bool records_heap = rewrite->heap_use == CUW_HEAP_RECORDED;
    int version = module->version > OLDEST_VERSION ? module->version : OLDEST_VERSION;
    EMIT(rewrite, ".version %d.%d\n.target %.*s\n.address_size 64\n%s%s", version / 10,
         version % 10, CUW_SPAN(module->target), cuw_check_functions,
         records_heap ? cuw_heap_check_functions : "");
    for (const cuw_ptx_item *item = module->items; item < module->items + module->item_count;
         item++) {
        const cuw_ptx_function *function = item->function;
        work->starts[item - module->items] = (size_t)ftell(work->out);
        if (function && function->is_kernel && !function->has_body)
            /* Only a device-side launch or a table of kernels needs such a declaration. */
            continue;
        if (function && records_heap && cuw_is_heap_function(function->symbol))
            continue; /* heap_checks.ptx already declares malloc and free. */
        if (function && !function->symbol->is_extern)
            write_function(work, function);
        else
            EMIT(rewrite, "%.*s\n", CUW_SPAN(item->text));
    }
    work->starts[module->item_count] = (size_t)ftell(work->out);
    EMIT(rewrite, ".visible .entry " CUW_MARKER_FORMAT "()\n{\nret;\n}\n", rewrite->hash);
}

static bool try_to_instrument(job *work, const char *ptx, size_t bytes) {
    cuw_arena *arena = work->rewrite.arena;
    cuw_instrumented *result = work->rewrite.result;
    if (setjmp(arena->failure))
        return false;
    if (!work->out || !work->rewrite.rare)
        cuw_arena_fail(arena, "out of memory");
    cuw_ptx_parse(arena, ptx, bytes, &result->module);
    work->rewrite.recursion = cuw_recursion_find(arena, &result->module);
    work->starts = cuw_arena_alloc(arena, result->module.item_count + 1, sizeof *work->starts);
    survey_functions(&work->rewrite);
    write_module(work);
    if (fflush(work->out) || ferror(work->out))
        cuw_arena_fail(arena, "out of memory");
    result->parts =
        cuw_ptx_divide(arena, &result->module, work->starts, work->bytes, &result->part_count);
    return true;
}

bool cuw_instrument(cuw_arena *arena, const char *ptx, size_t bytes,
                    const cuw_instrument_request *request, cuw_instrumented *result) {
    job work = {{arena, result, request->hash, .tests_values = request->tests_values}, request};
    *result = (cuw_instrumented){0};
    work.rewrite.out = work.out = open_memstream(&result->text, &work.bytes);
    work.rewrite.rare = open_memstream(&work.rare_text, &work.rare_bytes);
    bool done = try_to_instrument(&work, ptx, bytes);
    if (work.out)
        fclose(work.out);
    if (work.rewrite.rare)
        fclose(work.rewrite.rare);
    free(work.rare_text);
    if (!done) {
        free(result->text);
        result->text = NULL;
    }
    return done;
}
