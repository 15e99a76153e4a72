/* The functions that work before cuInit: versions, the names of statuses, and look-ups. */
#pragma GCC visibility push(default)
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#pragma GCC visibility pop

#include "base/process.h"
#include "base/text/text.h"
#include "driver/calls.h"
#include "driver/clients.h"
#include "driver/graphs/captures.h"

static cuw_result try_free(void) {
    sim_lock();
    CUresult status = sim_capture_check_unsafe();
    sim_unlock();
    return (cuw_result)status;
}

CUresult cuInit(unsigned Flags) {
    if (!cuw_sim_active_listener || !sim_serves_caller())
        return CUDA_ERROR_NO_DEVICE;
    NEED(!Flags);
    cuw_sim_device_count(); /* This reads CUDA_VISIBLE_DEVICES. */
    cuw_sim_try_free = try_free;
    sim_note_initialised();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    NEED(driverVersion);
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
#define STATUS(name) [name] = #name,
    static const char *const names[] = {
#include "driver_statuses.def"
    };
    NEED(pStr);
    *pStr = error < CUW_COUNT(names) ? names[error] : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    TRY(cuGetErrorName(error, pStr));
    *pStr = cuw_cuda_error_text((cuw_result)error);
    return CUDA_SUCCESS;
}

/* Export tables are private to NVIDIA. Its runtime cannot start without the table whose id begins
 * with the bytes below. NVRTC and nvJitLink ask for another table, and continue without it. */
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId) {
    static const unsigned char runtime_table_id[] = {0x6b, 0xd5, 0xfb, 0x6c};
    NEED(ppExportTable && pExportTableId);
    *ppExportTable = NULL;
    sim_explain_to_client(__func__,
                          !memcmp(pExportTableId, runtime_table_id, sizeof runtime_table_id));
    return CUDA_ERROR_NOT_FOUND;
}

/* Returns how many versions of the function existed in that version of CUDA, or -1 for an unknown
 * function. */
static int count_forms(const char *symbol, int version) {
#define FORM(name, since) {#name, since},
    static const struct {
        const char *name;
        int since;
    } forms[] = {
#include "driver_forms.def"
    };
    int count = -1;
    for (size_t i = 0; i < CUW_COUNT(forms); i++)
        if (!strcmp(forms[i].name, symbol))
            count = (count < 0 ? 0 : count) + (forms[i].since <= version);
    return count;
}

/* The first version has the plain name, the second ends with _v2, and so on. */
static void *find_form(const char *symbol, int form, const char *suffix) {
    char name[160];
    cuw_text text = cuw_text_over(name, sizeof name);
    cuw_text_add(&text, form > 1 ? "%s_v%d" : "%s", symbol, form);
    cuw_text_add(&text, "%s", suffix);
    return (void *)(uintptr_t)sim_exported(name);
}

CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus) {
    NEED(symbol && pfn && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    *pfn = NULL;
    /* NVIDIA's runtime begins by asking for the empty name, which is how it is detected here. A
     * runtime inside a framework gets no further than cuInit. cuwarden's own copy of the runtime,
     * which is used only to name statuses, must find no driver at all. */
    if (cuw_inside)
        return CUDA_ERROR_NO_DEVICE;
    if (!*symbol)
        sim_explain_to_client("cuGetProcAddress", true);
    int form = count_forms(symbol, cudaVersion);
    if (form > 0 && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM &&
        !(*pfn = find_form(symbol, form, "_ptsz")))
        *pfn = find_form(symbol, form, "_ptds");
    if (form > 0 && !*pfn)
        *pfn = find_form(symbol, form, "");
    GIVE(symbolStatus, *pfn   ? CU_GET_PROC_ADDRESS_SUCCESS
                       : form ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                              : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags) {
    TRY(cuGetProcAddress_v2(symbol, pfn, cudaVersion, flags, NULL));
    return *pfn ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
