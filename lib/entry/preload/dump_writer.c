/* Keeps the driver's core dump library from being shut down at exit.
 *
 * --fence asks for a GPU core dump to learn the source line of a fault, and lets the process go on
 * afterwards. The library that writes the dump expects to abort the process instead. Its exit
 * handlers destroy data that its threads may still be using, which crashes those threads. So we
 * interpose __cxa_atexit, and do not register that library's handlers. */
#include "device/core_dump.h"
#include "entry/preload/next.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef int registration(void (*handler)(void *), void *argument, void *module);

static bool is_dump_writer(void *module) {
    Dl_info info;
    return getenv(CUW_DUMPS_VARIABLE) && dladdr(module, &info) &&
           !strcmp(basename(info.dli_fname), "libcudadebugger.so.1");
}

INTERPOSED registration register_exit_handler __asm__("__cxa_atexit");
int register_exit_handler(void (*handler)(void *), void *argument, void *module) {
    static registration *_Atomic next;
    if (!next)
        next = (registration *)(uintptr_t)next_dlsym(RTLD_NEXT, "__cxa_atexit");
    return is_dump_writer(module) ? 0 : next(handler, argument, module);
}
