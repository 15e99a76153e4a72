/* Unpacks an ELF section that has the flag SHF_COMPRESSED, without malloc. */
#ifndef CUW_STACK_DEBUG_COMPRESSED_H
#define CUW_STACK_DEBUG_COMPRESSED_H

#include "stack/debug/cursor.h"

/* The contents, for cuw_pages_unmap to free. Empty on failure. */
cuw_cursor cuw_compressed_unpack(cuw_cursor section);

#endif
