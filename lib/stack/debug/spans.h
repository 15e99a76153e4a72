/* Stores ranges of code addresses, each with a value, in a cuw_array. */
#ifndef CUW_STACK_DEBUG_SPANS_H
#define CUW_STACK_DEBUG_SPANS_H

#include "stack/debug/pages.h"

typedef struct {
    uint64_t start, end, value;
} cuw_span;

/* Ignores empty spans, and spans at address zero, which describe code that the linker discarded. */
static inline void cuw_spans_add(cuw_array *spans, cuw_span span) {
    if (span.start && span.start < span.end)
        cuw_array_add(spans, &span, sizeof span);
}

/* Returns the last span in the array that contains the address, or null. If `before` is not null,
 * only the spans that precede it in the array are searched. */
static inline const cuw_span *cuw_spans_find(const cuw_array *spans, uint64_t address,
                                             const cuw_span *before) {
    const cuw_span *all = spans->items;
    for (size_t i = before ? (size_t)(before - all) : spans->count; i--;)
        if (address - all[i].start < all[i].end - all[i].start)
            return &all[i];
    return NULL;
}

#endif
