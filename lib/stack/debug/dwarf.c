/* Maps a code address to its source line and its chain of inlined functions.
 *
 * DWARF describes each compilation unit as a tree of entries. Opening a file reads only each unit's
 * root entry, which gives the unit's address ranges. The first look-up in a unit reads the rest:
 * the line table (lines.c), and the address ranges of all functions and inlined calls. Parents
 * precede their children, so a backward search of those ranges finds the entries that contain an
 * address from the innermost outward.
 *
 * The line table gives the source line of the innermost frame. The entry of each inlined call holds
 * the file and line of the call, which become the source line of the next frame out. The search
 * ends at the first function that was not inlined. An entry often has no name of its own, and then
 * the name is found by following its references to the function's definition and declaration. */
#include "stack/debug/dwarf.h"
#include "stack/debug/ranges.h"

/* Limits the chain of references from an inlined call to its function and on to the declaration,
 * because damaged data may contain a cycle. */
enum { MOST_ORIGINS = 8 };

/* A unit's functions and lines are read when an address first falls into it. */
typedef struct {
    cuw_dwarf_unit unit;
    bool is_read;
    /* The address ranges of functions and inlined calls, with inner ones later. Each value is the
     * offset of an entry. */
    cuw_array functions;
    cuw_dwarf_lines lines;
} known_unit;

void cuw_dwarf_open(cuw_dwarf *dwarf, cuw_elf *file) {
    *dwarf = (cuw_dwarf){.sections = {.info = cuw_elf_section(file, ".debug_info"),
                                      .abbrev = cuw_elf_section(file, ".debug_abbrev"),
                                      .line = cuw_elf_section(file, ".debug_line"),
                                      .str = cuw_elf_section(file, ".debug_str"),
                                      .line_str = cuw_elf_section(file, ".debug_line_str"),
                                      .str_offsets = cuw_elf_section(file, ".debug_str_offsets"),
                                      .addr = cuw_elf_section(file, ".debug_addr"),
                                      .ranges = cuw_elf_section(file, ".debug_ranges"),
                                      .rnglists = cuw_elf_section(file, ".debug_rnglists")}};
    for (known_unit next = {0};
         cuw_dwarf_unit_open(&next.unit, &dwarf->sections, next.unit.end_offset);) {
        size_t index = dwarf->units.count;
        cuw_array_add(&dwarf->units, &next, sizeof next);
        if (dwarf->units.count == index)
            return;
        cuw_dwarf_entry root;
        cuw_dwarf_read_entry(&next.unit, next.unit.root_offset, &root);
        cuw_dwarf_add_ranges(&dwarf->unit_spans, index, &root, &next.unit.encoding);
    }
}

void cuw_dwarf_close(cuw_dwarf *dwarf) {
    known_unit *units = dwarf->units.items;
    for (size_t i = 0; i < dwarf->units.count; i++) {
        cuw_dwarf_lines_free(&units[i].lines);
        cuw_array_free(&units[i].functions);
        cuw_dwarf_unit_close(&units[i].unit);
    }
    cuw_array_free(&dwarf->unit_spans);
    cuw_array_free(&dwarf->units);
}

static void read_unit(known_unit *known) {
    cuw_dwarf_unit *unit = &known->unit;
    cuw_dwarf_unit_index(unit);
    for (uint64_t offset = unit->root_offset; offset < unit->end_offset;) {
        cuw_dwarf_entry entry;
        offset = cuw_dwarf_read_entry(unit, offset, &entry);
        if (entry.tag == DW_TAG_subprogram || entry.tag == DW_TAG_inlined_subroutine)
            cuw_dwarf_add_ranges(&known->functions, entry.offset, &entry, &unit->encoding);
    }
    cuw_dwarf_lines_read(&known->lines, unit);
    known->is_read = true;
}

/* With link-time optimisation, a reference may lead into another unit. */
static const cuw_dwarf_unit *unit_holding(const cuw_dwarf *dwarf, cuw_dwarf_value reference) {
    const known_unit *units = dwarf->units.items;
    for (size_t i = 0; reference.kind == CUW_VALUE_REFERENCE && i < dwarf->units.count; i++)
        if (reference.number < units[i].unit.end_offset)
            return &units[i].unit;
    return NULL;
}

/* The mangled name is preferred, because it also holds the scope and the parameters. */
static const char *name_of(const cuw_dwarf *dwarf, const cuw_dwarf_unit *unit,
                           cuw_dwarf_entry entry) {
    const char *plain = NULL;
    for (int i = 0; unit && i < MOST_ORIGINS; i++) {
        const char *mangled = cuw_dwarf_string(entry.linkage_name, &unit->encoding);
        if (mangled)
            return mangled;
        plain = plain ? plain : cuw_dwarf_string(entry.name, &unit->encoding);
        if ((unit = unit_holding(dwarf, entry.origin)))
            cuw_dwarf_read_entry(unit, entry.origin.number, &entry);
    }
    return plain;
}

static int find_in_unit(const cuw_dwarf *dwarf, const known_unit *known, uint64_t address,
                        cuw_dwarf_frame *frames, int capacity) {
    int last = 0;
    frames[0].source = cuw_dwarf_line_at(&known->lines, address);
    for (const cuw_span *at = NULL; (at = cuw_spans_find(&known->functions, address, at));) {
        cuw_dwarf_entry entry;
        cuw_dwarf_read_entry(&known->unit, at->value, &entry);
        frames[last].function = name_of(dwarf, &known->unit, entry);
        if (entry.tag == DW_TAG_subprogram || last + 1 == capacity)
            break;
        frames[++last] =
            (cuw_dwarf_frame){.source = cuw_dwarf_line_in(&known->lines, entry.call_file.number,
                                                          entry.call_line.number)};
    }
    return last + 1;
}

/* Returns the first unit that covers the address. Several units may claim the same inline function,
 * and the linker keeps the code of the first. */
static known_unit *unit_at(const cuw_dwarf *dwarf, uint64_t address) {
    known_unit *first = NULL;
    for (const cuw_span *at = NULL; (at = cuw_spans_find(&dwarf->unit_spans, address, at));)
        first = (known_unit *)dwarf->units.items + at->value;
    return first;
}

int cuw_dwarf_find(cuw_dwarf *dwarf, uint64_t address, cuw_dwarf_frame *frames, int capacity) {
    known_unit *known = unit_at(dwarf, address);
    frames[0] = (cuw_dwarf_frame){0};
    if (!known)
        return 1;
    if (!known->is_read)
        read_unit(known);
    return find_in_unit(dwarf, known, address, frames, capacity);
}
