/* Reads the compilation units of .debug_info, and their entries. */
#ifndef CUW_STACK_DEBUG_UNITS_H
#define CUW_STACK_DEBUG_UNITS_H

#include "stack/debug/pages.h"
#include "stack/debug/values.h"

enum { DW_TAG_inlined_subroutine = 0x1d, DW_TAG_subprogram = 0x2e };

/* A debugging information entry (DIE), with only the attributes that symbolisation needs. */
typedef struct {
    uint64_t offset, tag;
    cuw_dwarf_value name, linkage_name;
    /* A reference to the declaration, or to the function that was inlined. */
    cuw_dwarf_value origin;
    cuw_dwarf_value low_pc, high_pc, ranges, call_file, call_line;
    cuw_dwarf_value stmt_list, comp_dir, str_offsets_base, addr_base, rnglists_base;
} cuw_dwarf_entry;

typedef struct {
    cuw_dwarf_encoding encoding;
    uint64_t root_offset, end_offset; /* Offsets in .debug_info. */
    cuw_cursor abbreviations;
    cuw_array abbreviation_index;
} cuw_dwarf_unit;

/* Reads the header of the unit that starts at `offset`. The next unit starts at `end_offset`.
 * Returns false if there is no unit at `offset`. */
bool cuw_dwarf_unit_open(cuw_dwarf_unit *unit, const cuw_dwarf_sections *sections, uint64_t offset);
/* Indexes the unit's abbreviations, which pays off if many entries will be read. */
void cuw_dwarf_unit_index(cuw_dwarf_unit *unit);
void cuw_dwarf_unit_close(cuw_dwarf_unit *unit);

/* Reads the entry at `offset`, and returns the offset of the next entry, or `end_offset` after the
 * last. A parent comes before its children. The tag is zero for a damaged entry, and for the null
 * entry that ends a list of children. */
uint64_t cuw_dwarf_read_entry(const cuw_dwarf_unit *unit, uint64_t offset, cuw_dwarf_entry *entry);

#endif
