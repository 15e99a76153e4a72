/* Decompresses an ELF section that has the flag SHF_COMPRESSED, without calling malloc. */
#ifndef CUW_STACK_DEBUG_COMPRESSED_H
#define CUW_STACK_DEBUG_COMPRESSED_H

#include "stack/debug/cursor.h"

/* Returns the contents, which the caller frees with cuw_pages_unmap, or an empty cursor on
 * failure. */
cuw_cursor cuw_compressed_unpack(cuw_cursor section);

#endif
