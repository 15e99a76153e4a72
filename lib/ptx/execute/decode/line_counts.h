/* Reports how often each source line has run, in the programs that were loaded with
 * CUW_COUNTS_LINES. Each execution of a line by one thread counts as one. */
#ifndef CUW_PTX_EXECUTE_DECODE_LINE_COUNTS_H
#define CUW_PTX_EXECUTE_DECODE_LINE_COUNTS_H

#include "ptx/module.h"

typedef struct {
    const char *file; /* The name lasts until exit, and is empty if it is not known. */
    unsigned line;
    uint64_t count;
} cuw_line_count;

typedef struct {
    cuw_span name;
    bool is_kernel;
    cuw_line_count entry; /* The function's first line. */
    /* A line is listed once for each place where it is inlined. */
    size_t line_count;
    const cuw_line_count *lines;
} cuw_function_counts;

/* Calls `visit` for each function, whether it has run or not. If memory runs out, this jumps to the
 * arena's failure handler. */
void cuw_line_counts_read(cuw_arena *arena, void (*visit)(const cuw_function_counts *, void *),
                          void *data);

#endif
