#include "checkers/leak/leak.h"
#include "base/heap.h"
#include "base/locks.h"
#include "report/prose.h"
#include "report/suppressions.h"

#include "ops/owner.h"
#include "report/submit.h"
#include "report/summary.h"
#include "runtime/lifecycle.h"
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    cuw_block first; /* the oldest */
    uint64_t site, bytes, blocks;
    bool several_labels, counts;
    cuw_severity severity;
    UT_hash_handle hh;
} group;

static bool in_scope(const cuw_leak_scope *scope, const cuw_block *block) {
    if (block->state != CUW_BLOCK_LIVE || block->internal ||
        block->serial < cuw_process_first_serial())
        return false;
    switch (scope->when) {
    case CUW_LEAKS_AT_RESET:
        return block->context == scope->context && !block->ordered;
    case CUW_LEAKS_BETWEEN:
        return block->born > scope->from && block->born <= scope->to;
    case CUW_LEAKS_IN_ARENA:
        return block->pooled && block->base >= scope->from && block->base < scope->to;
    case CUW_LEAKS_OF_OWNER:
        return block->owner == scope->owner;
    default:
        return true;
    }
}

/* Frameworks keep their pools until exit, and libraries whatever does not go with a handle. */
static bool is_anothers_to_keep(const cuw_block *block) {
    static const char *const handle_makers[] = {"*Create*", "cufft*Plan*", "ncclCommInit*", NULL};
    const cuw_stack *stack = block->allocated_at;
    return stack->origin == CUW_MODULE_FRAMEWORK ||
           (stack->origin == CUW_MODULE_LIBRARY && !cuw_matches_any(stack->entry, handle_makers));
}

static void join(group *into, const cuw_block *block) {
    into->several_labels |= into->blocks && into->first.label != block->label;
    if (!into->blocks || block->serial < into->first.serial)
        into->first = *block;
    into->bytes += block->bytes;
    into->blocks++;
}

/* Null if memory has run out. */
static group *group_of(group **groups, const cuw_block *block) {
    group *found;
    /* A rule that names one label must not hide the site's others. */
    uint64_t site =
        block->allocated_at->site ^
        (cuw_suppressions_name_label(CUW_KIND_LEAK, block->label) ? (uintptr_t)block->label : 0);
    HASH_FIND(hh, *groups, &site, sizeof site, found);
    if (found || !(found = cuw_heap_alloc(sizeof *found)))
        return found;
    found->site = site;
    HASH_ADD(hh, *groups, site, sizeof site, found);
    if (found->hh.tbl)
        return found;
    free(found);
    return NULL;
}

static int largest_first(const group *a, const group *b) {
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return a->first.serial < b->first.serial ? -1 : 1;
}

static cuw_phrase occasion(const cuw_leak_scope *scope) {
    static const char *const plain[] = {[CUW_LEAKS_AT_EXIT] = "at exit",
                                        [CUW_LEAKS_IN_ARENA] = "when its arena is freed",
                                        [CUW_LEAKS_AT_RESET] = "at a device reset",
                                        [CUW_LEAKS_BETWEEN] = "from between two checkpoints"};
    cuw_phrase phrase;
    if (scope->when == CUW_LEAKS_OF_OWNER)
        snprintf(phrase.text, sizeof phrase.text, "at the end of %.280s",
                 cuw_owners_name(scope->owner).text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s", plain[scope->when]);
    return phrase;
}

static cuw_report describe_group(const group *leak, const cuw_leak_scope *scope,
                                 const cuw_stack *at) {
    const cuw_block *first = &leak->first;
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_LEAK,
                    "%" PRIu64 " byte%s in %" PRIu64 " %s block%s%s%s%s still live %s", leak->bytes,
                    cuw_plural(leak->bytes), leak->blocks, cuw_describe_memory(first),
                    cuw_plural(leak->blocks), *first->label ? " " : "",
                    *first->label ? cuw_describe_name(first).text : "",
                    leak->several_labels ? " and other labels" : "", occasion(scope).text);
    report.label = leak->several_labels ? "" : first->label;
    report.bytes = leak->bytes;
    report.blocks = leak->blocks;
    report.distinct = true;
    const char *maker = first->allocated_at->entry;
    cuw_report_note(&report, "allocation", first->allocated_at,
                    "%s%s%s at:", first->registered ? "registered" : "allocated",
                    *maker ? " by " : "", maker);
    if (at)
        cuw_report_note(&report, "fault", at, "found at:");
    if (*maker)
        cuw_report_hint(&report, "the handle or plan that %s made was never destroyed", maker);
    else if (!at && scope->when == CUW_LEAKS_AT_RESET)
        cuw_report_hint(&report, "the reset was made with plain CUDA; if a plain cudaFree came "
                                 "before it, this is no leak, and cuw_free would show that");
    else if (!at && cuw_process_sees_all && cuw_device->runs_kernels && !first->registered &&
             !first->pooled)
        cuw_report_hint(&report,
                        "if a global's destructor frees this, that comes after the runtime has "
                        "unloaded and never reaches the driver; free it before main returns");
    return report;
}

/* A handler may end the process, so none runs before every leak is written. */
static void report_groups(group *first, const cuw_leak_scope *scope, const cuw_stack *at) {
    for (group *leak = first; leak; leak = leak->hh.next) {
        cuw_report report = describe_group(leak, scope, at);
        leak->counts = cuw_submit_write(&report);
        leak->severity = report.severity;
    }
    if (scope->written)
        scope->written();
    for (group *leak = first; leak; leak = leak->hh.next) {
        cuw_report report = describe_group(leak, scope, at);
        report.severity = leak->severity;
        if (leak->counts)
            cuw_process_react(&report);
    }
}

bool cuw_leaks_report(const cuw_leak_scope *scope, const cuw_stack *at) {
    group *groups = NULL, ungrouped = {0};
    bool final = scope->when == CUW_LEAKS_AT_EXIT || scope->when == CUW_LEAKS_AT_RESET;
    cuw_lock(CUW_LOCK_REGISTRY);
    CUW_EACH_BLOCK (block) {
        if (!in_scope(scope, block))
            continue;
        bool kept = block->kept || is_anothers_to_keep(block);
        if (kept && final)
            cuw_count(CUW_COUNT_KEPT);
        if (kept)
            continue;
        group *into = group_of(&groups, block);
        join(into ? into : &ungrouped, block);
        block->kept = scope->when == CUW_LEAKS_OF_OWNER;
    }
    cuw_unlock(CUW_LOCK_REGISTRY);

    HASH_SORT(groups, largest_first);
    bool any = groups || ungrouped.blocks;
    group *leak = groups;
    HASH_CLEAR(hh, groups);
    ungrouped.hh.next = leak;
    report_groups(ungrouped.blocks ? &ungrouped : leak, scope, at);
    for (group *next; leak; leak = next) {
        next = leak->hh.next;
        free(leak);
    }
    return any;
}
