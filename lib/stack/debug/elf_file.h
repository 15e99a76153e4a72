/* The sections and symbols of a 64-bit ELF file. */
#ifndef CUW_STACK_DEBUG_ELF_FILE_H
#define CUW_STACK_DEBUG_ELF_FILE_H

#include "stack/debug/cursor.h"
#include "stack/debug/pages.h"

/* All zeros is a file with no sections. */
typedef struct {
    cuw_cursor bytes, headers, section_names;
    cuw_array unpacked; /* a cuw_cursor for each section that was compressed */
} cuw_elf;

/* Maps the file, and keeps no descriptor. */
bool cuw_elf_open(cuw_elf *file, const char *path);
void cuw_elf_close(cuw_elf *file);

bool cuw_elf_has(const cuw_elf *file, const char *section);
/* Empty if there is none. Valid until the file is closed. Each call unpacks a compressed one. */
cuw_cursor cuw_elf_section(cuw_elf *file, const char *name);

/* The name of the function whose symbol covers the address, or null. */
const char *cuw_elf_function_at(const cuw_elf *file, uint64_t address);

#endif
