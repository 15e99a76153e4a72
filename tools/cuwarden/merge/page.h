/* The parts of the HTML page. */
#ifndef CUWARDEN_MERGE_PAGE_H
#define CUWARDEN_MERGE_PAGE_H

#include "run.h"

/* A stack, with the source around its first frames whose files can be read. */
void page_write_stack(FILE *out, const json_t *stack);
/* The chart of device memory, and who held it. */
void page_write_memory(FILE *out, const run_logs *run);

#endif
