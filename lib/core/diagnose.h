/* The rules for ranges and frees, as pure functions over plain data. */
#ifndef CUW_CORE_DIAGNOSE_H
#define CUW_CORE_DIAGNOSE_H

#include "core/address.h"

typedef enum {
    CUW_FINE,
    /* The use is an error only if CUDA refuses the call. Memory that we do not know may belong to a
     * graph or span several mappings, and some systems let the device use pageable memory. */
    CUW_SUSPECT,
    CUW_WRONG,  /* An error, but it is safe to let CUDA carry out or refuse the call. */
    CUW_HARMFUL /* An error that must not reach CUDA. */
} cuw_harm;

typedef struct {
    cuw_harm harm;
    cuw_cause cause; /* Meaningless if the harm is CUW_FINE. */
} cuw_verdict;

cuw_verdict cuw_diagnose_use(const cuw_use *use, const cuw_address_info *info);
cuw_verdict cuw_diagnose_free(cuw_release how, uintptr_t address, const cuw_address_info *info);

/* Returns the cause for a size for which cuw_size_wrapped is true. */
static inline cuw_cause cuw_diagnose_size(size_t bytes) {
    return bytes == SIZE_MAX ? CUW_CAUSE_SIZE_OVERFLOWED : CUW_CAUSE_SIZE_NEGATIVE;
}

/* Builds the finding for a faulty use. The result points into `use` and `info`. */
cuw_report cuw_diagnose_report(cuw_cause cause, const cuw_use *use, const cuw_address_info *info);

#endif
