/* Accesses host memory through /proc/thread-self/mem, to bypass page protections. */
#include "device/sim/engine.h"
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The process's memory file ignores page protections, unless the system is hardened against that.
 * Any bytes that the file refuses are copied with memcpy. If that touches a watched page, the
 * fault handler ends the watch and counts the page's memory as not checked. */
static void transfer(char *buffer, uintptr_t address, size_t bytes, bool writes) {
    int file = open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
    size_t done = 0;
    while (file >= 0 && done < bytes) {
        ssize_t part = writes ? pwrite(file, buffer + done, bytes - done, (off_t)(address + done))
                              : pread(file, buffer + done, bytes - done, (off_t)(address + done));
        if (part <= 0)
            break;
        done += (size_t)part;
    }
    if (file >= 0)
        close(file);
    if (writes)
        memcpy((char *)address + done, buffer + done, bytes - done);
    else
        memcpy(buffer + done, (const char *)address + done, bytes - done);
}

void cuw_engine_read(void *into, uintptr_t from, size_t bytes) {
    transfer(into, from, bytes, false);
}

void cuw_engine_write(uintptr_t to, const void *from, size_t bytes) {
    transfer((char *)from, to, bytes, true);
}
