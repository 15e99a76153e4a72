/* The rules for ranges and frees, as pure functions over plain data. */
#ifndef CUW_CORE_DIAGNOSE_H
#define CUW_CORE_DIAGNOSE_H

#include "core/address.h"
#include "report/finding.h"

typedef enum {
    CUW_FINE,
    /* Memory that we do not know may be a graph's or one of several mappings, and some systems let
     * the device use pageable memory. It is a fault only if CUDA refuses the call. */
    CUW_SUSPECT,
    CUW_WRONG,  /* a fault, but CUDA can be left to carry it out or to refuse it */
    CUW_HARMFUL /* a fault that must not reach CUDA */
} cuw_verdict;

/* One range of an operation. */
typedef struct {
    const char *operation; /* "copy", "fill", ... */
    const char *role;      /* "destination", "source", ... */
    const char *verb;      /* "writes", "reads", ... */
    bool writes;
    bool directed; /* its side comes from a copy's direction */
    bool whole;    /* it is about CUDA's block, and not about a pool's sub-block in it */
    cuw_operand end;
} cuw_use;

/* These fill in `report` unless they return CUW_FINE. */
cuw_verdict cuw_diagnose_use(const cuw_use *use, const cuw_address_info *place, cuw_report *report);
cuw_verdict cuw_diagnose_release(const char *function, cuw_release how, uintptr_t address,
                                 const cuw_address_info *place, cuw_report *report);
/* For a size that cuw_size_wrapped has caught. */
void cuw_diagnose_size(const char *operation, size_t bytes, cuw_report *report);

#endif
