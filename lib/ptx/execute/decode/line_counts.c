/* Counts how often each source line runs, for coverage. Each basic block begins with an op that
 * counts its threads. Each worker has private counters, and adds them to the function's when the
 * launch ends. The counts of blocks are turned into counts of lines only at exit. */
#include "ptx/execute/decode/line_counts.h"
#include "ptx/execute/decode/decoder.h"
#include <stdlib.h>
#include <unistd.h>

/* A called function may end its thread, so a call ends a block too. */
static bool starts_block(const cuw_ptx_function *function, const cuw_ptx_statement *instruction) {
    const cuw_ptx_statement *before = instruction;
    while (before > function->statements && (--before)->kind != CUW_PTX_LABELLING)
        if (before->kind == CUW_PTX_INSTRUCTION)
            return cuw_ptx_is(before, " bra brx ret exit trap call ");
    return true;
}

static const cuw_op *count_threads(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)result;
    CUW_ASSERT(op->number < run->frame->code->block_count);
    run->worker->caches[run->frame->code->index].block_counts[op->number] +=
        (uint64_t)__builtin_popcount(run->lanes);
    return op + 1;
}

void cuw_add_line_count(cuw_decoder *in) {
    if (starts_block(in->routine->function, in->statement))
        cuw_add_op(in, (cuw_op){.step = count_threads, .number = (uint32_t)in->block_count++});
}

/* A source line, in one chain of inlined calls. */
typedef struct {
    uint64_t callers; /* A hash of the source positions of those calls. */
    unsigned file, line;
    uint64_t count;
} occurrence;

typedef struct {
    cuw_arena *arena;
    const cuw_ptx_module *module;
    size_t count;
    occurrence *all;
} occurrence_list;

/* An inlined instruction also counts for the lines of the calls that lead to it. */
static void add_occurrences(occurrence_list *into, unsigned location, uint64_t count) {
    const cuw_ptx_location *all = into->module->locations;
    for (; location; location = all[location].inlined_at) {
        uint64_t callers = 0;
        for (unsigned at = all[location].inlined_at; at; at = all[at].inlined_at)
            callers = ((callers + all[at].file) * 0x9e3779b97f4a7c15 + all[at].line) *
                          0x9e3779b97f4a7c15 +
                      all[at].column;
        if (all[location].line)
            *CUW_APPEND(into->arena, into->all, into->count) =
                (occurrence){callers, all[location].file, all[location].line, count};
    }
}

/* Sorts by file, line and callers. Among equals, the highest count comes first. */
static int by_place(const void *first, const void *second) {
    const occurrence *a = first, *b = second;
    return a->file != b->file         ? (a->file > b->file) - (a->file < b->file)
           : a->line != b->line       ? (a->line > b->line) - (a->line < b->line)
           : a->callers != b->callers ? (a->callers > b->callers) - (a->callers < b->callers)
                                      : (a->count < b->count) - (a->count > b->count);
}

static cuw_line_count entry_at(const cuw_ptx_module *module, unsigned location, uint64_t count) {
    while (module->locations[location].inlined_at)
        location = module->locations[location].inlined_at;
    const cuw_ptx_location *outermost = &module->locations[location];
    return (cuw_line_count){cuw_ptx_file_name(module, outermost->file), outermost->line, count};
}

/* A line has run as often as the most frequent of its instructions. */
static cuw_function_counts count_function(cuw_arena *arena, const cuw_routine *routine) {
    const cuw_ptx_function *function = routine->function;
    const cuw_code *code = routine->code;
    cuw_function_counts result = {function->name, function->is_kernel, {""}};
    occurrence_list found = {arena, &routine->unit->module};
    size_t blocks = 0;
    unsigned latest = 0;
    for (size_t i = 0; i < function->statement_count; i++) {
        const cuw_ptx_statement *statement = &function->statements[i];
        if (statement->kind != CUW_PTX_INSTRUCTION)
            continue;
        bool starts = starts_block(function, statement);
        blocks += starts;
        if (starts || statement->location != latest)
            add_occurrences(&found, latest = statement->location,
                            code ? code->block_counts[blocks - 1] : 0);
        if (!result.entry.line)
            result.entry =
                entry_at(found.module, statement->location, code ? *code->block_counts : 0);
    }
    if (found.all)
        qsort(found.all, found.count, sizeof *found.all, by_place);
    cuw_line_count *lines = cuw_arena_alloc(arena, found.count, sizeof *lines);
    for (size_t i = 0; found.all && i < found.count; i++)
        if (!i || memcmp(&found.all[i], &found.all[i - 1], offsetof(occurrence, count)) != 0)
            lines[result.line_count++] =
                (cuw_line_count){cuw_ptx_file_name(found.module, found.all[i].file),
                                 found.all[i].line, found.all[i].count};
    result.lines = lines;
    return result;
}

/* A forked child leaves its parent's counts to the parent. */
void cuw_line_counts_read(cuw_arena *arena, void (*visit)(const cuw_function_counts *, void *),
                          void *data) {
    for (const cuw_program *program = cuw_counted_programs(); program; program = program->next)
        for (size_t i = 0; program->loaded_by == getpid() && i < program->routine_count; i++) {
            cuw_function_counts counts = count_function(arena, &program->routines[i]);
            visit(&counts, data);
        }
}
