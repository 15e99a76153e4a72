/* The runtime's way to the functions of the stand-in driver. */
#include "base/text.h"
#include "entry/sim/sim.h"
#include <dlfcn.h>
#include <string.h>

/* A function's newest form is meant, unless the caller's CUDA is older than that. These are the
 * provided functions for which it matters. */
static bool is_too_new(const char *form, unsigned version) {
    static const struct {
        const char *form;
        unsigned since;
    } forms[] = {
        {"cuCtxGetDevice_v2", 13000}, {"cuCtxSynchronize_v2", 13000}, {"cuStreamGetCtx_v2", 12050}};
    for (size_t i = 0; i < CUW_COUNT(forms); i++)
        if (!strcmp(form, forms[i].form))
            return version < forms[i].since;
    return false;
}

static void *find_form(void *driver, const char *form, bool per_thread) {
    static const char *const suffixes[] = {"_ptsz", "_ptds"};
    for (size_t i = 0; per_thread && i < CUW_COUNT(suffixes); i++) {
        char name[160];
        cuw_text text = cuw_text_over(name, sizeof name);
        cuw_text_add(&text, "%s%s", form, suffixes[i]);
        void *found = dlsym(driver, name);
        if (found)
            return found;
    }
    return dlsym(driver, form);
}

static void *find(void *driver, const char *symbol, unsigned version, bool per_thread) {
    static const char *const suffixes[] = {"_v4", "_v3", "_v2", ""};
    void *found = NULL;
    for (size_t i = 0; !found && i < CUW_COUNT(suffixes); i++) {
        char form[128];
        cuw_text text = cuw_text_over(form, sizeof form);
        cuw_text_add(&text, "%s%s", symbol, suffixes[i]);
        found = is_too_new(form, version) ? NULL : find_form(driver, form, per_thread);
    }
    dlerror();
    return found;
}

static cudaError_t look_up(const char *symbol, void **function, unsigned version,
                           unsigned long long flags, enum cudaDriverEntryPointQueryResult *status) {
    if (!symbol || !function || flags > cudaEnablePerThreadDefaultStream ||
        version > CUDART_VERSION)
        return sim_answer(cudaErrorInvalidValue);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver || !dlsym(driver, "cuw_sim_is_the_driver"))
        return sim_unsupported("the driver's functions to a program that changes LD_LIBRARY_PATH");
    bool per_thread = flags ? flags == cudaEnablePerThreadDefaultStream : CUW_PER_THREAD_;
    bool is_drivers = !strncmp(symbol, "cu", 2) && symbol[2] >= 'A' && symbol[2] <= 'Z';
    *function = is_drivers ? find(driver, symbol, version, per_thread) : NULL;
    if (status)
        *status = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
    return sim_answer(cudaSuccess);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
PROVIDED cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
    return look_up(symbol, funcPtr, CUDART_VERSION, flags, driverStatus);
}

#if CUDART_VERSION >= 12050
PROVIDED cudaError_t cudaGetDriverEntryPointByVersion(
    const char *symbol, void **funcPtr, unsigned cudaVersion, unsigned long long flags,
    enum cudaDriverEntryPointQueryResult *driverStatus) {
    return look_up(symbol, funcPtr, cudaVersion, flags, driverStatus);
}
#endif
