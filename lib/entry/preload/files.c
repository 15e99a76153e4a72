/* Input and output with pinned memory, which may still be in a transfer. */
#include "entry/preload/next.h"
#include "runtime/signals.h"
#include <dlfcn.h>

/* These take integers and pointers only, so one signature passes them all on. */
typedef size_t io_function(uintptr_t first, uintptr_t second, size_t third, uintptr_t fourth);

#define WRAP(name, buffer, bytes, fills)                                                    \
    static io_function *_Atomic next_##name;                                                \
    __attribute__((constructor)) static void find_##name(void) {                            \
        next_##name = (io_function *)(uintptr_t)next_dlsym(RTLD_NEXT, #name);               \
    }                                                                                       \
    INTERPOSED io_function wrap_##name __asm__(#name);                                      \
    size_t wrap_##name(uintptr_t first, uintptr_t second, size_t third, uintptr_t fourth) { \
        if (!next_##name)                                                                   \
            find_##name();                                                                  \
        cuw_signals_before_system_call((const void *)(buffer), bytes, fills);               \
        return next_##name(first, second, third, fourth);                                   \
    }

WRAP(write, second, third, false)
WRAP(pwrite, second, third, false)
WRAP(pwrite64, second, third, false)
WRAP(fwrite, first, cuw_bytes(second, third), false)
WRAP(read, second, third, true)
WRAP(pread, second, third, true)
WRAP(pread64, second, third, true)
WRAP(fread, first, cuw_bytes(second, third), true)
