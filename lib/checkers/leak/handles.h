/* Streams, events, textures and graphs. A fixed set may be kept until exit, but not one that grows.
 */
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
    CUW_HANDLE_MEMORY /* cuMemCreate's, of which even one is a leak */
} cuw_handle_type;

CUW_SHARED void cuw_handles_created(cuw_call *call, cuw_handle_type type, uintptr_t handle);
/* Before the real call, after which another thread may be given the handle. */
CUW_SHARED void cuw_handles_destroyed(cuw_handle_type type, uintptr_t handle);
/* At exit. */
void cuw_handles_report(void);

#endif
