#include "device/cuda/kernels.h"

namespace {

constexpr unsigned THREADS = CUW_PATROL_THREADS;

template <int N> struct Carried {
    cuw_job jobs[N];
    __device__ cuw_job operator[](unsigned index) const { return jobs[index]; }
};

/* Handles the bytes of one word that lie in the job. */
__device__ void visit_word(const cuw_job &job, uintptr_t address, cuw_verdict_of_job &mine) {
    unsigned found = job.word;
    uintptr_t end = 0;
    for (unsigned i = 0; i < 4; i++) {
        unsigned char *byte = (unsigned char *)address + i, right = job.word >> 8 * i;
        if (address + i - job.start >= job.bytes)
            continue;
        if (job.action == CUW_JOB_VERIFY && *byte != right) {
            found ^= (unsigned)(*byte ^ right) << 8 * i;
            end = address + i + 1;
        }
        if (job.action == CUW_JOB_FILL || end)
            *byte = right;
    }
    if (!end)
        return;
    mine.first =
        max(mine.first, ~((unsigned long long)(address / 4 - job.start / 4) << 32 | found));
    mine.end = max(mine.end, (unsigned long long)(end - job.start));
}

template <class Jobs>
__global__ void __launch_bounds__(THREADS)
    patrol(Jobs jobs, unsigned count, cuw_patrol_flags *flags, cuw_verdict_of_job *verdicts) {
    __shared__ cuw_job job;
    __shared__ cuw_verdict_of_job ours;
    if (!threadIdx.x) {
        if (!blockIdx.x && !blockIdx.y)
            flags->started = 1;
        job = blockIdx.y < count ? jobs[blockIdx.y] : cuw_job{};
        ours = {};
    }
    __syncthreads();
    const cuw_job my_job = job;
    const uintptr_t end = job.start + job.bytes, word = job.word;
    cuw_verdict_of_job mine = {};
    for (uintptr_t at = job.start / 16 * 16 + (blockIdx.x * THREADS + threadIdx.x) * 16ULL;
         at < end; at += gridDim.x * THREADS * 16ULL) {
        bool settled = at >= my_job.start && at + 16 <= end;
        if (settled && my_job.action == CUW_JOB_FILL) {
            *(uint4 *)at = make_uint4(word, word, word, word);
        } else if (settled) {
            const uint4 seen = *(const uint4 *)at;
            settled = seen.x == word && seen.y == word && seen.z == word && seen.w == word;
        }
        for (unsigned i = 0; !settled && i < 16; i += 4)
            visit_word(my_job, at + i, mine);
    }
    if (mine.end) {
        atomicMax(&ours.first, mine.first);
        atomicMax(&ours.end, mine.end);
    }
    __syncthreads();
    if (!threadIdx.x && ours.end) {
        atomicMax(&verdicts[blockIdx.y].first, ours.first);
        atomicMax(&verdicts[blockIdx.y].end, ours.end);
        flags->damaged = 1;
    }
}

} // namespace

cudaError_t cuw_load_patrols(cudaFunction_t forms[CUW_PATROL_FORMS]) {
    const void *kernels[] = {(const void *)patrol<Carried<CUW_FEW_JOBS>>,
                             (const void *)patrol<Carried<CUW_TICKET_JOBS>>,
                             (const void *)patrol<const cuw_job *>};
    cudaError_t error = cudaSuccess;
    cudaFuncAttributes loaded;
    for (int i = 0; i < CUW_PATROL_FORMS && !error; i++) {
        error = cudaFuncGetAttributes(&loaded, kernels[i]);
        error = error ? error : cudaGetFuncBySymbol(&forms[i], kernels[i]);
    }
    return error;
}
