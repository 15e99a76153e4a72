/* Searches the shadow memory for NaNs and infinities, and reports the oldest birth of each line. */
#include "checkers/finite/arrivals.h"
#include "base/locks.h"
#include "checkers/checkers.h"
#include "checkers/finite/births.h"
#include "core/late.h"
#include "device/sim/direct.h"
#include "ptx/execute/memory/shadow.h"
#include "registry/blocks.h"

/* The most source lines in one search. Others are reported when their values next arrive. */
enum { MOST_LINES = 16 };

typedef struct {
    cuw_region region;
    cuw_block block; /* Its serial is 0 if the region lies in a variable. */
    const char *words;
    const cuw_stack *stack;
} transfer;

typedef struct {
    size_t count;
    struct found_line {
        uintptr_t line;
        uint32_t oldest; /* The line's oldest birth among the values in the region. */
        size_t first_element;
    } lines[MOST_LINES];
} search;

static void add_value(search *all, uint32_t number, size_t element) {
    uintptr_t line = cuw_births_unreported_line(number);
    struct found_line *at = all->lines;
    while (at < all->lines + all->count && at->line != line)
        at++;
    if (!line || at == all->lines + MOST_LINES)
        return;
    if (at == all->lines + all->count)
        all->lines[all->count++] = (struct found_line){line, number, element};
    else if (cuw_births_is_older(number, at->oldest))
        at->oldest = number;
}

static void search_transfer(void *data) {
    const transfer *own = data;
    const cuw_region *region = &own->region;
    uintptr_t base, host = cuw_sim_find_bytes(region->start, cuw_region_span(region), &base),
                    to_host = host - region->start;
    if (!host)
        return;
    base = (own->block.serial ? own->block.base : base) + to_host;
    search all = {0};
    cuw_marked_float value;
    for (size_t row = 0; row < region->rows * region->layers; row++)
        for (uintptr_t at = cuw_region_row(region, row) + to_host, end = at + region->width;
             cuw_shadow_find_not_finite(at, end - at, &value); at = value.host + value.bytes)
            add_value(&all, value.number, (value.host - base) / value.bytes);
    /* Report the oldest first, because an earlier birth may be the cause of a later one. */
    for (; all.count; all.count--) {
        struct found_line *oldest = all.lines;
        for (struct found_line *at = all.lines; at < all.lines + all.count; at++)
            oldest = cuw_births_is_older(at->oldest, oldest->oldest) ? at : oldest;
        cuw_births_report(oldest->oldest,
                          &(cuw_arrival){own->words, own->stack, oldest->first_element},
                          own->block.serial ? &own->block : NULL);
        *oldest = all.lines[all.count - 1];
    }
}

void cuw_arrivals_check(const cuw_region *region, const cuw_block *block, const char *words,
                        const cuw_stack *stack) {
    if (!cuw_sim_follows_not_finite())
        return;
    cuw_lock(CUW_LOCK_SIMULATOR);
    search_transfer(&(transfer){*region, block ? *block : (cuw_block){0}, words, stack});
    cuw_unlock(CUW_LOCK_SIMULATOR);
}

void cuw_arrivals_check_after_failure(void) {
    cuw_block block;
    if (!cuw_sim_follows_not_finite())
        return;
    CUW_EACH_BLOCK (&block, 0, CUW_IN_POOL)
        if (block.state == CUW_BLOCK_LIVE && block.space == CUW_SPACE_DEVICE && block.bytes) {
            cuw_region whole = cuw_region_linear(block.base, block.bytes);
            cuw_arrivals_check(&whole, &block, "when the program failed, it was", NULL);
        }
    cuw_late_raise_all();
}

bool cuw_arrivals_find_birth(uintptr_t address, size_t bytes, cuw_birth_facts *facts) {
    cuw_marked_float value;
    if (!cuw_sim_follows_not_finite())
        return false;
    cuw_lock(CUW_LOCK_SIMULATOR);
    uintptr_t host = cuw_sim_find_bytes(address, bytes, NULL);
    bool found = host && cuw_shadow_find_not_finite(host, bytes, &value);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (found)
        *facts = cuw_births_describe(value.number);
    return found;
}

/* Checks a download's source in its stream, right after the copy. */
void cuw_finite_checker(const cuw_event *event) {
    if (event->type != CUW_EVENT_COPY_ENQUEUED || !cuw_sim_follows_not_finite())
        return;
    const cuw_pending_copy *copy = event->copy.pending;
    const cuw_address_info *from = event->copy.from;
    if (!copy->transfer->is_fill && copy->to != CUW_SPACE_DEVICE && copy->from == CUW_SPACE_DEVICE)
        cuw_sim_inspect(copy->transfer->stream, search_transfer,
                        &(transfer){copy->transfer->from.region,
                                    from->state == CUW_STATE_LIVE ? from->block : (cuw_block){0},
                                    "it reached the host", cuw_call_stack(event->call)},
                        sizeof(transfer));
}
