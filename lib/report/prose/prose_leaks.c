/* Builds the text for leaks, growing memory use, and destroyed handles. */
#include "report/prose/prose.h"
#include "stack/symbols.h"
#include <inttypes.h>

/* Returns whether the stack is inside the constructor of a global object. gcc and clang call those
 * constructors from functions with these names. */
static bool constructs_global(const cuw_stack *stack) {
    static const char *const initialisers[] = {"_GLOBAL__sub_I_*",
                                               "__static_initialization_and_destruction_*",
                                               "__cxx_global_var_init*", NULL};
    cuw_frames frames = cuw_symbols_resolve(stack);
    for (int i = 0; i < frames.count; i++)
        if (cuw_matches_any(frames.at[i].function, initialisers))
            return true;
    return false;
}

static void hint_at_cause(cuw_text *hint, const cuw_report *report) {
    const char *maker = report->block->allocated_at->entry;
    if (report->leak.accepted)
        cuw_text_add(hint,
                     "the suppressions accept %" PRIu64 " block%s from this call path, and %" PRIu64
                     " leaked",
                     report->leak.accepted, cuw_plural(report->leak.accepted),
                     report->leak.on_path);
    else if (*maker)
        cuw_text_add(hint, "the handle or plan that %s made was never destroyed", maker);
    else if (!report->stack && report->leak.when == CUW_LEAKS_AT_RESET)
        cuw_text_add(hint,
                     "the reset was made with plain CUDA; if a plain cudaFree came before it, "
                     "this is no leak, and cuw_free would show that");
    else if (report->leak.late_frees_are_unseen && constructs_global(report->block->allocated_at))
        cuw_text_add(hint, "a global's constructor allocated this, and its destructor can run too "
                           "late for a free to reach the driver; free it before main returns");
}

void cuw_prose_leak(cuw_prose *prose, const cuw_report *report) {
    static const char *const occasions[] = {[CUW_LEAKS_AT_EXIT] = "at exit",
                                            [CUW_LEAKS_AT_RESET] = "at a device reset",
                                            [CUW_LEAKS_BETWEEN] = "from between two checkpoints",
                                            [CUW_LEAKS_OF_OWNER] = "at the end of owner",
                                            [CUW_LEAKS_IN_ARENA] = "when its arena is freed"};
    const cuw_block *first = report->block;
    cuw_text_add(&prose->message, "%zu byte%s in %" PRIu64 " %s block%s", report->size,
                 cuw_plural(report->size), report->count, cuw_prose_memory(first),
                 cuw_plural(report->count));
    if (*first->label)
        cuw_text_add(&prose->message, " \"%s\"", first->label);
    cuw_text_add(&prose->message, "%s still live %s",
                 report->leak.several_labels ? " and other labels" : "",
                 occasions[report->leak.when]);
    if (report->leak.when == CUW_LEAKS_OF_OWNER)
        cuw_text_add(&prose->message, " \"%s\"", report->name);
    hint_at_cause(&prose->hint, report);
    const char *maker = first->allocated_at->entry;
    cuw_text text = cuw_prose_note(prose, "allocation", first->allocated_at);
    cuw_text_add(&text,
                 "%s%s%s at:", first->origin == CUW_ORIGIN_REGISTERED ? "registered" : "allocated",
                 *maker ? " by " : "", maker);
    if (report->stack) {
        text = cuw_prose_note(prose, "fault", report->stack);
        cuw_text_add(&text, "found at:");
    }
}

void cuw_prose_handles(cuw_prose *prose, const cuw_report *report) {
    cuw_text_add(&prose->message, "%" PRIu64 " %s%s from one call path still live at exit",
                 report->count, report->name, cuw_plural(report->count));
    cuw_text text = cuw_prose_note(prose, "allocation", report->block->allocated_at);
    cuw_text_add(&text, "created at:");
}

void cuw_prose_destroyed_handle(cuw_prose *prose, const cuw_report *report) {
    cuw_prose_note(prose, "fault", report->stack);
    if (!report->handle.made_at)
        return;
    cuw_text text = cuw_prose_note(prose, "allocation", report->handle.made_at);
    cuw_text_add(&text, "it was created at:");
    text = cuw_prose_note(prose, "free", report->handle.ended_at);
    cuw_text_add(&text, report->handle.ended_with_context
                            ? "taken by the end of its context, or by the device reset, at:"
                            : "destroyed at:");
}

void cuw_prose_growth(cuw_prose *prose, const cuw_report *report) {
    cuw_text text = cuw_prose_note(prose, "allocation", report->stack);
    cuw_text_add(&text, "allocated at:");
}
