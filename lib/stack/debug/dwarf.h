/* Finds the functions and source lines of a code address in DWARF 2 to 5. It calls no malloc and
 * takes no lock, so a signal handler may use it. Damaged data gives missing or wrong answers. */
#ifndef CUW_STACK_DEBUG_DWARF_H
#define CUW_STACK_DEBUG_DWARF_H

#include "stack/debug/elf_file.h"
#include "stack/debug/lines.h"

/* Must not move while it is open. */
typedef struct {
    cuw_dwarf_sections sections;
    cuw_array units;
    cuw_array unit_spans; /* whose values are indices of `units` */
} cuw_dwarf;

typedef struct {
    const char *function; /* mangled if the compiler recorded that; null if it is not known */
    cuw_source_line source;
} cuw_dwarf_frame;

/* The file must stay open as long as this does. */
void cuw_dwarf_open(cuw_dwarf *dwarf, cuw_elf *file);
void cuw_dwarf_close(cuw_dwarf *dwarf);

/* Fills in the innermost inlined function, then each that it was inlined into. Returns how many,
 * which is at least one. `address` is as it was linked, without the module's load address. */
int cuw_dwarf_find(cuw_dwarf *dwarf, uint64_t address, cuw_dwarf_frame *frames, int capacity);

#endif
