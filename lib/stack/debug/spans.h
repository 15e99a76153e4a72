/* A cuw_array of ranges of code addresses, each with a value. */
#ifndef CUW_STACK_DEBUG_SPANS_H
#define CUW_STACK_DEBUG_SPANS_H

#include "stack/debug/pages.h"

typedef struct {
    uint64_t start, end, value;
} cuw_span;

/* Code that the linker discarded keeps its debug information, with an address of zero. */
static inline void cuw_spans_add(cuw_array *spans, cuw_span span) {
    if (span.start && span.start < span.end)
        cuw_array_add(spans, &span, sizeof span);
}

/* The last span that holds the address, or null. With `before`, the last that comes before it. */
static inline const cuw_span *cuw_spans_find(const cuw_array *spans, uint64_t address,
                                             const cuw_span *before) {
    const cuw_span *all = spans->items;
    for (size_t i = before ? (size_t)(before - all) : spans->count; i--;)
        if (address - all[i].start < all[i].end - all[i].start)
            return &all[i];
    return NULL;
}

#endif
