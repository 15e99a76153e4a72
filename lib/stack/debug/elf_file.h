/* Reads the sections and symbols of a 64-bit ELF file. */
#ifndef CUW_STACK_DEBUG_ELF_FILE_H
#define CUW_STACK_DEBUG_ELF_FILE_H

#include "stack/debug/cursor.h"
#include "stack/debug/pages.h"

/* A zeroed struct is valid, and describes a file with no sections. */
typedef struct {
    cuw_cursor bytes, headers, section_names;
    cuw_array unpacked; /* A cuw_cursor for each section that has been decompressed. */
} cuw_elf;

/* Maps the file into memory, and keeps no file descriptor open. */
bool cuw_elf_open(cuw_elf *file, const char *path);
void cuw_elf_close(cuw_elf *file);

bool cuw_elf_has(const cuw_elf *file, const char *section);
/* Returns the section's contents, which stay valid until the file is closed, or an empty cursor if
 * the section is missing. A compressed section is decompressed again by every call. */
cuw_cursor cuw_elf_section(cuw_elf *file, const char *name);

/* Returns the name of the function whose symbol covers the address, or null. */
const char *cuw_elf_function_at(const cuw_elf *file, uint64_t address);

#endif
