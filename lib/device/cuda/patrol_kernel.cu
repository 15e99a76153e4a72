#include "device/cuda/kernels.h"

namespace {

constexpr unsigned THREADS = 256, MOST_BLOCKS = 4096;
constexpr size_t BYTES_PER_BLOCK = THREADS * sizeof(uint4) * 4;

/* Jobs travel as the kernel's arguments if they fit, since reading host memory takes longer. */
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

template <int N> Carried<N> carry(const cuw_job *jobs, size_t count) {
    Carried<N> carried = {};
    for (size_t i = 0; i < count; i++)
        carried.jobs[i] = jobs[i];
    return carried;
}

template <class Jobs>
cudaError_t launch(Jobs jobs, dim3 grid, unsigned count, cuw_patrol_flags *flags,
                   cuw_verdict_of_job *verdicts, cudaStream_t stream) {
    void *arguments[] = {&jobs, &count, &flags, &verdicts};
    return cudaLaunchKernel((const void *)patrol<Jobs>, grid, THREADS, arguments, 0, stream);
}

} // namespace

cudaError_t cuw_launch_patrol(const cuw_job *jobs, size_t count, cuw_patrol_flags *flags,
                              cuw_verdict_of_job *verdicts, cudaStream_t stream) {
    size_t longest = 1, rows = count ? count : 1;
    for (size_t i = 0; i < count; i++)
        longest = jobs[i].bytes > longest ? jobs[i].bytes : longest;
    size_t wanted = (longest - 1) / BYTES_PER_BLOCK + 1, allowed = (MOST_BLOCKS - 1) / rows + 1;
    dim3 grid(wanted < allowed ? wanted : allowed, rows);
    if (count <= 8)
        return launch(carry<8>(jobs, count), grid, count, flags, verdicts, stream);
    if (count <= CUW_TICKET_JOBS)
        return launch(carry<CUW_TICKET_JOBS>(jobs, count), grid, count, flags, verdicts, stream);
    return launch(jobs, grid, count, flags, verdicts, stream);
}

cudaError_t cuw_load_patrol(void) {
    cudaFuncAttributes unused;
    cudaFuncGetAttributes(&unused, (const void *)patrol<Carried<8>>);
    cudaFuncGetAttributes(&unused, (const void *)patrol<Carried<CUW_TICKET_JOBS>>);
    return cudaFuncGetAttributes(&unused, (const void *)patrol<const cuw_job *>);
}
