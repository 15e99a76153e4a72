/* The parts of the HTML page. */
#ifndef CUWARDEN_MERGE_PAGE_PAGE_H
#define CUWARDEN_MERGE_PAGE_PAGE_H

#include "merge/finding.h"

/* Writes a finding as a collapsible card. */
void page_write_finding(FILE *out, const finding *found, bool open);
/* Draws the finding's block or array and the access to it, if the record has their sizes. */
void page_write_access(FILE *out, const json_t *record);
/* Writes a stack, with the source of its innermost frames in the user's code. */
void page_write_stack(FILE *out, const json_t *stack);
/* Writes the chart of device memory, and the call sites that held that memory. */
void page_write_memory(FILE *out, const run_logs *run);
/* Draws each array of memory records as a curve, in the colour of its class "curveN". */
void page_write_chart(FILE *out, json_t *const samples[RUN_PROFILES]);

#endif
