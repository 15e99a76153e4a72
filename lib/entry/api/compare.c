/* The API's comparisons. */
#include "ops/compare/compare.h"
#include "entry/api/entry.h"
#include "ops/compare/golden.h"
#include <string.h>

static bool options_are_valid(cuw_call *call, const cuw_compare_options *options,
                              unsigned more_flags) {
    if (!cuw_api_sized(call, (const size_t *)options, sizeof *options, "cuw_compare_options") ||
        !cuw_api_has_no_unknown_members(call, &options->size, sizeof *options,
                                        "cuw_compare_options"))
        return false;
    if (options->type > CUW_COMPLEX_DOUBLE)
        return cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT, "%d is not a valid cuw_type",
                               (int)options->type);
    if (!(options->absolute >= 0 && options->relative >= 0))
        return cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT, "a tolerance is negative or NaN");
    return cuw_api_flags(call, options->flags,
                         more_flags | CUW_EXPECT | CUW_NAN_MATCHES | CUW_SIGNED_ZERO |
                             CUW_ONE_BASED);
}

static cuw_comparison describe(const void *a, const void *b, size_t count,
                               const cuw_compare_options *options, const cuw_site *site) {
    cuw_comparison comparison = {.count = count, .options = *options};
    comparison.options.stream = cuw_api_stream(options->stream, site);
    size_t width = cuw_bytes(count, cuw_type_bytes_(options->type)),
           rows = cuw_max(options->rows, 1);
    for (int i = 0; i < 2; i++) {
        cuw_side side = !(options->flags & CUW_HOST_AND_DEVICE) ? CUW_SIDE_ANY
                        : i                                     ? CUW_SIDE_DEVICE
                                                                : CUW_SIDE_HOST;
        size_t pitch = options->pitch[i] && rows > 1 ? options->pitch[i] : width;
        comparison.operands[i] = cuw_api_operand(
            cuw_region_2d((uintptr_t)(i ? b : a), pitch, width, rows), side, site, i);
    }
    return comparison;
}

/* Returns the index of the first mismatch, the number of elements if there is none, or 0 on
 * failure. */
static size_t compare(cuw_call *call, const void *a, const void *b, size_t count,
                      const cuw_compare_options *options, cuw_compare_result *result,
                      const cuw_site *site) {
    cuw_comparison comparison = describe(a, b, count, options, site);
    if (!cuw_check_compare(call, &comparison, result))
        return 0;
    return result->mismatches ? result->first.index : count * cuw_max(options->rows, 1);
}

static bool result_is_given_or_optional(cuw_call *call, const void *result, unsigned flags) {
    return flags & CUW_EXPECT || cuw_api_not_null(call, result, "the result");
}

cuw_status cuw_compare_at(const void *a, const void *b, size_t bytes, unsigned flags,
                          size_t *first_difference, const cuw_site *site) {
    cuw_call call;
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_UINT8);
    options.flags = flags;
    size_t first = 0;
    if (cuw_api_begin(&call, "comparison", site) &&
        cuw_api_flags(&call, flags, CUW_EXPECT | CUW_HOST_AND_DEVICE) &&
        result_is_given_or_optional(&call, first_difference, flags))
        first = compare(&call, a, b, bytes, &options, &(cuw_compare_result){0}, site);
    if (first_difference)
        *first_difference = first;
    return cuw_api_end(&call);
}

cuw_status cuw_compare_values_at(const void *a, const void *b, size_t count,
                                 const cuw_compare_options *options, cuw_compare_result *result,
                                 const cuw_site *site) {
    cuw_call call;
    cuw_compare_result unwanted = CUW_COMPARE_RESULT_INIT, *into = result ? result : &unwanted;
    if (cuw_api_begin(&call, "comparison", site) &&
        options_are_valid(&call, options, CUW_HOST_AND_DEVICE) &&
        result_is_given_or_optional(&call, result, options->flags) &&
        cuw_api_sized(&call, &into->size, sizeof *into, "cuw_compare_result")) {
        cuw_statistics_publish_(&(cuw_statistics_){0}, into);
        compare(&call, a, b, count, options, into, site);
    }
    return cuw_api_end(&call);
}

cuw_status cuw_find_nonfinite_at(const void *values, size_t count,
                                 const cuw_compare_options *options, size_t *index,
                                 const cuw_site *site) {
    cuw_call call;
    size_t first = 0;
    if (cuw_api_begin(&call, "cuw_find_nonfinite", site) && options_are_valid(&call, options, 0) &&
        result_is_given_or_optional(&call, index, options->flags) &&
        (options->type >= CUW_FLOAT ||
         cuw_call_reject(&call, CUW_KIND_BAD_ARGUMENT, "integers are always finite"))) {
        cuw_compare_options alone = *options;
        alone.flags |= CUW_NONFINITE_;
        alone.pitch[1] = alone.pitch[0];
        first = compare(&call, values, values, count, &alone, &(cuw_compare_result){0}, site);
    }
    if (index)
        *index = first;
    return cuw_api_end(&call);
}

static bool names_series(cuw_call *call, const char *name) {
    return cuw_api_not_null(call, name, "the name") &&
           ((*name && !strchr(name, '/') && strlen(name) <= CUW_MAX_SERIES_NAME) ||
            cuw_call_reject(
                call, CUW_KIND_BAD_ARGUMENT,
                "\"%.300s\" cannot be used in a file name: it needs 1 to %d bytes, and no /", name,
                CUW_MAX_SERIES_NAME));
}

cuw_status cuw_expect_golden_at(const char *name, const void *values, size_t count,
                                const cuw_compare_options *options, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_expect_golden", site) && names_series(&call, name) &&
        options_are_valid(&call, options, 0)) {
        cuw_comparison comparison = describe(values, NULL, count, options, site);
        comparison.operands[1] = comparison.operands[0];
        comparison.options.pitch[1] = options->pitch[0];
        comparison.options.pitch[0] = 0;
        comparison.options.flags |= CUW_EXPECT;
        cuw_check_golden(&call, name, &comparison);
    }
    return cuw_api_end(&call);
}
