/* Maps the handles of CUDA arrays to their blocks. */
#include "ops/array.h"
#include "base/heap.h"
#include "base/locks.h"
#include "ops/memory/adopt.h"
#include "report/summary.h"
#include <stdatomic.h>

typedef struct {
    const void *handle;
    cuw_array array;
    UT_hash_handle hh;
} entry;

static entry *entries; /* under CUW_LOCK_ENTRANCE */

void cuw_arrays_forget(const void *handle) {
    entry *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(entries, &handle, found);
    if (found)
        HASH_DELETE(hh, entries, found);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    cuw_heap_free(found);
}

static uintptr_t adopt(cuw_call *call, uintptr_t address, size_t bytes) {
    static _Atomic uintptr_t next = (uintptr_t)1 << 59;
    cuw_adoption memory = {CUW_ORIGIN_PLAIN, address, bytes, .label = "CUDA array",
                           .is_fresh = address};
    if (!address)
        memory.base = atomic_fetch_add(&next, cuw_round_up(bytes, CUW_GRANULE) + CUW_GRANULE);
    cuw_device->get_device(&memory.device);
    cuw_check_adopt(call, &memory);
    return memory.base;
}

bool cuw_arrays_add(cuw_call *call, const void *handle, cuw_array array) {
    cuw_arrays_forget(handle);
    entry *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return false;
    array.base = adopt(call, array.base, cuw_array_bytes(&array));
    *added = (entry){handle, array};
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_ADD_PTR(entries, handle, added);
    bool is_added = added->hh.tbl;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    if (!is_added) {
        cuw_check_adopted_freed(call, array.base, 1);
        cuw_heap_free(added);
    }
    return is_added;
}

bool cuw_arrays_find(const void *handle, cuw_array *found) {
    entry *known;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(entries, &handle, known);
    *found = known ? known->array : (cuw_array){0};
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return known;
}

cuw_operand cuw_arrays_operand(cuw_call *call, const void *handle, const size_t at[3],
                               const size_t size[3]) {
    static const char *const units[] = {"bytes of a row", "rows", "layers"};
    cuw_array array;
    bool is_known = cuw_arrays_find(handle, &array);
    size_t has[] = {array.width * array.element_bytes, cuw_max(array.height, 1),
                    cuw_max(array.depth, 1)};
    cuw_operand end = cuw_operand_of(
        cuw_region_3d(is_known ? array.base + (at[2] * has[1] + at[1]) * has[0] + at[0] : 0, has[0],
                      has[1], size[0], size[1], size[2]),
        CUW_SIDE_DEVICE);
    end.opaque = !is_known;
    if (!is_known)
        cuw_count_unchecked("copies of CUDA arrays whose creation was not seen");
    for (int i = 0; is_known && !cuw_region_empty(&end.region) && !call->result && i < 3; i++)
        if (cuw_add(at[i], size[i]) > has[i])
            cuw_call_reject(call, CUW_KIND_OUT_OF_BOUNDS,
                            "copy takes %zu %s from offset %zu of a CUDA array that has %zu",
                            size[i], units[i], at[i], has[i]);
    return end;
}
