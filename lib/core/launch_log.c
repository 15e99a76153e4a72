/* Keeps the latest launches in a ring buffer, and picks the suspects for a corruption or a
 * fault. */
#include "core/launch_log.h"
#include "base/locks.h"
#include "sync/clocks.h"

#include <string.h>

/* CUW_LOCK_ORDER protects these variables. */
static cuw_launch_record ring[CUW_LOGGED_LAUNCHES];
static uint64_t newest, ended, last_verified, first_cut_off;

static uint64_t oldest(void) {
    return newest < CUW_LOGGED_LAUNCHES ? 1 : newest - CUW_LOGGED_LAUNCHES + 1;
}

static const cuw_launch_record *numbered(uint64_t number) {
    return &ring[number % CUW_LOGGED_LAUNCHES];
}

void cuw_launch_log_add(cuw_launch_record *launch) {
    size_t bytes = offsetof(cuw_launch_record, pointers) +
                   (size_t)launch->pointer_count * sizeof *launch->pointers;
    cuw_lock(CUW_LOCK_ORDER);
    launch->number = ++newest;
    memcpy(&ring[newest % CUW_LOGGED_LAUNCHES], launch, bytes);
    cuw_unlock(CUW_LOCK_ORDER);
    /* The next launch is likely to have a record of similar size. */
    cuw_prefetch(numbered(launch->number + 1), bytes);
}

cuw_access cuw_launch_access(const cuw_launch_record *launch, const cuw_pointer_argument *pointer,
                             const cuw_block *block) {
    return (cuw_access){CUW_PASSED_TO_KERNEL,
                        .doubtful = !pointer->direct,
                        .what = launch->symbol,
                        .stack = launch->stack,
                        .stream = launch->stream,
                        .epoch = launch->epoch,
                        .region = cuw_region_linear(block->base, block->bytes),
                        pointer->parameter,
                        pointer->offset};
}

const cuw_launch_record *cuw_launch_log_take_deferred(uint64_t spared) {
    static uint64_t taken;
    for (taken = cuw_max(taken, oldest() - 1); taken + spared < newest;) {
        const cuw_launch_record *launch = numbered(++taken);
        if (launch->is_deferred && !cuw_clocks_done(launch->epoch, false))
            return launch;
    }
    return NULL;
}

uint64_t cuw_launch_log_ended(void) {
    cuw_lock(CUW_LOCK_ORDER);
    ended = cuw_max(ended, oldest() - 1);
    while (ended < newest && cuw_clocks_done(numbered(ended + 1)->epoch, true))
        ended++;
    uint64_t number = ended;
    cuw_unlock(CUW_LOCK_ORDER);
    return number;
}

static bool is_among(const cuw_launch_record *launch, const cuw_launch_record *all, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (all[i].stack == launch->stack && all[i].symbol == launch->symbol)
            return true;
    return false;
}

size_t cuw_launch_log_unfinished(cuw_launch_record *found, size_t most) {
    size_t count = 0;
    cuw_lock(CUW_LOCK_ORDER);
    for (uint64_t number = oldest(); number <= newest && count < most; number++)
        if (!cuw_clocks_done(numbered(number)->epoch, true) &&
            !is_among(numbered(number), found, count))
            found[count++] = *numbered(number);
    cuw_unlock(CUW_LOCK_ORDER);
    return count;
}

void cuw_launch_log_mark_verified(uint64_t number) {
    cuw_lock(CUW_LOCK_ORDER);
    last_verified = cuw_max(last_verified, number);
    cuw_unlock(CUW_LOCK_ORDER);
}

/* Returns the argument that gave the launch this block or one of its sub-blocks, or null. */
static const cuw_pointer_argument *was_given(const cuw_launch_record *launch,
                                             const cuw_block *block) {
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].serial == block->serial ||
            (launch->pointers[i].serial > block->serial &&
             launch->pointers[i].address - block->base < block->bytes))
            return &launch->pointers[i];
    return NULL;
}

/* Selects launches. A member that is null selects them all. */
typedef struct {
    const cuw_block *block; /* The launch may have been given this block. */
    const char *symbol;     /* The launch may have run this kernel. */
} launch_filter;

static const launch_filter any_launch;

static bool passes(const cuw_launch_record *launch, launch_filter filter) {
    return launch->is_graph || ((!filter.block || was_given(launch, filter.block)) &&
                                (!filter.symbol || !strcmp(launch->symbol, filter.symbol)));
}

/* Collects the latest distinct launches in (after, until] that pass the filter. */
static void gather(cuw_suspects *found, launch_filter filter, uint64_t after, uint64_t until) {
    found->count = 0;
    found->more = found->certain = false;
    for (uint64_t number = cuw_min(until, newest); number > after && number >= oldest(); number--) {
        const cuw_launch_record *launch = numbered(number);
        bool wanted =
            passes(launch, filter) && !is_among(launch, found->launches, (size_t)found->count);
        found->more |= wanted && found->count == CUW_MOST_SUSPECTS;
        if (wanted && found->count < CUW_MOST_SUSPECTS)
            found->launches[found->count++] = *launch;
    }
}

/* Whether work in other streams may have run beside the launch. */
static bool may_have_overlapped_others(const cuw_launch_record *launch,
                                       const cuw_suspects *others) {
    for (int i = 0; i < others->count; i++)
        if (others->launches[i].stream != launch->stream)
            return true;
    return false;
}

/* Whether a graph ran between the last check of all blocks and this launch. */
static bool follows_a_graph(uint64_t launch) {
    for (uint64_t number = cuw_max(last_verified + 1, oldest()); number < launch; number++)
        if (numbered(number)->is_graph)
            return true;
    return false;
}

/* Whether the check right after this launch proves that the launch corrupted the block. An earlier
 * graph may have done it unnoticed, because the check after a graph skips blocks if there are many.
 */
static bool is_proven_guilty(const cuw_launch_record *launch, const cuw_block *block,
                             const cuw_suspects *suspects) {
    if (!launch->is_graph && follows_a_graph(launch->number))
        return false;
    return was_given(launch, block) || !may_have_overlapped_others(launch, suspects);
}

void cuw_launch_log_blame_corruption(const cuw_block *block, uint64_t checked,
                                     cuw_suspects *suspects) {
    cuw_lock(CUW_LOCK_ORDER);
    gather(suspects, (launch_filter){block}, last_verified, UINT64_MAX);
    suspects->recent = suspects->count;
    if (checked >= oldest() && is_proven_guilty(numbered(checked), block, suspects)) {
        gather(suspects, any_launch, checked - 1, checked);
        suspects->certain = true;
    } else if (!suspects->count) {
        /* The checks that cleared earlier launches were only quick ones, so search them all. */
        gather(suspects, (launch_filter){block}, 0, UINT64_MAX);
    }
    suspects->stale = false;
    for (int i = 0; i < suspects->count; i++) {
        const cuw_pointer_argument *given = was_given(&suspects->launches[i], block);
        suspects->stale |= given && given->state == CUW_STATE_FREED;
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

void cuw_launch_log_cut_off(uint64_t number) {
    cuw_lock(CUW_LOCK_ORDER);
    first_cut_off = first_cut_off ? cuw_min(first_cut_off, number) : number;
    cuw_unlock(CUW_LOCK_ORDER);
}

static void gather_unfinished(cuw_suspects *found, launch_filter filter, uint64_t last_ended) {
    gather(found, filter, last_ended, UINT64_MAX);
    /* A wait may succeed despite a fault, while the driver writes a core dump. */
    if (!found->count)
        gather(found, filter, 0, UINT64_MAX);
}

void cuw_launch_log_blame_fault(const char *symbol, cuw_suspects *suspects) {
    uint64_t last_ended = cuw_launch_log_ended();
    cuw_lock(CUW_LOCK_ORDER);
    suspects->count = 0;
    if (symbol)
        gather_unfinished(suspects, (launch_filter){.symbol = symbol}, last_ended);
    else if (first_cut_off)
        gather(suspects, any_launch, first_cut_off - 1, first_cut_off);
    if (!suspects->count)
        gather_unfinished(suspects, any_launch, last_ended);
    cuw_unlock(CUW_LOCK_ORDER);
}
