/* Divides a module's instrumented text into parts that the driver can compile separately, so that
 * kernels which the program never uses need not be compiled. */
#ifndef CUW_PTX_INSTRUMENT_PARTS_H
#define CUW_PTX_INSTRUMENT_PARTS_H

#include "ptx/module.h"

/* A range of offsets in the instrumented text. */
typedef struct {
    size_t from, to;
} cuw_text_range;

/* A part is a valid module of its own. Its text is its pieces, one after another. */
typedef struct {
    size_t kernel_count, piece_count;
    const char **kernels; /* The kernels' mangled names. */
    cuw_text_range *pieces;
} cuw_ptx_part;

/* Returns the parts, and their number in `count`. Part 0 has the module's variables, and is always
 * needed. Item i of the module occupies the text from starts[i] to starts[i + 1]. The text before
 * the first item, and from the end of the last item up to `bytes`, goes into every part. */
cuw_ptx_part *cuw_ptx_divide(cuw_arena *arena, const cuw_ptx_module *module, const size_t *starts,
                             size_t bytes, size_t *count);

/* Returns the part's text, which the caller frees with cuw_heap_free, or null if memory has run
 * out. `whole` is the instrumented text. */
CUW_SHARED char *cuw_ptx_part_text(const cuw_ptx_part *part, const char *whole);

#endif
