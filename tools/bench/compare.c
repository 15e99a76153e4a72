/* Comparison of 1 GiB of random floats, beside plain CUDA in the same run. */
#include "timing.h"
#include <cuda_runtime_api.h>
#include <cuwarden/cuwarden.h>
#include <string.h>

#define BYTES ((size_t)1 << 30)
#define COUNT (BYTES / sizeof(float))

static void copy_and_memcmp(const void *device, const void *host) {
    void *copy = malloc(BYTES);
    MUST(!copy || cudaMemcpy(copy, device, BYTES, cudaMemcpyDeviceToHost) ||
         memcmp(copy, host, BYTES) != 0);
    free(copy);
}

/* `nearby` differs from `host` in the last bit of every element. */
static void row(const char *name, const float *host, const float *same, const float *nearby,
                const char *baseline_name, double baseline) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_FLOAT);
    options.flags = CUW_EXPECT;
    options.relative = 1e-6;
    double bytes, equal, near;
    TIME(bytes, 1, MUST(cuw_expect_equal(same, host, BYTES)));
    TIME(equal, 1, MUST(cuw_compare_values(same, host, COUNT, &options, NULL)));
    TIME(near, 1, MUST(cuw_compare_values(nearby, host, COUNT, &options, NULL)));
    printf("| %s | %.0f | %.2f times %s (%.1f) | %.2f | %.2f |\n", name, BYTES / bytes / 1e9,
           baseline / bytes, baseline_name, BYTES / baseline / 1e9, equal / bytes, near / bytes);
}

static void upload_random(float *device, float *stage, uint32_t last_bit) {
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint32_t bits = (0x3c000000 + (uint32_t)(state >> 37)) ^ last_bit;
        memcpy(&stage[i], &bits, sizeof bits);
    }
    MUST(cuw_copy(device, stage, COUNT, CUW_HOST_TO_DEVICE));
}

static size_t resident_bytes(void) {
    char line[128] = "";
    FILE *statm = fopen("/proc/self/statm", "r");
    MUST(!statm || !fgets(line, sizeof line, statm) || fclose(statm));
    return strtoul(strchr(line, ' '), NULL, 10) * 4096;
}

int main(void) {
    float *device, *twin, *nearby, *pinned, *pageable = malloc(BYTES);
    struct cudaDeviceProp card;
    MUST(!pageable || cudaGetDeviceProperties(&card, 0));
    MUST(cuw_new(&device, COUNT) || cuw_new(&twin, COUNT) || cuw_new(&nearby, COUNT) ||
         cuw_new_host(&pinned, COUNT));
    upload_random(nearby, pinned, 1);
    upload_random(device, pinned, 0);
    memcpy(pageable, pinned, BYTES);

    double upload, naive, across, download, small;
    TIME(upload, 1, MUST(cudaMemcpy(twin, pinned, BYTES, cudaMemcpyHostToDevice)));
    TIME(naive, 1, copy_and_memcmp(device, pageable));
    TIME(
        across, 1,
        MUST(cudaMemcpy(twin, device, BYTES, cudaMemcpyDeviceToDevice) || cudaDeviceSynchronize()));
    size_t free_before, free_after, total, resident = resident_bytes();
    MUST(cudaMemGetInfo(&free_before, &total));
    printf("Comparison on %s\n\n| Device with | GB/s as bytes | Against the baseline (GB/s) | Time "
           "with a tolerance: all equal | all differ |\n|---|---|---|---|---|\n",
           card.name);
    row("pinned", pinned, device, nearby, "a pinned upload", upload);
    row("pageable", pageable, device, nearby, "copy and memcmp", naive);
    row("device", twin, device, nearby, "a device copy", across);
    TIME(download, 1000, MUST(cudaMemcpy(pageable, device, 4096, cudaMemcpyDeviceToHost)));
    TIME(small, 1000, MUST(cuw_expect_equal(pageable, device, 4096)));
    MUST(cudaMemGetInfo(&free_after, &total));
    printf("\n4 KiB: %.1f us, %.2f times a plain download. Extra memory: %zu MiB host, %td MiB "
           "device.\n",
           small * 1e6, small / download, (resident_bytes() - resident) >> 20,
           (ptrdiff_t)(free_before - free_after) >> 20);
    free(pageable);
    return cuw_free(device) || cuw_free(twin) || cuw_free(nearby) || cuw_free_host(pinned);
}
