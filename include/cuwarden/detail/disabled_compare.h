/* Comparison under -DCUW_DISABLE. It gives the same results, by copying both arrays to the host.
 * Include <cuwarden/cuwarden.h> rather than this file. */
#ifndef CUWARDEN_DISABLED_COMPARE_H
#define CUWARDEN_DISABLED_COMPARE_H

#include "measure.h"

typedef struct cuw_pair_ {
    const void *arrays[2];
    size_t count;
    const cuw_compare_options *options;
    unsigned char *stages[2];
} cuw_pair_;

static inline cudaError_t cuw_fetch_(const cuw_pair_ *pair, uint64_t index, size_t elements) {
    cudaError_t error = cudaSuccess;
    for (int i = 0; i < 2 && error == cudaSuccess; i++)
        error = cudaMemcpy(pair->stages[i],
                           (const char *)pair->arrays[i] +
                               cuw_offset_(pair->options, i, pair->count, index),
                           elements * cuw_type_bytes_(pair->options->type), cudaMemcpyDefault);
    return error;
}

static inline void cuw_fetch_values_(const cuw_pair_ *pair, cuw_difference *difference) {
    if (cuw_fetch_(pair, difference->index, 1) != cudaSuccess)
        return;
    difference->a = cuw_value_(pair->options->type, pair->stages[0]);
    difference->b = cuw_value_(pair->options->type, pair->stages[1]);
}

CUW_API cuw_status cuw_compare_values_at(const void *a, const void *b, size_t count,
                                         const cuw_compare_options *options,
                                         cuw_compare_result *result, const cuw_site *site) {
    const size_t bytes = cuw_type_bytes_(options->type), step = count < 262144 ? count : 262144;
    const uint64_t total = count * (options->rows ? options->rows : 1);
    unsigned char *stages = (unsigned char *)malloc(2 * step * bytes + 1);
    if (!stages)
        return cuw_failed_(CUW_ERROR_OUT_OF_MEMORY);
    const cuw_pair_ pair = {{a, b}, count, options, {stages, stages + step * bytes}};
    cuw_statistics_ statistics = {0, 0, 0, 0, 0, 0, 0};
    cudaError_t error = cudaStreamSynchronize(options->stream);
    for (uint64_t at = 0, part; error == cudaSuccess && at < total; at += part) {
        part = count - at % count < step ? count - at % count : step;
        error = cuw_fetch_(&pair, at, part);
        for (size_t i = 0; error == cudaSuccess && i < part; i++)
            cuw_statistics_add_(&statistics, options->type, options, pair.stages[0] + i * bytes,
                                pair.stages[1] + i * bytes, at + i);
    }
    if (result)
        cuw_statistics_publish_(&statistics, result);
    if (result && statistics.mismatches) {
        cuw_fetch_values_(&pair, &result->first);
        cuw_fetch_values_(&pair, &result->worst);
    }
    free(stages);
    return error == cudaSuccess && statistics.mismatches && (options->flags & CUW_EXPECT)
               ? cuw_failed_(CUW_ERROR_MISMATCH)
               : cuw_from_(error);
}

static inline cuw_status cuw_first_mismatch_(const void *a, const void *b, size_t count,
                                             const cuw_compare_options *options, size_t *index) {
    cuw_compare_result result = CUW_COMPARE_RESULT_INIT;
    const cuw_status status = cuw_compare_values_at(a, b, count, options, &result, NULL);
    if (index)
        *index = result.mismatches || status != CUW_OK
                     ? result.first.index
                     : count * (options->rows ? options->rows : 1);
    return status;
}

CUW_API cuw_status cuw_compare_at(const void *a, const void *b, size_t bytes, unsigned flags,
                                  size_t *first_difference, const cuw_site *site) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_UINT8);
    options.flags = flags;
    return cuw_first_mismatch_(a, b, bytes, &options, first_difference);
}

CUW_API cuw_status cuw_find_nonfinite_at(const void *values, size_t count,
                                         const cuw_compare_options *options, size_t *index,
                                         const cuw_site *site) {
    cuw_compare_options alone = *options;
    alone.flags |= CUW_NONFINITE_;
    alone.pitch[1] = alone.pitch[0];
    return cuw_first_mismatch_(values, values, count, &alone, index);
}

#endif
