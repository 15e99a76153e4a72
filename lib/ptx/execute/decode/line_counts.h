/* How often each source line of the programs that were loaded with CUW_COUNTS_LINES has run. A
 * count is the number of threads that came by, once for each time that they did. */
#ifndef CUW_PTX_EXECUTE_DECODE_LINE_COUNTS_H
#define CUW_PTX_EXECUTE_DECODE_LINE_COUNTS_H

#include "ptx/module.h"

typedef struct {
    const char *file; /* It lasts until exit, and is empty if it is not known. */
    unsigned line;
    uint64_t count;
} cuw_line_count;

typedef struct {
    cuw_span name;
    bool is_kernel;
    cuw_line_count entry; /* the function's first line */
    /* A line comes once for each place that it is inlined at. */
    size_t line_count;
    const cuw_line_count *lines;
} cuw_function_counts;

/* Calls `visit` for each function, whether it has run or not. Fails through the arena. */
void cuw_line_counts_read(cuw_arena *arena, void (*visit)(const cuw_function_counts *, void *),
                          void *data);

#endif
