/* Decodes the values of DWARF attributes. Names that begin with DW_ are those of the DWARF 5
 * standard. */
#ifndef CUW_STACK_DEBUG_VALUES_H
#define CUW_STACK_DEBUG_VALUES_H

#include "stack/debug/cursor.h"

/* Each member holds the ELF section whose name is ".debug_" followed by the member's name. */
typedef struct {
    cuw_cursor info, abbrev, line, str, line_str, str_offsets, addr, ranges, rnglists;
} cuw_dwarf_sections;

/* How one compilation unit, or one line table, encodes its values. */
typedef struct {
    const cuw_dwarf_sections *sections;
    uint64_t version, offset_bytes, address_bytes;
    uint64_t unit_offset; /* The unit's offset in .debug_info. */
    uint64_t base_address, str_offsets_base, addr_base, rnglists_base;
} cuw_dwarf_encoding;

typedef struct {
    enum {
        CUW_VALUE_NONE, /* The attribute is absent, or its form is not needed. */
        CUW_VALUE_NUMBER,
        CUW_VALUE_REFERENCE, /* An offset in .debug_info. */
        CUW_VALUE_ADDRESS,
        CUW_VALUE_ADDRESS_INDEX,
        CUW_VALUE_STRING, /* A pointer to the string. */
        CUW_VALUE_STRING_OFFSET,
        CUW_VALUE_LINE_STRING_OFFSET,
        CUW_VALUE_STRING_INDEX,
        CUW_VALUE_RANGES_INDEX
    } kind;
    uint64_t number;
} cuw_dwarf_value;

/* The one form whose value is in the abbreviation, and not in the entry. */
enum { DW_FORM_implicit_const = 0x21 };

/* Consumes and returns a unit or table that starts with its length. The format of that length also
 * determines `encoding->offset_bytes`. */
cuw_cursor cuw_dwarf_take_unit(cuw_cursor *section, cuw_dwarf_encoding *encoding);

/* Reads one value. An unknown form has no known size, so it leaves the cursor empty. */
cuw_dwarf_value cuw_dwarf_read_value(cuw_cursor *in, uint64_t form,
                                     const cuw_dwarf_encoding *encoding);

/* These two functions return null or zero for a value of another kind. */
const char *cuw_dwarf_string(cuw_dwarf_value value, const cuw_dwarf_encoding *encoding);
uint64_t cuw_dwarf_address(cuw_dwarf_value value, const cuw_dwarf_encoding *encoding);
/* Returns an offset in .debug_ranges or, from version 5 on, in .debug_rnglists. */
uint64_t cuw_dwarf_ranges_offset(cuw_dwarf_value value, const cuw_dwarf_encoding *encoding);

#endif
