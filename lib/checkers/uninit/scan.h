/* Finds the bytes of a download that were never written, and distinguishes them from padding. */
#ifndef CUW_CHECKERS_UNINIT_SCAN_H
#define CUW_CHECKERS_UNINIT_SCAN_H

#include "report/finding.h"

typedef enum {
    CUW_BY_FILL,       /* The downloaded bytes still hold the fill pattern. */
    CUW_BY_FLOAT_NAN,  /* They hold the NaN that float arithmetic makes of the pattern. */
    CUW_BY_DOUBLE_NAN, /* They hold the NaN that invalid double arithmetic produces. */
    CUW_IN_SHADOW      /* The executor's shadow memory marks the source as never written. */
} cuw_evidence;

typedef struct {
    cuw_region data, from;  /* `data` holds a copy of the source `from`, or has its shadow. */
    const cuw_block *block; /* The block that contains the source. */
    cuw_evidence evidence;
    /* Copies have written the block's bytes between these offsets. A few words there that equal
     * the fill are the program's own data. */
    size_t copied_from, copied_to;
} cuw_search;

/* If unwritten bytes are found, sets the report's cause, block, address and size, and returns
 * true. */
bool cuw_unwritten_find(const cuw_search *search, cuw_report *report);

#endif
