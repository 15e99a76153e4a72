/* Decodes DWARF attribute values, using a table of how each form is stored. */
#include "stack/debug/values.h"

/* How a form is stored: in 1 to 16 bytes, or in one of these ways. */
enum {
    UNKNOWN,
    NO_BYTES = 17,
    ULEB,
    SLEB,
    OFFSET,
    ADDRESS,
    TERMINATED,
    BLOCK, /* Bytes that follow their length, which is a ULEB here and 1, 2 or 4 bytes below. */
    BLOCK_1 = BLOCK + 1,
    BLOCK_2 = BLOCK + 2,
    BLOCK_4 = BLOCK + 4
};

enum { DW_FORM_ref_addr = 0x10, DW_FORM_indirect = 0x16, FIRST_GNU_FORM = 0x1f00 };

typedef struct {
    uint8_t storage, kind;
} form_rule;

static const form_rule standard_forms[] = {
    [0x01] = {ADDRESS, CUW_VALUE_ADDRESS},           /* addr */
    [0x03] = {BLOCK_2, CUW_VALUE_NONE},              /* block2 */
    [0x04] = {BLOCK_4, CUW_VALUE_NONE},              /* block4 */
    [0x05] = {2, CUW_VALUE_NUMBER},                  /* data2 */
    [0x06] = {4, CUW_VALUE_NUMBER},                  /* data4 */
    [0x07] = {8, CUW_VALUE_NUMBER},                  /* data8 */
    [0x08] = {TERMINATED, CUW_VALUE_STRING},         /* string */
    [0x09] = {BLOCK, CUW_VALUE_NONE},                /* block */
    [0x0a] = {BLOCK_1, CUW_VALUE_NONE},              /* block1 */
    [0x0b] = {1, CUW_VALUE_NUMBER},                  /* data1 */
    [0x0c] = {1, CUW_VALUE_NONE},                    /* flag */
    [0x0d] = {SLEB, CUW_VALUE_NUMBER},               /* sdata */
    [0x0e] = {OFFSET, CUW_VALUE_STRING_OFFSET},      /* strp */
    [0x0f] = {ULEB, CUW_VALUE_NUMBER},               /* udata */
    [0x10] = {OFFSET, CUW_VALUE_REFERENCE},          /* ref_addr */
    [0x11] = {1, CUW_VALUE_REFERENCE},               /* ref1 */
    [0x12] = {2, CUW_VALUE_REFERENCE},               /* ref2 */
    [0x13] = {4, CUW_VALUE_REFERENCE},               /* ref4 */
    [0x14] = {8, CUW_VALUE_REFERENCE},               /* ref8 */
    [0x15] = {ULEB, CUW_VALUE_REFERENCE},            /* ref_udata */
    [0x17] = {OFFSET, CUW_VALUE_NUMBER},             /* sec_offset */
    [0x18] = {BLOCK, CUW_VALUE_NONE},                /* exprloc */
    [0x19] = {NO_BYTES, CUW_VALUE_NONE},             /* flag_present */
    [0x1a] = {ULEB, CUW_VALUE_STRING_INDEX},         /* strx */
    [0x1b] = {ULEB, CUW_VALUE_ADDRESS_INDEX},        /* addrx */
    [0x1c] = {4, CUW_VALUE_NONE},                    /* ref_sup4 */
    [0x1d] = {OFFSET, CUW_VALUE_NONE},               /* strp_sup */
    [0x1e] = {16, CUW_VALUE_NONE},                   /* data16 */
    [0x1f] = {OFFSET, CUW_VALUE_LINE_STRING_OFFSET}, /* line_strp */
    [0x20] = {8, CUW_VALUE_NONE},                    /* ref_sig8 */
    [0x21] = {SLEB, CUW_VALUE_NUMBER},               /* implicit_const */
    [0x22] = {ULEB, CUW_VALUE_NONE},                 /* loclistx */
    [0x23] = {ULEB, CUW_VALUE_RANGES_INDEX},         /* rnglistx */
    [0x24] = {8, CUW_VALUE_NONE},                    /* ref_sup8 */
    [0x25] = {1, CUW_VALUE_STRING_INDEX},            /* strx1 */
    [0x26] = {2, CUW_VALUE_STRING_INDEX},            /* strx2 */
    [0x27] = {3, CUW_VALUE_STRING_INDEX},            /* strx3 */
    [0x28] = {4, CUW_VALUE_STRING_INDEX},            /* strx4 */
    [0x29] = {1, CUW_VALUE_ADDRESS_INDEX},           /* addrx1 */
    [0x2a] = {2, CUW_VALUE_ADDRESS_INDEX},           /* addrx2 */
    [0x2b] = {3, CUW_VALUE_ADDRESS_INDEX},           /* addrx3 */
    [0x2c] = {4, CUW_VALUE_ADDRESS_INDEX},           /* addrx4 */
};

/* The GNU forms refer to other files, which are not read. */
static const form_rule gnu_forms[] = {
    [0x01] = {ULEB, CUW_VALUE_NONE},   /* GNU_addr_index */
    [0x02] = {ULEB, CUW_VALUE_NONE},   /* GNU_str_index */
    [0x20] = {OFFSET, CUW_VALUE_NONE}, /* GNU_ref_alt */
    [0x21] = {OFFSET, CUW_VALUE_NONE}, /* GNU_strp_alt */
};

static form_rule rule_of(uint64_t form) {
    if (form < CUW_COUNT(standard_forms))
        return standard_forms[form];
    form -= FIRST_GNU_FORM;
    return form < CUW_COUNT(gnu_forms) ? gnu_forms[form] : (form_rule){UNKNOWN, CUW_VALUE_NONE};
}

static uint64_t read_stored(cuw_cursor *in, unsigned storage, const cuw_dwarf_encoding *encoding) {
    switch (storage) {
    case UNKNOWN:
        *in = (cuw_cursor){0};
        return 0;
    case NO_BYTES:
        return 0;
    case ULEB:
    case SLEB:
        return cuw_cursor_leb(in, storage == SLEB);
    case OFFSET:
        return cuw_cursor_number(in, encoding->offset_bytes);
    case ADDRESS:
        return cuw_cursor_number(in, encoding->address_bytes);
    case TERMINATED:
        return (uintptr_t)cuw_cursor_string(in);
    case BLOCK:
        return cuw_cursor_take(in, cuw_cursor_uleb(in)).left;
    case BLOCK_1:
    case BLOCK_2:
    case BLOCK_4:
        return cuw_cursor_take(in, cuw_cursor_number(in, storage - BLOCK)).left;
    default:
        return cuw_cursor_number(in, storage);
    }
}

cuw_cursor cuw_dwarf_take_unit(cuw_cursor *section, cuw_dwarf_encoding *encoding) {
    uint64_t length = cuw_cursor_number(section, 4);
    encoding->offset_bytes = length == UINT32_MAX ? 8 : 4;
    return cuw_cursor_take(section, length == UINT32_MAX ? cuw_cursor_number(section, 8) : length);
}

cuw_dwarf_value cuw_dwarf_read_value(cuw_cursor *in, uint64_t form,
                                     const cuw_dwarf_encoding *encoding) {
    if (form == DW_FORM_indirect)
        form = cuw_cursor_uleb(in);
    form_rule rule = rule_of(form);
    if (form == DW_FORM_ref_addr && encoding->version == 2)
        rule.storage = ADDRESS;
    cuw_dwarf_value value = {rule.kind, read_stored(in, rule.storage, encoding)};
    if (value.kind == CUW_VALUE_REFERENCE && form != DW_FORM_ref_addr)
        value.number += encoding->unit_offset;
    return value;
}

static uint64_t table_item(cuw_cursor section, uint64_t base, uint64_t index, uint64_t bytes) {
    section = cuw_cursor_from(section, base + index * bytes);
    return cuw_cursor_number(&section, bytes);
}

const char *cuw_dwarf_string(cuw_dwarf_value value, const cuw_dwarf_encoding *encoding) {
    const cuw_dwarf_sections *sections = encoding->sections;
    switch (value.kind) {
    case CUW_VALUE_STRING:
        return (const char *)value.number;
    case CUW_VALUE_STRING_OFFSET:
        return cuw_cursor_string_at(sections->str, value.number);
    case CUW_VALUE_LINE_STRING_OFFSET:
        return cuw_cursor_string_at(sections->line_str, value.number);
    case CUW_VALUE_STRING_INDEX:
        return cuw_cursor_string_at(sections->str,
                                    table_item(sections->str_offsets, encoding->str_offsets_base,
                                               value.number, encoding->offset_bytes));
    default:
        return NULL;
    }
}

uint64_t cuw_dwarf_address(cuw_dwarf_value value, const cuw_dwarf_encoding *encoding) {
    if (value.kind == CUW_VALUE_ADDRESS_INDEX)
        return table_item(encoding->sections->addr, encoding->addr_base, value.number,
                          encoding->address_bytes);
    return value.kind == CUW_VALUE_ADDRESS ? value.number : 0;
}

uint64_t cuw_dwarf_ranges_offset(cuw_dwarf_value value, const cuw_dwarf_encoding *encoding) {
    if (value.kind != CUW_VALUE_RANGES_INDEX)
        return value.number;
    return encoding->rnglists_base + table_item(encoding->sections->rnglists,
                                                encoding->rnglists_base, value.number,
                                                encoding->offset_bytes);
}
