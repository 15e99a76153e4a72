#include "checkers/uninit/scan.h"
#include "base/budget.h"
#include "core/raise.h"
#include "device/guard.h"
#include "registry/blocks.h"
#include "stack/depot.h"
#include <string.h>

#define WORD_FLOAT_NAN 0x7fffffffU
/* Any run holds a probe of a fine scan. */
#define FINE ((size_t)CUW_UNWRITTEN_RUN / 2)
#define ALWAYS_SCANNED (8 * CUW_KIB)
#define MOST_PROBES ((size_t)1 << 18)

/* One row of a download. Offsets count from its first whole word. */
typedef struct {
    const unsigned char *data;
    size_t bytes;
    size_t in_block; /* the offset of `data` there */
    uint32_t word;
} row;

typedef struct {
    size_t from, to;
} run;

static bool is_marked(const row *in, size_t at) {
    return !memcmp(in->data + at, &in->word, sizeof in->word);
}

/* The first long enough run with a probe in [at, until). It is empty if there is none. */
static run next_run(const row *in, size_t at, size_t until, size_t stride) {
    for (; at < until && at + 4 <= in->bytes; at += stride) {
        if (!is_marked(in, at))
            continue;
        run found = {at, at};
        while (found.from && is_marked(in, found.from - 4))
            found.from -= 4;
        while (found.to + 4 <= in->bytes && is_marked(in, found.to))
            found.to += 4;
        if (found.to - found.from >= CUW_UNWRITTEN_RUN)
            return found;
    }
    return (run){0, 0};
}

/* How many of the block's bytes before the offset are not the padding of its rows. */
static size_t payload_before(const cuw_block *block, size_t offset) {
    size_t pitch = cuw_round_up(block->row_bytes, CUW_PITCH_UNIT);
    return pitch ? offset / pitch * block->row_bytes + cuw_min(offset % pitch, block->row_bytes)
                 : offset;
}

/* Padding of structs, or of a leading dimension, is short and comes again at the same length. */
static bool recurs(const row *in, run found) {
    const size_t reach = CUW_MIB, length = found.to - found.from;
    if (length >= CUW_PITCH_UNIT)
        return false;
    run later = next_run(in, found.to, found.to + reach, FINE);
    run earlier = next_run(in, found.from - cuw_min(found.from, reach), found.from, FINE);
    return later.to - later.from == length || earlier.to - earlier.from == length;
}

static run first_unwritten(const row *in, const cuw_block *block, size_t stride) {
    size_t padding = 0, last_word = cuw_round_down(in->bytes, 4) - 4;
    for (size_t at = 0; at <= last_word;) {
        run found = next_run(in, at, SIZE_MAX, stride);
        found = found.to ? found : next_run(in, last_word, SIZE_MAX, stride);
        if (!found.to)
            break;
        size_t payload = payload_before(block, in->in_block + found.to) -
                         payload_before(block, in->in_block + found.from);
        if (payload >= CUW_UNWRITTEN_RUN && found.to - found.from > padding) {
            if (!recurs(in, found))
                return found;
            padding = found.to - found.from;
        }
        at = found.to + stride - FINE;
    }
    return (run){0, 0};
}

static void warn(const row *in, run found, const cuw_block *block, const cuw_stack *stack) {
    cuw_raise(&(cuw_report){
        in->word == CUW_WORD_UNWRITTEN ? CUW_CAUSE_UNWRITTEN : CUW_CAUSE_FLOAT_NAN, .stack = stack,
        .block = block, .address = block->base + in->in_block + found.from,
        .size = found.to - found.from});
}

static bool scan_for(uint32_t word, const cuw_region *to, const cuw_region *from,
                     const cuw_block *block, const cuw_stack *stack) {
    size_t rows = to->rows * to->layers;
    size_t stride = cuw_max(FINE, cuw_round_up(to->width * rows / MOST_PROBES, FINE));
    for (size_t index = 0; index < rows; index++) {
        uintptr_t source = cuw_region_row(from, index);
        size_t skipped = -source % 4;
        row in = {(const unsigned char *)cuw_region_row(to, index) + skipped, to->width - skipped,
                  source + skipped - block->base, word};
        run found = first_unwritten(&in, block, stride);
        if (found.to) {
            warn(&in, found, block, stack);
            return true;
        }
    }
    return false;
}

void cuw_unwritten_scan(const cuw_region *to, const cuw_region *from, cuw_block *block,
                        const cuw_stack *stack) {
    static cuw_budget budget;
    if (to->width < CUW_UNWRITTEN_RUN)
        return;
    bool optional =
        cuw_region_span(to) > ALWAYS_SCANNED &&
        (block->flags & CUW_IS_SCANNED || !cuw_blocks_set_flags(block, CUW_IS_SCANNED, 0) ||
         (block->allocated_at && !cuw_depot_has_costly_check(block->allocated_at)));
    uint64_t since = optional ? cuw_budget_open(&budget) : 0;
    if (optional && !since)
        return;
    if (!scan_for(CUW_WORD_UNWRITTEN, to, from, block, stack) && cuw_options.warn_nan)
        scan_for(WORD_FLOAT_NAN, to, from, block, stack);
    if (optional)
        cuw_budget_spend(&budget, since);
}

void cuw_unwritten_freed(const cuw_block *block) {
    if (block->flags & CUW_IS_SCANNED)
        cuw_depot_take_costly_check(block->allocated_at);
}
