/* Decodes unit headers and entries. Each entry starts with the code of an abbreviation, which lists
 * the entry's attributes and the form in which each is stored. */
#include "stack/debug/units.h"

enum { DW_UT_type = 2, DW_UT_skeleton = 4 };

/* Returns the member that stores a DW_AT_ attribute, or null if the attribute is not needed. */
static cuw_dwarf_value *field_of(cuw_dwarf_entry *entry, uint64_t attribute) {
    switch (attribute) {
    case 0x03:
        return &entry->name;
    case 0x10:
        return &entry->stmt_list;
    case 0x11:
        return &entry->low_pc;
    case 0x12:
        return &entry->high_pc;
    case 0x1b:
        return &entry->comp_dir;
    case 0x31: /* abstract_origin */
    case 0x47: /* specification */
        return &entry->origin;
    case 0x55:
        return &entry->ranges;
    case 0x58:
        return &entry->call_file;
    case 0x59:
        return &entry->call_line;
    case 0x6e:
    case 0x2007: /* MIPS_linkage_name, which was used before version 4 */
        return &entry->linkage_name;
    case 0x72:
        return &entry->str_offsets_base;
    case 0x73:
        return &entry->addr_base;
    case 0x74:
        return &entry->rnglists_base;
    default:
        return NULL;
    }
}

/* An abbreviation is a code, a tag, a byte that says whether there are children, and pairs of an
 * attribute and a form. Zeros end the pairs, and a code of zero ends the abbreviations. */
static void skip_after_code(cuw_cursor *in) {
    cuw_cursor_uleb(in);
    cuw_cursor_take(in, 1);
    for (uint64_t attribute = 1; attribute;) {
        attribute = cuw_cursor_uleb(in);
        if (cuw_cursor_uleb(in) == DW_FORM_implicit_const)
            cuw_cursor_uleb(in);
    }
}

/* Compilers number abbreviations 1, 2, 3 and so on, so the index is a plain array. Codes that break
 * this sequence are found by a linear search. */
void cuw_dwarf_unit_index(cuw_dwarf_unit *unit) {
    cuw_array *index = &unit->abbreviation_index;
    for (cuw_cursor in = unit->abbreviations; cuw_cursor_uleb(&in) == index->count + 1;
         skip_after_code(&in))
        cuw_array_add(index, &in, sizeof in);
}

/* Returns the abbreviation with this code, starting at its tag, or an empty cursor. */
static cuw_cursor find_abbreviation(const cuw_dwarf_unit *unit, uint64_t wanted) {
    if (wanted - 1 < unit->abbreviation_index.count)
        return ((const cuw_cursor *)unit->abbreviation_index.items)[wanted - 1];
    cuw_cursor in = unit->abbreviations;
    for (uint64_t code; (code = cuw_cursor_uleb(&in)); skip_after_code(&in))
        if (code == wanted)
            return in;
    return (cuw_cursor){0};
}

static void read_attributes(const cuw_dwarf_unit *unit, cuw_cursor *in, cuw_cursor abbreviation,
                            cuw_dwarf_entry *entry) {
    entry->tag = cuw_cursor_uleb(&abbreviation);
    cuw_cursor_take(&abbreviation, 1);
    for (uint64_t attribute; (attribute = cuw_cursor_uleb(&abbreviation));) {
        uint64_t form = cuw_cursor_uleb(&abbreviation);
        cuw_dwarf_value value = cuw_dwarf_read_value(
            form == DW_FORM_implicit_const ? &abbreviation : in, form, &unit->encoding);
        cuw_dwarf_value *field = field_of(entry, attribute);
        if (field)
            *field = value;
    }
}

uint64_t cuw_dwarf_read_entry(const cuw_dwarf_unit *unit, uint64_t offset, cuw_dwarf_entry *entry) {
    *entry = (cuw_dwarf_entry){.offset = offset};
    cuw_cursor in =
        cuw_cursor_from((cuw_cursor){unit->encoding.sections->info.at, unit->end_offset}, offset);
    uint64_t code = cuw_cursor_uleb(&in);
    if (code)
        read_attributes(unit, &in, find_abbreviation(unit, code), entry);
    return code && !entry->tag ? unit->end_offset : unit->end_offset - in.left;
}

static void read_header(cuw_dwarf_unit *unit, cuw_cursor *in) {
    cuw_dwarf_encoding *encoding = &unit->encoding;
    uint64_t type = 0;
    encoding->version = cuw_cursor_number(in, 2);
    if (encoding->version >= 5) {
        type = cuw_cursor_number(in, 1);
        encoding->address_bytes = cuw_cursor_number(in, 1);
    }
    unit->abbreviations =
        cuw_cursor_from(encoding->sections->abbrev, cuw_cursor_number(in, encoding->offset_bytes));
    if (encoding->version < 5)
        encoding->address_bytes = cuw_cursor_number(in, 1);
    if (type == DW_UT_skeleton)
        cuw_cursor_take(in, 8); /* Skips the id of the unit's .dwo file. */
    if (type == DW_UT_type || encoding->version < 2 || encoding->version > 5)
        *in = (cuw_cursor){0};
}

bool cuw_dwarf_unit_open(cuw_dwarf_unit *unit, const cuw_dwarf_sections *sections,
                         uint64_t offset) {
    *unit = (cuw_dwarf_unit){.encoding = {.sections = sections, .unit_offset = offset}};
    cuw_cursor rest = cuw_cursor_from(sections->info, offset);
    cuw_cursor in = cuw_dwarf_take_unit(&rest, &unit->encoding);
    if (!in.left)
        return false;
    unit->end_offset = sections->info.left - rest.left;
    read_header(unit, &in);
    unit->root_offset = unit->end_offset - in.left;
    cuw_dwarf_entry root;
    cuw_dwarf_read_entry(unit, unit->root_offset, &root);
    unit->encoding.str_offsets_base = root.str_offsets_base.number;
    unit->encoding.addr_base = root.addr_base.number;
    unit->encoding.rnglists_base = root.rnglists_base.number;
    unit->encoding.base_address = cuw_dwarf_address(root.low_pc, &unit->encoding);
    return true;
}

void cuw_dwarf_unit_close(cuw_dwarf_unit *unit) {
    cuw_array_free(&unit->abbreviation_index);
}
