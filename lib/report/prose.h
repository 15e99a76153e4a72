/* How reports speak of blocks. */
#ifndef CUW_REPORT_PROSE_H
#define CUW_REPORT_PROSE_H

#include "registry/blocks.h"
#include "report/finding.h"

typedef struct {
    char text[CUW_MAX_LABEL + 64];
} cuw_phrase;

/* The label in quotes, or else something like "a 4000-byte device block". */
cuw_phrase cuw_describe_name(const cuw_block *block);
/* "device", "pinned", "stream-ordered", ... */
const char *cuw_describe_memory(const cuw_block *block);
/* Adds where the block is, where it was allocated and, if it was, where it was freed. */
void cuw_describe_block(cuw_report *report, const cuw_block *block);

#endif
