/* Finds the functions and source lines of one code address, by reading its module's file. */
#ifndef CUW_STACK_SOURCES_H
#define CUW_STACK_SOURCES_H

#include "stack/symbols.h"

/* Returns the address's frames, with the innermost inlined function first. There are no frames if
 * the module has been unloaded or cannot be read, or if memory has run out. The array is valid
 * until the next call, and its strings until exit. Opens files, and needs CUW_LOCK_REPORT and a
 * large stack. */
cuw_frames cuw_sources_find(const cuw_return_address *at);

#endif
