/* Finds leaks of streams, events, textures, graphs and similar handles. A program may keep a fixed
 * set of them until exit, but not a set that keeps growing. */
#ifndef CUW_CHECKERS_LEAK_HANDLES_H
#define CUW_CHECKERS_LEAK_HANDLES_H

#include "core/call.h"

typedef enum {
    CUW_HANDLE_STREAM,
    CUW_HANDLE_EVENT,
    CUW_HANDLE_TEXTURE,
    CUW_HANDLE_SURFACE,
    CUW_HANDLE_GRAPH,
    CUW_HANDLE_EXECUTABLE,
    CUW_HANDLE_MEMORY /* From cuMemCreate. Even one such handle is a leak. */
} cuw_handle_type;

CUW_SHARED void cuw_handles_created(cuw_call *call, cuw_handle_type type, uintptr_t handle);
/* Call this before the real call, after which another thread may be given the same handle. */
CUW_SHARED void cuw_handles_destroyed(cuw_handle_type type, uintptr_t handle);
/* Reports the leaked handles at exit. */
void cuw_handles_report(void);

#endif
