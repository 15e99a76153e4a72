/* Loads the libraries that compute results without a GPU. They are neither linked nor shipped. */
#include "base/process.h"
#include "entry/preload/libraries/library.h"
#include "entry/preload/next.h"
#include <dlfcn.h>
#include <signal.h>

static struct {
    const char *file, *debian, *conda;
    void *_Atomic handle;
} known[] = {[LIBRARY_OPENBLAS] = {"libopenblas.so.0", "libopenblas0", "libopenblas"},
             [LIBRARY_FFTW_SINGLE] = {"libfftw3f.so.3", "libfftw3-single3", "fftw"},
             [LIBRARY_FFTW_DOUBLE] = {"libfftw3.so.3", "libfftw3-double3", "fftw"}};

/* Signals are blocked during the load, because OpenBLAS then starts threads, which must not receive
 * the program's signals. FFTW's planner is not thread-safe, so we load our own copy of FFTW in a
 * new namespace, apart from any that the program uses. */
bool library_load_on_host(library_call *call, library_on_host which) {
    if (known[which].handle)
        return true;
    sigset_t all, before;
    sigfillset(&all);
    cuw_inside++;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    known[which].handle = dlmopen(which == LIBRARY_OPENBLAS ? LM_ID_BASE : LM_ID_NEWLM,
                                  known[which].file, RTLD_NOW | RTLD_LOCAL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    cuw_inside--;
    if (!known[which].handle)
        library_report(call, CUW_KIND_UNSUPPORTED_CALL,
                       "%s needs a library to compute without a GPU: %s; install the package %s "
                       "(Debian, Ubuntu) or %s (conda-forge)",
                       call->function->name, dlerror(), known[which].debian, known[which].conda);
    return known[which].handle;
}

void *library_host_function(library_on_host which, const char *symbol) {
    return next_dlsym(known[which].handle, symbol);
}
