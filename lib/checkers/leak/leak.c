/* Searches the registry for leaked blocks, groups them by call stack, and reports the groups. */
#include "checkers/leak/leak.h"
#include "base/heap.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/checkers.h"
#include "checkers/leak/library_blocks.h"
#include "core/raise.h"
#include "registry/owners.h"
#include "report/rules/suppressions.h"
#include "report/submit.h"
#include "report/summary.h"
#include <inttypes.h>

typedef struct {
    cuw_block first; /* The oldest block of the group. */
    cuw_report report;
    uint64_t site;
    bool counts;
    UT_hash_handle hh;
} group;

typedef struct {
    const cuw_leak_scope *scope;
    group *groups, ungrouped; /* `ungrouped` takes the blocks whose group could not be allocated. */
} search;

/* A program cannot free its blocks once device code has failed. */
static _Atomic bool device_has_failed;

static bool in_scope(const cuw_leak_scope *scope, const cuw_block *block) {
    if (block->state != CUW_BLOCK_LIVE || block->origin == CUW_ORIGIN_INTERNAL ||
        block->serial < cuw_process.first_serial)
        return false;
    switch (scope->when) {
    case CUW_LEAKS_AT_RESET:
        return block->context == scope->context && block->origin != CUW_ORIGIN_ORDERED;
    case CUW_LEAKS_BETWEEN:
        return block->born > scope->from && block->born <= scope->to;
    case CUW_LEAKS_OF_OWNER:
        return block->owner == scope->owner;
    default:
        return true;
    }
}

/* Tells whether a framework or a library may keep the block. Frameworks keep their pools until
 * exit, and libraries keep all that they did not allocate for a handle. */
static bool is_kept_by_library(const cuw_block *block) {
    static const char *const handle_makers[] = {"*Create*", "cufft*Plan*", "ncclCommInit*", NULL};
    const cuw_stack *stack = block->allocated_at;
    return stack->origin == CUW_MODULE_FRAMEWORK ||
           (stack->origin == CUW_MODULE_LIBRARY && !cuw_matches_any(stack->entry, handle_makers));
}

static void join(group *into, const cuw_block *block) {
    cuw_report *report = &into->report;
    report->leak.several_labels |= report->count && into->first.label != block->label;
    if (!report->count || block->serial < into->first.serial)
        into->first = *block;
    report->size += block->bytes;
    report->count++;
}

static group *group_of(search *all, const cuw_block *block) {
    group *found;
    /* A suppression that names one label must not hide the blocks of this site with other
     * labels. */
    uint64_t site =
        block->allocated_at->site ^
        (cuw_suppressions_match_label(CUW_KIND_LEAK, block->label) ? (uintptr_t)block->label : 0);
    HASH_FIND(hh, all->groups, &site, sizeof site, found);
    if (found || !(found = cuw_heap_alloc(sizeof *found)))
        return found ? found : &all->ungrouped;
    found->site = site;
    HASH_ADD(hh, all->groups, site, sizeof site, found);
    if (found->hh.tbl)
        return found;
    cuw_heap_free(found);
    return &all->ungrouped;
}

static bool gather(const cuw_block *block, void *data) {
    search *all = data;
    if (!in_scope(all->scope, block))
        return false;
    if (device_has_failed && all->scope->when <= CUW_LEAKS_AT_RESET)
        cuw_count(CUW_COUNT_LIVE_AT_FAULT);
    else if (!(block->flags & CUW_IS_KEPT) && !is_kept_by_library(block))
        join(group_of(all, block), block);
    else if (all->scope->when <= CUW_LEAKS_AT_RESET)
        cuw_count(CUW_COUNT_KEPT);
    return false;
}

static int largest_first(const group *a, const group *b) {
    if (a->report.size != b->report.size)
        return a->report.size > b->report.size ? -1 : 1;
    return a->first.serial < b->first.serial ? -1 : 1;
}

static void describe(group *leak, const cuw_leak_scope *scope, const cuw_stack *at) {
    cuw_report *report = &leak->report;
    report->cause = CUW_CAUSE_LEAK;
    report->name = cuw_owners_name(scope->owner);
    report->label = report->leak.several_labels ? "" : leak->first.label;
    report->stack = at;
    report->block = &leak->first;
    report->leak.when = scope->when;
    report->leak.is_only_logged = scope->exit_status != 0;
    report->leak.late_frees_are_unseen = !at && cuw_process.has_hooks && cuw_device->is_gpu &&
                                         leak->first.origin <= CUW_ORIGIN_ORDERED;
}

static void write_total(const group *first, int exit_status) {
    size_t bytes = 0, leaks = 0;
    uint64_t blocks = 0;
    for (const group *leak = first; leak; leak = leak->hh.next) {
        if (!leak->counts)
            continue;
        bytes += leak->report.size;
        blocks += leak->report.count;
        leaks++;
    }
    if (leaks && exit_status)
        cuw_say("the program failed with status %d and leaked %zu byte%s in %" PRIu64
                " block%s, from %zu call stack%s (%s)",
                exit_status, bytes, cuw_plural(bytes), blocks, cuw_plural(blocks), leaks,
                cuw_plural(leaks),
                *cuw_options.log_dir ? "the log lists them" : "--log-dir lists them");
    else if (leaks > 1)
        cuw_say("leaked in total: %zu byte%s in %" PRIu64 " blocks, from %zu call stacks", bytes,
                cuw_plural(bytes), blocks, leaks);
}

/* A user's handler may end the process, so no handler runs until every leak has been written. */
static void report_groups(group *first, const cuw_leak_scope *scope, const cuw_stack *at) {
    for (group *leak = first; leak; leak = leak->hh.next) {
        describe(leak, scope, at);
        leak->counts = cuw_submit_screen(&leak->report);
    }
    for (group *leak = first; leak; leak = leak->hh.next)
        leak->counts = leak->counts && cuw_submit_record(&leak->report);
    write_total(first, scope->exit_status);
    if (scope->written)
        scope->written();
    for (group *leak = first; leak; leak = leak->hh.next)
        if (leak->counts)
            cuw_react(&leak->report);
}

bool cuw_leaks_report(const cuw_leak_scope *scope, const cuw_stack *at) {
    search all = {.scope = scope};
    const cuw_block *arena = scope->arena;
    if (!arena)
        cuw_blocks_first(0, UINTPTR_MAX, gather, &all, NULL);
    else
        for (unsigned depth = arena->depth + 1U; depth <= cuw_blocks_deepest(); depth++)
            cuw_blocks_first(cuw_key_at(arena->base, depth),
                             cuw_key_at(arena->base + arena->bytes, depth), gather, &all, NULL);
    HASH_SORT(all.groups, largest_first);
    group *leak = all.groups;
    bool any = leak || all.ungrouped.report.count;
    HASH_CLEAR(hh, all.groups);
    all.ungrouped.hh.next = leak;
    report_groups(all.ungrouped.report.count ? &all.ungrouped : leak, scope, at);
    for (group *next; leak; leak = next) {
        next = leak->hh.next;
        cuw_heap_free(leak);
    }
    return any;
}

void cuw_leak_checker(const cuw_event *event) {
    const cuw_block *block = event->block;
    if (event->type == CUW_EVENT_ALLOCATED)
        cuw_library_blocks_note(block);
    else if (event->type == CUW_EVENT_CONTEXT_ENDED && cuw_options.leaks)
        cuw_leaks_report(&(cuw_leak_scope){CUW_LEAKS_AT_RESET, .context = event->context},
                         cuw_call_stack(event->call));
    else if (event->type == CUW_EVENT_FREEING && cuw_blocks_count_in_pools())
        cuw_leaks_report(&(cuw_leak_scope){CUW_LEAKS_IN_ARENA, .arena = block},
                         cuw_call_stack(event->call));
    if (event->type == CUW_EVENT_DEVICE_FAILED || event->type == CUW_EVENT_CONTEXT_ENDED)
        device_has_failed = event->type == CUW_EVENT_DEVICE_FAILED;
}
