/* Propagates undefined and non-finite values from a library call's inputs to its outputs. */
#include "ops/library/library_shadow.h"
#include "checkers/uninit/values.h"
#include "device/jobs.h"
#include "device/sim/direct.h"
#include "ptx/execute/lanes/scalars.h"
#include "ptx/execute/memory/shadow.h"

/* Pinned and managed memory have no shadow. Their host address equals their device address. */
static bool has_shadow(const cuw_library_operand *operand, uintptr_t host) {
    return cuw_sim_has_shadow() && host && host != operand->region.start;
}

static cuw_region on_host(const cuw_library_operand *operand, uintptr_t host) {
    cuw_region region = operand->region;
    region.start = host;
    return cuw_region_solid(&region) ? cuw_region_linear(host, cuw_region_span(&region)) : region;
}

static void inherit_from_row(const cuw_library_job *job, const cuw_library_operand *operand,
                             uintptr_t row, size_t bytes, cuw_library_origins *found) {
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

cuw_library_origins cuw_library_read_input_origins(const cuw_library_job *job,
                                                   const uintptr_t *hosts) {
    cuw_library_origins found = {0};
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

static double load_real(uintptr_t address, unsigned bytes) {
    return bytes == sizeof(double) ? *(const double *)address : *(const float *)address;
}

static void pass_on(uintptr_t host, unsigned bytes, cuw_library_origins from, bool is_partial) {
    bool is_double = bytes == sizeof(double);
    double value = load_real(host, bytes);
    cuw_undefined old = cuw_shadow_load(host, bytes), fresh = {0};
    /* An element that the call has left untouched stays marked as unwritten, not as computed. */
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

static void note_output(const cuw_library_operand *operand, uintptr_t host,
                        cuw_library_origins from) {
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

/* Checks an output that the host can read without a download, and reports it if it is undefined. */
static void check_visible_output(const cuw_library_job *job, const cuw_library_operand *operand,
                                 uint32_t origin) {
    const cuw_region *region = &operand->region;
    bool is_undefined = operand->is_index;
    for (size_t row = 0; operand->float_bytes && row < region->rows * region->layers; row++)
        for (size_t at = 0; at < region->width; at += operand->float_bytes)
            is_undefined |=
                isnan(load_real(cuw_region_row(region, row) + at, operand->float_bytes));
    if (is_undefined)
        cuw_values_report_result(job->stack, job->name, origin & ~CUW_IS_COMPUTED);
}

void cuw_library_mark_outputs(const cuw_library_job *job, const uintptr_t *hosts,
                              cuw_library_origins inherited) {
    for (size_t i = 0; i < job->count; i++) {
        const cuw_library_operand *operand = &job->operands[i];
        if (operand->effect & CUW_OPERAND_IS_WRITTEN && has_shadow(operand, hosts[i]))
            note_output(operand, hosts[i], inherited);
        else if (inherited.undefined && hosts[i] &&
                 (operand->effect == CUW_OPERAND_IS_WRITTEN ||
                  operand->effect == CUW_OPERAND_IS_UPDATED))
            check_visible_output(job, operand, inherited.undefined);
    }
}
