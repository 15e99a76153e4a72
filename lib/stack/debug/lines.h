/* Reads a compilation unit's table in .debug_line: its source files, and the line of each
 * address. */
#ifndef CUW_STACK_DEBUG_LINES_H
#define CUW_STACK_DEBUG_LINES_H

#include "stack/debug/units.h"

/* Unknown strings are null. `folder` is also null if `file` is an absolute path. */
typedef struct {
    const char *folder, *file;
    int line;
} cuw_source_line;

typedef struct {
    cuw_array files; /* An array of cuw_source_line, indexed by file number. */
    cuw_array rows;  /* An array of cuw_span. Each value is file number << 32 | line. */
} cuw_dwarf_lines;

void cuw_dwarf_lines_read(cuw_dwarf_lines *lines, const cuw_dwarf_unit *unit);
void cuw_dwarf_lines_free(cuw_dwarf_lines *lines);

cuw_source_line cuw_dwarf_line_at(const cuw_dwarf_lines *lines, uint64_t address);
cuw_source_line cuw_dwarf_line_in(const cuw_dwarf_lines *lines, uint64_t file, uint64_t line);

#endif
