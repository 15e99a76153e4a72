/* Measures the comparison of 1 GiB of random floats, against plain CUDA in the same run. */
#include "timing.h"
#include <cuda_runtime_api.h>
#include <cuwarden/cuwarden.h>
#include <string.h>

#define BYTES ((size_t)1 << 30)
#define COUNT (BYTES / sizeof(float))

/* `nearby` differs from `device` in the last bit of every element. */
static float *device, *twin, *nearby, *pinned, *foreign, *pageable;

static void upload_pinned(void) {
    MUST(cudaMemcpy(twin, pinned, BYTES, cudaMemcpyHostToDevice));
}

static void copy_and_memcmp(void) {
    void *copy = malloc(BYTES);
    MUST(!copy || cudaMemcpy(copy, device, BYTES, cudaMemcpyDeviceToHost) ||
         memcmp(copy, (const void *)pageable, BYTES) != 0);
    free(copy);
}

static void copy_on_device(void) {
    MUST(cudaMemcpy(twin, device, BYTES, cudaMemcpyDeviceToDevice) || cudaDeviceSynchronize());
}

/* The four measurements are interleaved, because the bandwidth of the bus drifts over time. */
static void row(const char *name, const float *other, const char *baseline_name,
                void (*run_baseline)(void)) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_FLOAT);
    options.flags = CUW_EXPECT;
    options.relative = 1e-6;
    double times[4][1 + SAMPLES];
    for (int i = 0; i <= SAMPLES; i++) {
        SAMPLE(times[0][i], 1, run_baseline());
        SAMPLE(times[1][i], 1, MUST(cuw_expect_equal(device, other, BYTES)));
        SAMPLE(times[2][i], 1, MUST(cuw_compare_values(device, other, COUNT, &options, NULL)));
        SAMPLE(times[3][i], 1, MUST(cuw_compare_values(nearby, other, COUNT, &options, NULL)));
    }
    double baseline = median(times[0]), bytes = median(times[1]);
    printf("| %s | %.0f | %.2f times %s (%.1f) | %.2f | %.2f |\n", name, BYTES / bytes / 1e9,
           baseline / bytes, baseline_name, BYTES / baseline / 1e9, median(times[2]) / bytes,
           median(times[3]) / bytes);
}

static void upload_random(float *to, uint32_t last_bit) {
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint32_t bits = (0x3c000000 + (uint32_t)(state >> 37)) ^ last_bit;
        memcpy(&pinned[i], &bits, sizeof bits);
    }
    MUST(cuw_copy(to, pinned, COUNT, CUW_HOST_TO_DEVICE));
}

static size_t resident_bytes(void) {
    char line[128] = "";
    FILE *statm = fopen("/proc/self/statm", "r");
    MUST(!statm || !fgets(line, sizeof line, statm) || fclose(statm));
    return strtoul(strchr(line, ' '), NULL, 10) * 4096;
}

int main(void) {
    struct cudaDeviceProp card;
    pageable = malloc(BYTES);
    MUST(!pageable || cudaGetDeviceProperties(&card, 0));
    MUST(cuw_new(&device, COUNT) || cuw_new(&twin, COUNT) || cuw_new(&nearby, COUNT) ||
         cuw_new_host(&pinned, COUNT));
    upload_random(nearby, 1);
    upload_random(device, 0);
    memcpy(pageable, pinned, BYTES);
    MUST(cudaMallocHost((void **)&foreign, BYTES));
    memcpy(foreign, pinned, BYTES);

    double download, small;
    size_t free_before, free_after, total, resident = resident_bytes();
    MUST(cudaMemGetInfo(&free_before, &total));
    printf("Comparison on %s\n\n| Device with | GB/s as bytes | Against the baseline (GB/s) | Time "
           "with a tolerance: all equal | all differ |\n|---|---|---|---|---|\n",
           card.name);
    row("pinned", pinned, "a pinned upload", upload_pinned);
    row("pinned by plain CUDA", foreign, "a pinned upload", upload_pinned);
    row("pageable", pageable, "copy and memcmp", copy_and_memcmp);
    row("device", twin, "a device copy", copy_on_device);
    TIME(download, 1000, MUST(cudaMemcpy(pageable, device, 4096, cudaMemcpyDeviceToHost)));
    TIME(small, 1000, MUST(cuw_expect_equal(pageable, device, 4096)));
    MUST(cudaMemGetInfo(&free_after, &total));
    printf("\n4 KiB: %.1f us, %.2f times a plain download. Extra memory: %zu MiB host, %td MiB "
           "device.\n",
           small * 1e6, small / download, (resident_bytes() - resident) >> 20,
           (ptrdiff_t)(free_before - free_after) >> 20);
    free(pageable);
    MUST(cudaFreeHost(foreign));
    return cuw_free(device) || cuw_free(twin) || cuw_free(nearby) || cuw_free_host(pinned);
}
