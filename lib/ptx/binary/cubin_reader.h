/* The state of the cubin reader, and bounds-checked access to sections, symbols and strings. */
#ifndef CUW_PTX_BINARY_CUBIN_READER_H
#define CUW_PTX_BINARY_CUBIN_READER_H

#include "base/text/text.h"
#include "ptx/arena.h"
#include "ptx/binary/cubin.h"
#include "stack/debug/cursor.h"
#include <elf.h>
#include <string.h>

/* A string table. Its last byte is null, so every offset inside it gives a terminated string. */
typedef struct {
    const char *text;
    size_t bytes;
} string_table;

typedef struct {
    const char *name;
    Elf64_Shdr header;
    cuw_cubin_kernel *kernel; /* The kernel whose code this section holds, or null. */
} section;

typedef struct {
    const char *name;
    Elf64_Sym entry;
    size_t section; /* The index of the symbol's section, or 0 if it has none. */
} symbol;

typedef struct {
    cuw_cubin *cubin;
    cuw_arena *kept, scratch;
    cuw_cursor file;
    size_t unread_bytes;
    Elf64_Ehdr header;
    size_t section_count, symbol_count;
    section *sections;
    symbol *symbols;
} reader;

static inline void require(reader *in, bool is_sound) {
    if (!is_sound)
        cuw_arena_fail(&in->scratch, "the machine code is damaged");
}

/* Compares structs whose first member is their name. */
static inline int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns a section's bytes, or an empty cursor for null. No section is read twice, so the total
 * can exceed the file's size only if sections overlap. Rejecting such a file keeps the running time
 * linear. */
static inline cuw_cursor contents(reader *in, const section *of) {
    if (!of)
        return (cuw_cursor){0};
    cuw_cursor from = cuw_cursor_from(in->file, of->header.sh_offset);
    require(in, of->header.sh_size <= cuw_min(from.left, in->unread_bytes));
    in->unread_bytes -= of->header.sh_size;
    return cuw_cursor_take(&from, of->header.sh_size);
}

static inline section *section_at(reader *in, size_t index) {
    require(in, index < in->section_count);
    return &in->sections[index];
}

static inline const section *section_named(const reader *in, const char *name) {
    for (size_t i = 0; i < in->section_count; i++)
        if (!strcmp(in->sections[i].name, name))
            return &in->sections[i];
    return NULL;
}

static inline const symbol *symbol_at(reader *in, size_t index) {
    require(in, index < in->symbol_count);
    return &in->symbols[index];
}

static inline string_table copy_strings(cuw_arena *arena, cuw_cursor from) {
    size_t bytes = from.left;
    char *text = cuw_arena_alloc(arena, bytes + 1, 1);
    cuw_cursor_copy(&from, text, bytes);
    return (string_table){text, bytes + 1};
}

static inline const char *string_at(reader *in, string_table table, size_t offset) {
    require(in, offset < table.bytes);
    return table.text + offset;
}

/* Adds the PTX that is embedded for each translation unit to the result. See cubin_ptx.c. */
void cuw_cubin_read_ptx(reader *in);

#endif
