/* Decodes an entry's address ranges from low_pc and high_pc, .debug_ranges or .debug_rnglists. */
#include "stack/debug/ranges.h"

enum {
    DW_RLE_base_addressx = 1,
    DW_RLE_startx_endx,
    DW_RLE_startx_length,
    DW_RLE_offset_pair,
    DW_RLE_base_address,
    DW_RLE_start_end,
    DW_RLE_start_length
};

typedef struct {
    cuw_cursor in;
    const cuw_dwarf_encoding *encoding;
    uint64_t base;
    bool is_discarded; /* The linker discarded the code, and set the base address to zero. */
} range_list;

static uint64_t read_address(range_list *list, bool is_index) {
    if (!is_index)
        return cuw_cursor_number(&list->in, list->encoding->address_bytes);
    return cuw_dwarf_address((cuw_dwarf_value){CUW_VALUE_ADDRESS_INDEX, cuw_cursor_uleb(&list->in)},
                             list->encoding);
}

static void set_base(range_list *list, uint64_t base) {
    list->base = base;
    list->is_discarded = !base;
}

/* This function and the next read one item of a range list. They return false at the end of the
 * list, and leave the span empty if the item only sets a new base address. */
static bool read_before_version_5(range_list *list, cuw_span *span) {
    uint64_t start = read_address(list, false), end = read_address(list, false);
    if (start == UINT64_MAX) {
        set_base(list, end);
    } else if (!list->is_discarded) {
        span->start = list->base + start;
        span->end = list->base + end;
    }
    return start || end;
}

static bool read_version_5(range_list *list, cuw_span *span) {
    uint64_t kind = cuw_cursor_number(&list->in, 1);
    bool is_index = kind < DW_RLE_offset_pair;
    switch (kind) {
    case DW_RLE_base_addressx:
    case DW_RLE_base_address:
        set_base(list, read_address(list, is_index));
        return true;
    case DW_RLE_startx_endx:
    case DW_RLE_start_end:
        span->start = read_address(list, is_index);
        span->end = read_address(list, is_index);
        return true;
    case DW_RLE_startx_length:
    case DW_RLE_start_length:
        span->start = read_address(list, is_index);
        span->end = span->start + cuw_cursor_uleb(&list->in);
        return true;
    case DW_RLE_offset_pair:
        span->start = list->base + cuw_cursor_uleb(&list->in);
        span->end = list->base + cuw_cursor_uleb(&list->in);
        span->end = list->is_discarded ? 0 : span->end;
        return true;
    default:
        return false;
    }
}

static void add_list(cuw_array *spans, uint64_t value, cuw_dwarf_value ranges,
                     const cuw_dwarf_encoding *encoding) {
    bool is_old = encoding->version < 5;
    cuw_cursor section = is_old ? encoding->sections->ranges : encoding->sections->rnglists;
    range_list list = {cuw_cursor_from(section, cuw_dwarf_ranges_offset(ranges, encoding)),
                       encoding, encoding->base_address, false};
    for (cuw_span span = {.value = value};
         is_old ? read_before_version_5(&list, &span) : read_version_5(&list, &span); span.end = 0)
        cuw_spans_add(spans, span);
}

void cuw_dwarf_add_ranges(cuw_array *spans, uint64_t value, const cuw_dwarf_entry *entry,
                          const cuw_dwarf_encoding *encoding) {
    if (entry->ranges.kind) {
        add_list(spans, value, entry->ranges, encoding);
        return;
    }
    uint64_t start = cuw_dwarf_address(entry->low_pc, encoding);
    uint64_t end = entry->high_pc.kind == CUW_VALUE_NUMBER
                       ? start + entry->high_pc.number
                       : cuw_dwarf_address(entry->high_pc, encoding);
    cuw_spans_add(spans, (cuw_span){start, end, value});
}
