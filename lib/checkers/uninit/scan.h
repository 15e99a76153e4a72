/* Finds the bytes of a download that were never written, and tells them from padding. */
#ifndef CUW_CHECKERS_UNINIT_SCAN_H
#define CUW_CHECKERS_UNINIT_SCAN_H

#include "report/finding.h"

typedef enum {
    CUW_BY_FILL,       /* The downloaded bytes still hold the fill. */
    CUW_BY_FLOAT_NAN,  /* They hold the NaN that float arithmetic makes of it. */
    CUW_BY_DOUBLE_NAN, /* They hold the NaN that double arithmetic makes of numbers. */
    CUW_IN_SHADOW      /* The executor's shadow of the source says so. */
} cuw_evidence;

typedef struct {
    cuw_region data, from;  /* The first holds the bytes of the second, or has their shadow. */
    const cuw_block *block; /* The source lies in it. */
    cuw_evidence evidence;
    /* Copies have written the block's bytes between these offsets. A few words there that equal
     * the fill are the program's own data. */
    size_t copied_from, copied_to;
} cuw_search;

/* Sets the report's cause, block, address and size, and returns true, if there is something. */
bool cuw_unwritten_find(const cuw_search *search, cuw_report *report);

#endif
