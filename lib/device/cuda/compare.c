/* Implements cuw_compare_table on a GPU. Each lane has its own stream and buffers. */
#include "device/compare.h"
#include "device/cuda/context.h"

static cuw_result stage_of(uint32_t context, int lane, void **stage) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    void **own = &visit.context->lanes[lane].stage;
    if (!*own)
        result = (cuw_result)cudaHostAlloc(own, 2 * (size_t)CUW_STAGE_BYTES, cudaHostAllocMapped);
    *stage = *own;
    cuw_context_leave(&visit);
    return result;
}

static cudaError_t equip(cuw_scan_lane *lane, cuw_type type) {
    cudaError_t error = lane->stream
                            ? cudaSuccess
                            : cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking);
    /* The size is whole pages, so that this buffer shares no page with the program's blocks. */
    if (!error && !lane->results &&
        !(error = cudaHostAlloc((void **)&lane->results,
                                cuw_round_up(sizeof *lane->results, 64 * CUW_KIB),
                                cudaHostAllocMapped)))
        memset(lane->results, 0, sizeof *lane->results);
    return error || lane->kernels[type] ? error : cuw_load_scan(type, &lane->kernels[type]);
}

static CUresult run(const cuw_scan_lane *lane, const cuw_scan *scan, cuw_statistics_ *statistics) {
    enum { BYTES_PER_BLOCK = CUW_SCAN_THREADS * 64 };
    size_t width = scan->count * cuw_type_bytes_(scan->options.type);
    size_t columns = cuw_min((width - 1) / BYTES_PER_BLOCK + 1, CUW_SCAN_BLOCKS);
    size_t rows = cuw_min(scan->rows, CUW_SCAN_BLOCKS / columns);
    cuw_scan_results *results = lane->results;
    void *arguments[] = {(void *)scan, &results};
    CUresult error = cuw_driver.cuLaunchKernel(lane->kernels[scan->options.type], (unsigned)columns,
                                               (unsigned)rows, 1, CUW_SCAN_THREADS, 1, 1, 0,
                                               lane->stream, arguments, NULL);
    error = error ? error : cuw_driver.cuStreamSynchronize(lane->stream);
    for (size_t i = 0; results->any && i < columns * rows; i++) {
        cuw_statistics_merge_(statistics, &results->statistics[i]);
        results->statistics[i] = (cuw_statistics_){0};
    }
    results->any = 0;
    return error;
}

static cuw_result scan_in(uint32_t context, int lane, const cuw_scan *scan,
                          cuw_statistics_ *statistics) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    result = (cuw_result)equip(&visit.context->lanes[lane], scan->options.type);
    if (!result)
        result = (cuw_result)run(&visit.context->lanes[lane], scan, statistics);
    cuw_context_leave(&visit);
    return result;
}

static cuw_result prepare_uploads(uint32_t context) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    for (int i = 0; i < CUW_UPLOAD_LANES && !result; i++) {
        cuw_scan_lane *lane = &visit.context->lanes[i];
        result = (cuw_result)equip(lane, CUW_UINT8);
        if (!result && !lane->uploaded)
            result = (cuw_result)cuw_driver.cuMemAlloc(&lane->uploaded, CUW_UPLOAD_BYTES);
    }
    cuw_context_leave(&visit);
    return result;
}

static cuw_result upload(uint32_t context, int lane, uintptr_t *at, size_t bytes) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    const cuw_scan_lane *own = &visit.context->lanes[lane];
    result = (cuw_result)cuw_driver.cuMemcpyAsync(own->uploaded, *at, bytes, own->stream);
    *at = own->uploaded;
    cuw_context_leave(&visit);
    return result;
}

static cuw_result peek(uint32_t context, uintptr_t address, void *into, size_t bytes) {
    cuw_visit visit;
    cuw_result result = cuw_context_enter(context, &visit);
    if (result)
        return result;
    CUresult error =
        cuw_driver.cuMemcpyAsync((uintptr_t)into, address, bytes, visit.context->stream);
    error = error ? error : cuw_driver.cuStreamSynchronize(visit.context->stream);
    cuw_context_leave(&visit);
    return (cuw_result)error;
}

const cuw_compare_table cuw_cuda_compare = {peek, stage_of, prepare_uploads, upload, scan_in};
