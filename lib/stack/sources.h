/* The functions and source lines of one code address, from its module's file. */
#ifndef CUW_STACK_SOURCES_H
#define CUW_STACK_SOURCES_H

#include "stack/symbols.h"

/* The innermost inlined function comes first. There are none if the module is no longer loaded or
 * cannot be read, or if memory has run out. Valid until the next call, but the strings last. Opens
 * files, and needs CUW_LOCK_REPORT and a large stack. */
cuw_frames cuw_sources_find(const cuw_return *at);

#endif
