/* The simulator's comparisons. */
#include "device/compare.h"
#include "base/locks.h"
#include "device/sim/memory/transfer.h"

static cuw_result peek(uint32_t context, uintptr_t address, void *into, size_t bytes) {
    (void)context;
    cuw_lock(CUW_LOCK_SIMULATOR);
    cuw_sim_read(address, into, bytes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    return CUW_RESULT_OK;
}

static cuw_result stage_of(uint32_t context, int lane, void **stage) {
    static unsigned char stages[CUW_SCAN_LANES][2 * CUW_STAGE_BYTES];
    (void)context;
    *stage = stages[lane];
    return CUW_RESULT_OK;
}

static cuw_result prepare_uploads(uint32_t context) {
    (void)context;
    return CUW_RESULT_OK;
}

static cuw_result upload(uint32_t context, int lane, uintptr_t *at, size_t bytes) {
    static unsigned char uploaded[CUW_UPLOAD_LANES][CUW_UPLOAD_BYTES];
    cuw_result result = peek(context, *at, uploaded[lane], bytes);
    *at = (uintptr_t)uploaded[lane];
    return result;
}

static cuw_result scan(uint32_t context, int lane, const cuw_scan *whole,
                       cuw_statistics_ *statistics) {
    static unsigned char parts[CUW_SCAN_LANES][2][32 * CUW_KIB];
    size_t bytes = cuw_type_bytes_(whole->options.type);
    cuw_scan part = {{(uintptr_t)parts[lane][0], (uintptr_t)parts[lane][1]},
                     .rows = 1,
                     .options = whole->options};
    for (size_t done = 0; done < whole->count * whole->rows; done += part.count) {
        size_t row = done / whole->count, column = done % whole->count;
        part.first = whole->first + done;
        part.count = cuw_min(whole->count - column, sizeof **parts / bytes);
        for (int i = 0; i < 2; i++)
            peek(context, whole->at[i] + row * whole->pitch[i] + column * bytes, parts[lane][i],
                 part.count * bytes);
        cuw_scan_on_host(&part, statistics);
    }
    return cuw_sim_backend.context_alive(context) ? CUW_RESULT_OK : CUW_RESULT_INVALID_VALUE;
}

const cuw_compare_table cuw_sim_compare = {peek, stage_of, prepare_uploads, upload, scan};
