/* The compilation units of .debug_info, and their entries. */
#ifndef CUW_STACK_DEBUG_UNITS_H
#define CUW_STACK_DEBUG_UNITS_H

#include "stack/debug/pages.h"
#include "stack/debug/values.h"

enum { DW_TAG_inlined_subroutine = 0x1d, DW_TAG_subprogram = 0x2e };

/* An entry, with the attributes that are of use here. */
typedef struct {
    uint64_t offset, tag;
    cuw_dwarf_value name, linkage_name;
    cuw_dwarf_value origin; /* the declaration, or what was inlined */
    cuw_dwarf_value low_pc, high_pc, ranges, call_file, call_line;
    cuw_dwarf_value stmt_list, comp_dir, str_offsets_base, addr_base, rnglists_base;
} cuw_dwarf_entry;

typedef struct {
    cuw_dwarf_encoding encoding;
    uint64_t root_offset, end_offset; /* in .debug_info */
    cuw_cursor abbreviations;
    cuw_array abbreviation_index;
} cuw_dwarf_unit;

/* Reads the unit that starts at `offset`. The next starts at its `end_offset`. Returns false if
 * there is none. */
bool cuw_dwarf_unit_open(cuw_dwarf_unit *unit, const cuw_dwarf_sections *sections, uint64_t offset);
/* Makes reading entries faster, for a unit of which many will be read. */
void cuw_dwarf_unit_index(cuw_dwarf_unit *unit);
void cuw_dwarf_unit_close(cuw_dwarf_unit *unit);

/* Returns the offset of the next entry, which is `end_offset` after the last. A parent comes before
 * its children. The tag is zero for the entry that ends a list of children, and if it is damaged.
 */
uint64_t cuw_dwarf_read_entry(const cuw_dwarf_unit *unit, uint64_t offset, cuw_dwarf_entry *entry);

#endif
