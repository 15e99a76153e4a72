/* Searches a download for runs of words that were never written.
 *
 * A word is "marked" if it shows the chosen evidence, such as the fill pattern. The search probes
 * the data at a fixed stride, which grows for large downloads, and extends each marked probe to a
 * whole run. A run is reported if it is long enough and does not look like padding: it must lie
 * outside the padding of pitched rows, and a short run must not recur with the same length. */
#include "checkers/uninit/scan.h"
#include "device/guard.h"
#include "ptx/execute/memory/shadow.h"
#include <string.h>

#define WORD_FLOAT_NAN 0x7fffffffU
/* The finest stride. Every run of CUW_UNWRITTEN_RUN bytes contains a probe at this stride. */
#define FINE ((size_t)CUW_UNWRITTEN_RUN / 2)
#define MOST_PROBES ((size_t)1 << 18)

/* One row of a download. Offsets count from its first whole word. */
typedef struct {
    uintptr_t data;
    size_t bytes;
    size_t in_block; /* The offset of `data` in the source block. */
    cuw_evidence evidence;
} row;

typedef struct {
    size_t from, to;
} run;

/* Tells whether the word is one half of the default double NaN, of either sign. */
static bool is_in_double_nan(const row *in, size_t at) {
    size_t start = at - (in->in_block + at) % sizeof(double);
    uint64_t bits = 0;
    if (start <= at && start + sizeof bits <= in->bytes)
        memcpy(&bits, (const void *)(in->data + start), sizeof bits);
    return bits << 1 == (uint64_t)0x7ff8 << 49;
}

/* Tells whether the first bytes of the word at that offset were never written. */
static bool are_marked(const row *in, size_t at, unsigned bytes) {
    if (in->evidence == CUW_BY_DOUBLE_NAN)
        return is_in_double_nan(in, at);
    uint32_t word = in->evidence == CUW_BY_FILL ? CUW_WORD_UNWRITTEN : WORD_FLOAT_NAN;
    return in->evidence == CUW_IN_SHADOW
               ? cuw_shadow_load(in->data + at, bytes).bits == UINT32_MAX >> (32 - 8 * bytes)
               : !memcmp((const void *)(in->data + at), &word, bytes);
}

static bool is_marked(const row *in, size_t at) {
    return are_marked(in, at, sizeof(uint32_t));
}

/* Returns the first long enough run that has a probe in [at, until), or an empty run. */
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

/* Returns how many of the block's bytes before the offset are not row padding. */
static size_t payload_before(const cuw_block *block, size_t offset) {
    size_t pitch = cuw_round_up(block->row_bytes, CUW_PITCH_UNIT);
    return pitch ? offset / pitch * block->row_bytes + cuw_min(offset % pitch, block->row_bytes)
                 : offset;
}

/* Tells whether the run looks like the padding of structs or of a leading dimension, which is short
 * and recurs with the same length. */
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

/* A struct ends in padding that is shorter than its alignment, which divides its size. In an array
 * of structs, or one with a padded leading dimension, the same padding also comes earlier. */
static bool may_be_padding(const row *in, run tail) {
    enum { LARGEST_STRUCT = 256, REACH = 64 << 10 };
    size_t length = tail.to - tail.from, marked = 0,
           alignment = (size_t)2 << (63 - __builtin_clzll(length));
    for (size_t at = tail.from; at && tail.from - at < REACH && marked < length; at -= 4)
        marked = is_marked(in, at - 4) ? marked + 4 : 0;
    return marked == length || (in->bytes <= LARGEST_STRUCT && in->bytes % alignment == 0);
}

/* Finds a run that is too short for first_unwritten, but is all of the download or its end. */
static run short_run(const row *in, const cuw_search *search) {
    const run none = {0, 0};
    run tail = {cuw_round_down(in->bytes, 4), cuw_round_down(in->bytes, 4)};
    /* One or two bytes match the fill by chance too often, unless they are a whole block. */
    if (in->bytes < 4 && (in->evidence == CUW_IN_SHADOW || in->bytes == search->block->bytes) &&
        are_marked(in, 0, (unsigned)in->bytes))
        tail.to = in->bytes;
    while (tail.from && tail.to - tail.from < CUW_UNWRITTEN_RUN && is_marked(in, tail.from - 4))
        tail.from -= 4;
    size_t from = in->in_block + tail.from, to = in->in_block + tail.to;
    if (payload_before(search->block, to) == payload_before(search->block, from) ||
        to - from == CUW_UNWRITTEN_RUN || (from >= search->copied_from && to <= search->copied_to))
        return none;
    return tail.from && may_be_padding(in, tail) ? none : tail;
}

bool cuw_unwritten_find(const cuw_search *search, cuw_report *report) {
    static const cuw_cause causes[] = {[CUW_BY_FILL] = CUW_CAUSE_UNWRITTEN,
                                       [CUW_BY_FLOAT_NAN] = CUW_CAUSE_FLOAT_NAN,
                                       [CUW_BY_DOUBLE_NAN] = CUW_CAUSE_DOUBLE_NAN,
                                       [CUW_IN_SHADOW] = CUW_CAUSE_UNWRITTEN};
    const cuw_region *data = &search->data;
    size_t rows = data->rows * data->layers;
    size_t stride = cuw_max(FINE, cuw_round_up(data->width * rows / MOST_PROBES, FINE));
    for (size_t index = 0; index < rows; index++) {
        uintptr_t source = cuw_region_row(&search->from, index);
        size_t skipped = cuw_min(-source % 4, data->width);
        row in = {cuw_region_row(data, index) + skipped, data->width - skipped,
                  source + skipped - search->block->base, search->evidence};
        run found = in.bytes < CUW_UNWRITTEN_RUN ? (run){0, 0}
                                                 : first_unwritten(&in, search->block, stride);
        if (!found.to && rows == 1 && in.bytes && causes[in.evidence] == CUW_CAUSE_UNWRITTEN)
            found = short_run(&in, search);
        if (!found.to)
            continue;
        report->cause = causes[in.evidence];
        report->block = search->block;
        report->address = search->block->base + in.in_block + found.from;
        report->size = found.to - found.from;
        return true;
    }
    return false;
}
