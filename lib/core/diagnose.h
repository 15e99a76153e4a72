/* The rules for ranges and frees, as pure functions over plain data. */
#ifndef CUW_CORE_DIAGNOSE_H
#define CUW_CORE_DIAGNOSE_H

#include "core/address.h"

typedef enum {
    CUW_FINE,
    /* Memory that we do not know may be a graph's or one of several mappings, and some systems let
     * the device use pageable memory. It is a fault only if CUDA refuses the call. */
    CUW_SUSPECT,
    CUW_WRONG,  /* a fault, but CUDA can be left to carry it out or to refuse it */
    CUW_HARMFUL /* a fault that must not reach CUDA */
} cuw_harm;

typedef struct {
    cuw_harm harm;
    cuw_cause cause; /* unless it is fine */
} cuw_verdict;

cuw_verdict cuw_diagnose_use(const cuw_use *use, const cuw_address_info *info);
cuw_verdict cuw_diagnose_free(cuw_release how, uintptr_t address, const cuw_address_info *info);

/* For a size that cuw_size_wrapped has caught. */
static inline cuw_cause cuw_diagnose_size(size_t bytes) {
    return bytes == SIZE_MAX ? CUW_CAUSE_SIZE_OVERFLOWED : CUW_CAUSE_SIZE_NEGATIVE;
}

/* The finding for a verdict on a use. It points into both arguments. */
cuw_report cuw_diagnose_report(cuw_cause cause, const cuw_use *use, const cuw_address_info *info);

#endif
