/* The modules that have been instrumented. They are kept until exit, because the driver may load a
 * library on a device long after it was given the text, and a fault may be read after the library
 * has been unloaded. */
#ifndef CUW_CORE_KERNELS_REWRITTEN_H
#define CUW_CORE_KERNELS_REWRITTEN_H

#include "ptx/instrument/instrument.h"

typedef struct cuw_module {
    struct cuw_module *next;
    uint64_t hash;
    char marker[32]; /* The name of an added kernel that identifies the module once it is loaded. */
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

/* Returns the instrumented module, or null if the image has no usable PTX or no kernel that is
 * wanted. Prints a message if instrumentation fails. See cuw_instrument_request for
 * `registers_of`. */
CUW_SHARED const cuw_module *
cuw_rewritten_module(const void *image, int architecture,
                     int (*registers_of)(const char *symbol, void *data), void *data);

/* Returns the kernel of that name from a module for whose marker `has` returns true, or null. */
CUW_SHARED const cuw_checked_kernel *
cuw_rewritten_kernel(const char *symbol, bool (*has)(const char *marker, const void *data),
                     const void *data);

/* Returns the check site that a site word (see ptx/instrument/checks.h) names, and sets *parsed to
 * its module. Returns null if memory has run out. */
const cuw_check_site *cuw_rewritten_site(uint64_t word, const cuw_ptx_module **parsed);

/* Returns the architecture that the latest module was loaded for, or 0. */
int cuw_rewritten_architecture(void);

#endif
