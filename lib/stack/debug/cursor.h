/* Reads little-endian data that may be damaged. A read past the end returns zero or null, and
 * leaves the cursor empty. */
#ifndef CUW_STACK_DEBUG_CURSOR_H
#define CUW_STACK_DEBUG_CURSOR_H

#include "base/base.h"
#include <string.h>

typedef struct {
    const uint8_t *at;
    size_t left;
} cuw_cursor;

/* Returns the data after the first `offset` bytes. */
static inline cuw_cursor cuw_cursor_from(cuw_cursor whole, uint64_t offset) {
    return offset < whole.left ? (cuw_cursor){whole.at + offset, whole.left - offset}
                               : (cuw_cursor){0};
}

/* Consumes and returns the next `bytes` bytes. Returns an empty cursor if fewer are left. */
static inline cuw_cursor cuw_cursor_take(cuw_cursor *in, uint64_t bytes) {
    cuw_cursor taken = bytes <= in->left ? (cuw_cursor){in->at, bytes} : (cuw_cursor){0};
    *in = cuw_cursor_from(*in, bytes);
    return taken;
}

static inline bool cuw_cursor_copy(cuw_cursor *in, void *to, size_t bytes) {
    cuw_cursor taken = cuw_cursor_take(in, bytes);
    if (taken.left)
        memcpy(to, taken.at, bytes);
    return taken.left;
}

static inline uint64_t cuw_cursor_number(cuw_cursor *in, uint64_t bytes) {
    cuw_cursor taken = cuw_cursor_take(in, bytes);
    uint64_t number = 0;
    while (taken.left)
        number = number << 8 | taken.at[--taken.left];
    return number;
}

/* Reads a LEB128 number, which has seven bits in each byte. A signed number is returned in two's
 * complement. */
static inline uint64_t cuw_cursor_leb(cuw_cursor *in, bool is_signed) {
    uint64_t number = 0, byte, shift = 0;
    do {
        byte = cuw_cursor_number(in, 1);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

static inline uint64_t cuw_cursor_uleb(cuw_cursor *in) {
    return cuw_cursor_leb(in, false);
}

static inline const char *cuw_cursor_string(cuw_cursor *in) {
    size_t length = in->left ? strnlen((const char *)in->at, in->left) : 0;
    return (const char *)cuw_cursor_take(in, length + 1).at;
}

static inline const char *cuw_cursor_string_at(cuw_cursor table, uint64_t offset) {
    table = cuw_cursor_from(table, offset);
    return cuw_cursor_string(&table);
}

#endif
