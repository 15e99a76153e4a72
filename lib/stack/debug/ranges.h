/* Finds the ranges of code addresses that a DWARF entry covers. */
#ifndef CUW_STACK_DEBUG_RANGES_H
#define CUW_STACK_DEBUG_RANGES_H

#include "stack/debug/spans.h"
#include "stack/debug/units.h"

/* Adds a span with this value for each of the entry's ranges. */
void cuw_dwarf_add_ranges(cuw_array *spans, uint64_t value, const cuw_dwarf_entry *entry,
                          const cuw_dwarf_encoding *encoding);

#endif
