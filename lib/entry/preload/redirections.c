/* Notices when the program redirects its stderr on purpose, so that our messages go to the new
 * destination. */
#include "base/text/stderr.h"
#include "entry/preload/next.h"
#include "runtime/signals.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
    __typeof__(dup2) *dup2;
    __typeof__(dup3) *dup3;
    __typeof__(freopen) *freopen, *freopen64;
} next;

/* The real functions are looked up early if possible, because dlsym is not safe in a signal handler
 * or between fork and exec. */
__attribute__((constructor)) static void resolve(void) {
    if (next.dup2)
        return;
    *(void **)&next.freopen = next_dlsym(RTLD_NEXT, "freopen");
    *(void **)&next.freopen64 = next_dlsym(RTLD_NEXT, "freopen64");
    *(void **)&next.dup3 = next_dlsym(RTLD_NEXT, "dup3");
    *(void **)&next.dup2 = next_dlsym(RTLD_NEXT, "dup2");
}

static int note_descriptor(int fd) {
    if (fd == STDERR_FILENO)
        cuw_stderr_note_redirection();
    return fd;
}

/* The path may lie in a page that a checker has protected. Only the stream stderr counts as a
 * redirection: another stream may get descriptor 2 by chance, after the program has closed it. */
static FILE *reopen(__typeof__(freopen) *real, const char *path, const char *mode, FILE *stream) {
    if (path)
        cuw_signals_lift_protections((uintptr_t)path, strlen(path) + 1, false);
    stream = real(path, mode, stream);
    if (stream && stream == stderr)
        note_descriptor(fileno(stream));
    return stream;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

INTERPOSED int dup2(int from, int to) {
    resolve();
    return note_descriptor(next.dup2(from, to));
}

INTERPOSED int dup3(int from, int to, int flags) {
    resolve();
    return note_descriptor(next.dup3(from, to, flags));
}

INTERPOSED FILE *freopen(const char *path, const char *mode, FILE *stream) {
    resolve();
    return reopen(next.freopen, path, mode, stream);
}

INTERPOSED FILE *freopen64(const char *path, const char *mode, FILE *stream) {
    resolve();
    return reopen(next.freopen64, path, mode, stream);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
