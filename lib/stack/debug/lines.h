/* One compilation unit's table in .debug_line: its source files, and the line of each address. */
#ifndef CUW_STACK_DEBUG_LINES_H
#define CUW_STACK_DEBUG_LINES_H

#include "stack/debug/units.h"

/* Unknown strings are null. So is the folder of a file whose name is absolute. */
typedef struct {
    const char *folder, *file;
    int line;
} cuw_source_line;

typedef struct {
    cuw_array files; /* of cuw_source_line, by their number in the table */
    cuw_array rows;  /* spans, whose values are a file's number above a line's 32 bits */
} cuw_dwarf_lines;

void cuw_dwarf_lines_read(cuw_dwarf_lines *lines, const cuw_dwarf_unit *unit);
void cuw_dwarf_lines_free(cuw_dwarf_lines *lines);

cuw_source_line cuw_dwarf_line_at(const cuw_dwarf_lines *lines, uint64_t address);
cuw_source_line cuw_dwarf_line_in(const cuw_dwarf_lines *lines, uint64_t file, uint64_t line);

#endif
