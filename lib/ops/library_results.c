/* A host library knows nothing of the shadow, and we do not know which inputs each of its outputs
 * depends on. But unwritten memory holds a NaN, which arithmetic passes on. So after the call an
 * output is undefined if it is a NaN and some input was undefined. The marks of NaNs and infinities
 * that kernels have made are passed on in the same way. */
#include "ops/library_results.h"
#include "base/heap.h"
#include "checkers/race/race.h"
#include "checkers/race/watch.h"
#include "checkers/uninit/values.h"
#include "core/late.h"
#include "device/jobs.h"
#include "device/sim/direct.h"
#include "device/sim/storage.h"
#include "ptx/execute/scalars.h"
#include "ptx/execute/shadow.h"
#include "registry/blocks.h"
#include <unistd.h>

/* The origins that outputs inherit, or zeroes. */
typedef struct {
    uint32_t undefined, not_finite;
} heritage;

/* Pinned and managed memory lie at their own addresses, and have no shadow. */
static bool has_shadow(const cuw_library_operand *operand, uintptr_t host) {
    return cuw_sim_has_shadow() && host && host != operand->region.start;
}

static cuw_region on_host(const cuw_library_operand *operand, uintptr_t host) {
    cuw_region region = operand->region;
    region.start = host;
    return cuw_region_solid(&region) ? cuw_region_linear(host, cuw_region_span(&region)) : region;
}

static void inherit_from_row(const cuw_library_job *job, const cuw_library_operand *operand,
                             uintptr_t row, size_t bytes, heritage *found) {
    enum { PIECE = 4096 };
    for (size_t at = 0; at < bytes && !found->undefined; at += operand->float_bytes) {
        if (at % PIECE == 0 && !cuw_shadow_may_be_undefined(row + at, cuw_min(PIECE, bytes - at))) {
            at += PIECE - operand->float_bytes;
            continue;
        }
        cuw_undefined value = cuw_shadow_load(row + at, operand->float_bytes);
        if (cuw_is_not_finite(value))
            found->not_finite = found->not_finite ? found->not_finite : value.origin;
        else if (value.bits)
            found->undefined =
                CUW_IS_COMPUTED |
                (value.origin ? value.origin
                              : cuw_values_name_read(job->stack, operand->region.start));
    }
}

static heritage find_heritage(const cuw_library_job *job, const uintptr_t *hosts) {
    heritage found = {0};
    for (size_t i = 0; i < job->count; i++) {
        const cuw_library_operand *operand = &job->operands[i];
        cuw_region region = on_host(operand, hosts[i]);
        bool is_input =
            operand->effect & CUW_OPERAND_IS_READ || operand->effect == CUW_OPERAND_MAY_BE_UPDATED;
        if (!is_input || !operand->float_bytes || !has_shadow(operand, hosts[i]) ||
            hosts[i] % operand->float_bytes)
            continue;
        for (size_t row = 0; row < region.rows * region.layers; row++)
            inherit_from_row(job, operand, cuw_region_row(&region, row), region.width, &found);
    }
    return found;
}

static void pass_on(uintptr_t host, unsigned bytes, heritage from, bool is_partial) {
    bool is_double = bytes == sizeof(double);
    double value = is_double ? *(const double *)host : *(const float *)host;
    cuw_undefined old = cuw_shadow_load(host, bytes), fresh = {0};
    /* The fill in a part that the call has left alone is still only unwritten. */
    if (is_partial && old.bits && !old.origin && *(const uint32_t *)host == CUW_WORD_UNWRITTEN)
        return;
    if (from.undefined && isnan(value))
        fresh = (cuw_undefined){UINT64_MAX >> (64 - 8 * bytes), from.undefined};
    else if (from.not_finite && !isfinite(value))
        fresh =
            (cuw_undefined){is_double ? CUW_DOUBLE_EXPONENT : CUW_FLOAT_EXPONENT, from.not_finite};
    if (old.bits || fresh.bits)
        cuw_shadow_store(host, bytes, fresh);
}

static void note_output(const cuw_library_operand *operand, uintptr_t host, heritage from) {
    cuw_region region = on_host(operand, host);
    unsigned bytes = operand->float_bytes;
    bool is_scratch = (operand->effect & CUW_OPERAND_IS_SCRATCH) == CUW_OPERAND_IS_SCRATCH;
    for (size_t index = 0; index < region.rows * region.layers; index++) {
        uintptr_t row = cuw_region_row(&region, index);
        if (is_scratch && !operand->has_gaps && cuw_sim_follows_undefined()) {
            cuw_sim_fill_unwritten(row - host + operand->region.start, region.width);
        } else if ((from.undefined || from.not_finite) && bytes && host % bytes == 0) {
            if (operand->effect == CUW_OPERAND_IS_WRITTEN)
                cuw_shadow_set(row, region.width, false);
            for (uintptr_t at = row; at < row + region.width; at += bytes)
                pass_on(at, bytes, from,
                        (operand->effect & CUW_OPERAND_MAY_BE_UPDATED) ==
                            CUW_OPERAND_MAY_BE_UPDATED);
        } else {
            cuw_shadow_set(row, region.width, false);
        }
    }
}

/* The host sees this output without a download. */
static void check_visible_output(const cuw_library_job *job, const cuw_library_operand *operand,
                                 uint32_t origin) {
    const cuw_region *region = &operand->region;
    bool is_undefined = operand->is_index;
    for (size_t row = 0; operand->float_bytes && row < region->rows * region->layers; row++)
        for (size_t at = 0; at < region->width; at += operand->float_bytes) {
            const void *value = (const void *)(cuw_region_row(region, row) + at);
            is_undefined |= operand->float_bytes == sizeof(double) ? isnan(*(const double *)value)
                                                                   : isnan(*(const float *)value);
        }
    if (is_undefined)
        cuw_values_report_result(job->stack, job->name, origin & ~CUW_IS_COMPUTED);
}

/* The call has ended, but the host does not know that until it waits. */
static void watch_operand(const cuw_library_job *job, const cuw_library_operand *operand) {
    cuw_block block;
    if (!job->epoch.tick || operand->has_gaps || !cuw_race_is_enabled() ||
        !cuw_blocks_holding(operand->region.start, &block))
        return;
    if (block.space == CUW_SPACE_MANAGED)
        block.extent = cuw_round_up(block.extent, (size_t)getpagesize());
    cuw_watch_begin(&block,
                    &(cuw_access){operand->effect & CUW_OPERAND_IS_WRITTEN ? CUW_WRITES : CUW_READS,
                                  .what = job->name, .stack = job->stack, .stream = job->stream,
                                  .epoch = job->epoch, .region = operand->region});
}

static void note_operands(const cuw_library_job *job, const uintptr_t *hosts, heritage from) {
    for (size_t i = 0; i < job->count; i++) {
        const cuw_library_operand *operand = &job->operands[i];
        if (operand->effect & CUW_OPERAND_IS_WRITTEN && has_shadow(operand, hosts[i]))
            note_output(operand, hosts[i], from);
        else if (from.undefined && hosts[i] &&
                 (operand->effect == CUW_OPERAND_IS_WRITTEN ||
                  operand->effect == CUW_OPERAND_IS_UPDATED))
            check_visible_output(job, operand, from.undefined);
    }
    for (size_t i = 0; i < job->count; i++)
        if (hosts[i] && hosts[i] == job->operands[i].region.start && !job->operands[i].is_on_host)
            watch_operand(job, &job->operands[i]);
}

static bool can_reach_operands(const cuw_library_job *job) {
    for (const cuw_library_operand *at = job->operands; at < job->operands + job->count; at++)
        if (!at->is_on_host && !cuw_region_empty(&at->region) &&
            cuw_sim_barrier_at(at->region.start, job->device, &(int){0}) != CUW_SIM_IS_USABLE)
            return false;
    return true;
}

/* OpenBLAS's threads must not meet a protected page. */
static bool open_operands(const cuw_library_job *job, uintptr_t *hosts) {
    for (size_t i = 0; i < job->count; i++) {
        const cuw_region *region = &job->operands[i].region;
        cuw_window window = {0};
        if (cuw_region_empty(region))
            continue;
        if (!job->operands[i].is_on_host &&
            !cuw_sim_open(region->start, cuw_region_span(region), &window))
            return false;
        hosts[i] = region->start + window.to_host;
        if (!window.to_host)
            cuw_watch_end(region->start, cuw_region_span(region));
    }
    return true;
}

static void report_failure(const cuw_library_job *job, cuw_kind kind, const char *words) {
    cuw_late_report *late = cuw_late_create();
    if (!late)
        return;
    late->report = (cuw_report){CUW_CAUSE_PLAIN, kind, .name = job->name, .detail = words,
                                .stack = job->stack};
    cuw_late_add(late);
}

void cuw_library_job_run(const cuw_library_job *job) {
    uintptr_t *hosts = cuw_heap_alloc((job->count + 1) * sizeof *hosts);
    cuw_sim_hold_memory(1);
    if (!hosts) {
        report_failure(job, CUW_KIND_OUT_OF_MEMORY,
                       "the host has no memory to compute a library call");
    } else if (!open_operands(job, hosts)) {
        report_failure(job, CUW_KIND_USE_AFTER_FREE,
                       "an operand of this library call is freed before the call has run");
    } else if (!can_reach_operands(job)) {
        report_failure(job, CUW_KIND_KERNEL_FAULT,
                       "an operand of this library call lies in memory that the current device has "
                       "no access to; is it another device's?");
    } else {
        heritage from = find_heritage(job, hosts);
        const char *failure = job->compute(job->arguments, hosts);
        if (failure)
            report_failure(job, job->kind_of_failure, failure);
        note_operands(job, hosts, from);
    }
    cuw_sim_hold_memory(-1);
    cuw_heap_free(hosts);
}
