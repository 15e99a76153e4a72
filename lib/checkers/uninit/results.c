/* Keeps the ranges of device memory that hold results computed from unwritten memory. */
#include "checkers/uninit/results.h"
#include "base/locks.h"
#include "checkers/uninit/values.h"
#include "device/jobs.h"
#include "ptx/execute/memory/shadow.h"
#include <stdatomic.h>

enum { WORD = sizeof(uint32_t), MOST_PLACES = 64 };

typedef struct {
    uintptr_t start, end; /* Both are multiples of a word. */
    uint32_t origin;
} place;

/* Protected by CUW_LOCK_ORDER. When the table is full, further results are not remembered. */
static place places[MOST_PLACES];
static atomic_size_t count;

/* Tells whether the word may have been computed from the fill pattern. Float arithmetic turns the
 * pattern into one particular NaN, double arithmetic keeps it, and a counter that starts from it
 * stays close to it. */
static bool looks_like_a_result(const char *at) {
    enum { FLOAT_NAN = 0x7fffffff, NEAR = 1 << 16 };
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word == FLOAT_NAN ||
           (word > CUW_WORD_UNWRITTEN - NEAR && word < CUW_WORD_UNWRITTEN + NEAR);
}

static void recall(const place *own, const char *copy) {
    size_t bytes = own->end - own->start;
    for (size_t at = 0; at < bytes; at += WORD)
        if (!looks_like_a_result(copy + at))
            return;
    for (size_t at = 0; at < bytes; at += WORD)
        cuw_shadow_store((uintptr_t)copy + at, WORD,
                         (cuw_undefined){UINT32_MAX, own->origin | CUW_IS_COMPUTED});
}

void cuw_results_recall(uintptr_t start, const char *copy, size_t bytes) {
    if (!count)
        return;
    cuw_lock(CUW_LOCK_ORDER);
    for (const place *own = places; own < places + count; own++)
        if (own->start >= start && own->end <= start + bytes)
            recall(own, copy + (own->start - start));
    cuw_unlock(CUW_LOCK_ORDER);
}

/* Remembers only the first run of results in the copy. Earlier runs in this range are forgotten,
 * since the replay may have overwritten them. */
void cuw_results_remember(uintptr_t start, const char *copy, size_t bytes) {
    uintptr_t first, host = (uintptr_t)copy;
    uint32_t origin;
    cuw_results_forget(start, bytes);
    if (!cuw_shadow_find_computed(host, bytes, &first, &origin))
        return;
    uintptr_t end = first = cuw_round_down(first, WORD);
    for (cuw_undefined word; end + WORD <= host + bytes; end += WORD)
        if (!(word = cuw_shadow_load(end, WORD)).bits || !(word.origin & CUW_IS_COMPUTED))
            break;
    place added = {start + (first - host), start + (end - host), origin};
    cuw_lock(CUW_LOCK_ORDER);
    if (count < MOST_PLACES)
        places[count++] = added;
    cuw_unlock(CUW_LOCK_ORDER);
}

void cuw_results_forget(uintptr_t start, size_t bytes) {
    if (!count)
        return;
    cuw_lock(CUW_LOCK_ORDER);
    for (size_t i = count; i--;)
        if (places[i].start < cuw_add(start, bytes) && start < places[i].end)
            places[i] = places[--count];
    cuw_unlock(CUW_LOCK_ORDER);
}

/* Returns how many bytes into the transfer the word at that address comes, or SIZE_MAX. */
static size_t offset_in(const cuw_region *region, uintptr_t address) {
    size_t rest = address - region->start;
    size_t layer = region->layers > 1 && region->slice ? rest / region->slice : 0;
    rest -= layer * region->slice;
    size_t row = region->rows > 1 && region->pitch ? rest / region->pitch : 0;
    rest -= row * region->pitch;
    return layer < region->layers && row < region->rows && cuw_add(rest, WORD) <= region->width
               ? (layer * region->rows + row) * region->width + rest
               : SIZE_MAX;
}

/* Returns how many bytes of the place the download has copied, or 0 if any of them no longer looks
 * like a result. Sets *first to the offset of the first such byte in the transfer. */
static size_t bytes_downloaded(const place *own, const cuw_region *to, const cuw_region *from,
                               size_t *first) {
    size_t bytes = 0;
    for (uintptr_t at = cuw_max(own->start, cuw_round_up(from->start, WORD));
         at < cuw_min(own->end, from->start + cuw_region_span(from)); at += WORD) {
        size_t offset = offset_in(from, at);
        if (offset == SIZE_MAX)
            continue;
        if (!looks_like_a_result((const char *)cuw_region_row(to, offset / to->width) +
                                 offset % to->width))
            return 0;
        *first = bytes ? *first : offset;
        bytes += WORD;
    }
    return bytes;
}

bool cuw_results_check_download(const cuw_region *to, const cuw_region *from,
                                const cuw_stack *stack) {
    size_t bytes = 0, first = SIZE_MAX;
    uint32_t origin = 0;
    place known[MOST_PLACES];
    if (!count)
        return false;
    cuw_lock(CUW_LOCK_ORDER);
    const place *end = mempcpy(known, places, count * sizeof *places);
    cuw_unlock(CUW_LOCK_ORDER);
    for (const place *own = known; own < end; own++) {
        size_t offset = 0, brought = bytes_downloaded(own, to, from, &offset);
        bytes += brought;
        if (brought && offset < first) {
            first = offset;
            origin = own->origin;
        }
    }
    cuw_values_report_download(stack, origin, first, bytes);
    return bytes;
}
