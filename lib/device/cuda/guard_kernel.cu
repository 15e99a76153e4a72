/* The kernels that fill and verify red zones and freed blocks. kernels.h describes their
 * arguments. */
#include "device/cuda/kernels.h"

namespace {

constexpr unsigned THREADS = CUW_CHECK_THREADS, WARP = 32;

template <int N> struct Carried {
    cuw_job jobs[N];
    __device__ cuw_job operator[](unsigned index) const { return jobs[index]; }
};

/* Returns the bits in which any of four aligned words differs from `word`. */
__device__ unsigned differences(uintptr_t address, unsigned word) {
    const uint4 seen = *(const uint4 *)address;
    return (seen.x ^ word) | (seen.y ^ word) | (seen.z ^ word) | (seen.w ^ word);
}

/* Fills or verifies those bytes of one word that lie in the job's range. */
__device__ void visit_word(const cuw_job &job, uintptr_t address, cuw_job_result &mine) {
    unsigned found = job.word;
    uintptr_t end = 0;
    for (unsigned i = 0; i < 4; i++) {
        unsigned char *byte = (unsigned char *)address + i, right = job.word >> 8 * i;
        if (address + i - job.start >= job.bytes)
            continue;
        if (job.action != CUW_JOB_FILL && *byte != right) {
            found ^= (unsigned)(*byte ^ right) << 8 * i;
            end = address + i + 1;
        }
        if (job.action != CUW_JOB_VERIFY || end)
            *byte = right;
    }
    if (!end)
        return;
    const unsigned long long index = address / 4 - job.start / 4;
    for (int half = 0; half < 2; half++)
        mine.first[half] = max(mine.first[half], ~(index << 16 | (found >> 16 * half & 0xffff)));
    mine.end = max(mine.end, (unsigned long long)(end - job.start));
}

/* Does one thread's share of a job. */
__device__ cuw_job_result visit(const cuw_job job, unsigned thread, unsigned threads) {
    const uintptr_t end = job.start + job.bytes, word = job.word;
    cuw_job_result mine = {};
    for (uintptr_t at = job.start / 16 * 16 + thread * 16ULL; at < end; at += threads * 16ULL) {
        const bool settled = at >= job.start && at + 16 <= end &&
                             (job.action == CUW_JOB_FILL || !differences(at, job.word));
        if (settled && job.action != CUW_JOB_VERIFY)
            *(uint4 *)at = make_uint4(word, word, word, word);
        for (unsigned i = 0; !settled && i < 16; i += 4)
            visit_word(job, at + i, mine);
    }
    return mine;
}

__device__ void merge(cuw_job_result *into, const cuw_job_result &part) {
    if (part.end) {
        atomicMax(&into->first[0], part.first[0]);
        atomicMax(&into->first[1], part.first[1]);
        atomicMax(&into->end, part.end);
    }
}

/* Counts a finished thread block. The last one tells the host that the check has finished. */
__device__ void count_block(cuw_check_flags *flags, cuw_check_ticket ticket) {
    static unsigned blocks_ended[CUW_PENDING_CHECKS];
    const unsigned last = gridDim.x * gridDim.y - 1;
    __threadfence();
    if (atomicInc(&blocks_ended[ticket.slot], last) != last)
        return;
    __threadfence_system();
    flags->ended = ticket.turn;
}

template <class Jobs>
__global__ void __launch_bounds__(THREADS)
    run_jobs(Jobs jobs, unsigned count, cuw_check_flags *flags, cuw_job_result *verdicts,
             cuw_check_ticket ticket) {
    __shared__ cuw_job job;
    __shared__ cuw_job_result ours;
    if (!threadIdx.x) {
        job = blockIdx.y < count ? jobs[blockIdx.y] : cuw_job{};
        ours = {};
    }
    __syncthreads();
    merge(&ours, visit(job, blockIdx.x * THREADS + threadIdx.x, gridDim.x * THREADS));
    __syncthreads();
    if (!threadIdx.x && ours.end) {
        merge(&verdicts[blockIdx.y], ours);
        flags->corrupt = 1;
    }
    if (!threadIdx.x && ticket.slot < CUW_PENDING_CHECKS)
        count_block(flags, ticket);
}

/* Whether the range is intact. The loads are independent, so a warp pays the memory latency only
 * about once. */
__device__ bool looks_whole(const cuw_job &job, unsigned lane) {
    const uintptr_t end = job.start + job.bytes, from = (job.start + 15) / 16 * 16;
    const uintptr_t edge = (lane < 16 ? job.start / 16 * 16 : end / 16 * 16) + lane % 16;
    unsigned char right = job.word >> edge % 4 * 8;
    unsigned char seen = edge - job.start < job.bytes ? *(const unsigned char *)edge : right;
    unsigned wrong = 0;
    for (uintptr_t at = from + lane * 16; at + 16 <= end; at += 4 * WARP * 16)
        /* Past the end of the range, the load repeats the piece at `at`. */
        for (unsigned i = 0; i < 4; i++)
            wrong |=
                differences(at + i * WARP * 16 + 16 <= end ? at + i * WARP * 16 : at, job.word);
    return __all_sync(~0U, !wrong && seen == right);
}

__global__ void __launch_bounds__(CUW_QUICK_WARPS *WARP)
    quick(const cuw_quick_jobs jobs, volatile unsigned *ends, cuw_job_result *verdicts) {
    const unsigned index = blockIdx.x * CUW_QUICK_WARPS + threadIdx.x / WARP;
    const cuw_job job = {jobs.starts[index], jobs.bytes[index], jobs.word, CUW_JOB_VERIFY};
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    const bool corrupt = !looks_whole(job, threadIdx.x % WARP);
    if (corrupt) {
        cuw_job_result mine = visit(job, threadIdx.x % WARP, WARP);
        for (unsigned apart = WARP / 2; apart; apart /= 2)
            mine = {{max(mine.first[0], __shfl_xor_sync(~0U, mine.first[0], apart)),
                     max(mine.first[1], __shfl_xor_sync(~0U, mine.first[1], apart))},
                    max(mine.end, __shfl_xor_sync(~0U, mine.end, apart))};
        if (threadIdx.x % WARP == 0)
            verdicts[index] = mine;
        __threadfence_system();
    }
    const bool any = __syncthreads_or(corrupt);
    if (!threadIdx.x)
        ends[blockIdx.x] = any ? CUW_QUICK_CORRUPT : CUW_QUICK_INTACT;
}

cudaError_t load(const void *kernel, cudaFunction_t *function, cudaFuncAttributes *attributes) {
    cudaError_t error = cudaFuncGetAttributes(attributes, kernel);
    return error ? error : cudaGetFuncBySymbol(function, kernel);
}

} // namespace

cudaError_t cuw_load_checks(cuw_check_kernels *kernels) {
    const void *forms[] = {(const void *)run_jobs<Carried<CUW_FEW_JOBS>>,
                           (const void *)run_jobs<Carried<CUW_QUEUED_JOBS>>,
                           (const void *)run_jobs<const cuw_job *>};
    cudaFuncAttributes attributes = {};
    cudaError_t error = load((const void *)quick, &kernels->quick, &attributes);
    kernels->quick_waits = attributes.ptxVersion >= 90;
    for (int i = 0; i < CUW_CHECK_FORMS && !error; i++)
        error = load(forms[i], &kernels->forms[i], &attributes);
    return error;
}
