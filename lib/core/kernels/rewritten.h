/* The modules that have been instrumented. They are kept until exit, since a library may be loaded
 * on a device long after its text was handed over, and a fault may be read after its unloading. */
#ifndef CUW_CORE_KERNELS_REWRITTEN_H
#define CUW_CORE_KERNELS_REWRITTEN_H

#include "ptx/instrument/instrument.h"

typedef struct cuw_module {
    struct cuw_module *next;
    uint64_t hash;
    char marker[32]; /* the name of the kernel by which it is known */
    const char *text;
    size_t kernel_count;
    cuw_checked_kernel *kernels;
    cuw_span original;
    size_t part_count;
    cuw_ptx_part *parts;
    /* This is set if there are several parts. Like `text`, the driver may read it long after the
     * load, because the runtime promises that an image lasts. */
    const char *first_part_text;
    cuw_instrumented *_Atomic details;
} cuw_module;

/* Whether the options ask for the kernel to be checked. */
CUW_SHARED bool cuw_rewritten_is_wanted(const char *symbol);

/* Null if the image has no PTX that we can use, or no kernel that is wanted; says so if it fails.
 * `registers_of` is as in cuw_instrument_request. */
CUW_SHARED const cuw_module *
cuw_rewritten_module(const void *image, int architecture,
                     int (*registers_of)(const char *symbol, void *data), void *data);

/* The kernel of that name, in a module for whose marker `has` is true; or null. */
CUW_SHARED const cuw_checked_kernel *
cuw_rewritten_kernel(const char *symbol, bool (*has)(const char *marker, const void *data),
                     const void *data);

/* The site that a word of checks.h names, and its module's parsed form. Null if memory has run out.
 */
const cuw_check_site *cuw_rewritten_site(uint64_t word, const cuw_ptx_module **parsed);

/* The architecture that the latest module was loaded for, or 0. */
int cuw_rewritten_architecture(void);

#endif
