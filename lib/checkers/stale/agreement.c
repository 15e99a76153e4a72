/* Compares the two sides of a pair where the host has overwritten its stale side. The host may only
 * be catching up with the device, through a staging buffer or by computing the same values. So
 * bytes that equal the device's do not count as changed. */
#include "base/heap.h"
#include "base/locks.h"
#include "checkers/stale/stale.h"
#include "device/guard.h"

/* Clears `is_in_doubt` in one part, and returns the part's device side. The width is 0 if no part
 * is in doubt. */
static cuw_region take_doubtful(uint32_t *context) {
    CUW_ASSERT_LOCKED(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair)
        CUW_EACH_PIECE (piece, pair, pair->device, 0, SIZE_MAX)
            if (piece.part->is_in_doubt) {
                piece.part->is_in_doubt = false;
                *context = pair->block.context;
                return cuw_region_linear(pair->device + piece.from, piece.to - piece.from);
            }
    return (cuw_region){0};
}

static void accept_equal(const cuw_region *device, const char *values) {
    CUW_EACH_PAIR (pair)
        CUW_EACH_PIECE (piece, pair, pair->device, device->start, device->width) {
            const char *host = (const char *)pair->host;
            piece.part->is_unrelated |= !values;
            for (size_t at = piece.from; values && piece.part->is_open && at < piece.to; at++)
                if (host[at] == values[pair->device + at - device->start])
                    pair->snapshot[at] = host[at];
        }
}

void cuw_stale_find_agreement(void) {
    while (cuw_pairs_any()) {
        uint32_t context = 0;
        cuw_lock(CUW_LOCK_WATCH);
        cuw_region device = take_doubtful(&context);
        cuw_unlock(CUW_LOCK_WATCH);
        if (!device.width)
            return;
        char *values = cuw_heap_alloc(device.width);
        bool is_read = values && !cuw_device->guard->copy_now(context, values, (void *)device.start,
                                                              device.width);
        cuw_lock(CUW_LOCK_WATCH);
        accept_equal(&device, is_read ? values : NULL);
        cuw_unlock(CUW_LOCK_WATCH);
        cuw_heap_free(values);
    }
}
