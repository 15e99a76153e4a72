/* Finds the functions and source lines of a code address in DWARF 2 to 5. The reader does not call
 * malloc or take locks, so a signal handler may use it. Damaged data gives missing or wrong
 * answers. */
#ifndef CUW_STACK_DEBUG_DWARF_H
#define CUW_STACK_DEBUG_DWARF_H

#include "stack/debug/elf_file.h"
#include "stack/debug/lines.h"

/* This struct must not be moved while it is open, because its units point to `sections`. */
typedef struct {
    cuw_dwarf_sections sections;
    cuw_array units;
    cuw_array unit_spans; /* The units' address ranges. Each value is an index into `units`. */
} cuw_dwarf;

typedef struct {
    /* The mangled name if there is one, or the plain name; null if unknown. */
    const char *function;
    cuw_source_line source;
} cuw_dwarf_frame;

/* The file must stay open until cuw_dwarf_close. */
void cuw_dwarf_open(cuw_dwarf *dwarf, cuw_elf *file);
void cuw_dwarf_close(cuw_dwarf *dwarf);

/* Fills `frames` with the innermost inlined function, followed by each function that it was inlined
 * into. Returns the number of frames, which is at least 1. `address` is the link-time address,
 * without the module's load address. */
int cuw_dwarf_find(cuw_dwarf *dwarf, uint64_t address, cuw_dwarf_frame *frames, int capacity);

#endif
