#include "checkers/uninit/uninit.h"
#include "base/locks.h"
#include "checkers/uninit/scan.h"
#include "core/address.h"
#include <stdatomic.h>

/* Under CUW_LOCK_ORDER. Past its end, a download is not looked at. */
static cuw_download waiting[64];
static atomic_size_t waiting_count;

static void look_at(const cuw_download *download) {
    cuw_unwritten_scan(&download->to, &download->from, &download->source, download->stack);
}

void cuw_downloads_add(const cuw_download *download, bool ended) {
    if (ended) {
        look_at(download);
        return;
    }
    cuw_lock(CUW_LOCK_ORDER);
    size_t index = 0; /* one into the same memory replaces what the earlier brought */
    while (index < waiting_count && !cuw_regions_overlap(&waiting[index].to, &download->to))
        index++;
    if (index < CUW_COUNT(waiting)) {
        waiting[index] = *download;
        waiting_count = cuw_max(waiting_count, index + 1);
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

static bool take_ended(cuw_download *download) {
    cuw_lock(CUW_LOCK_ORDER);
    size_t index = 0;
    while (index < waiting_count && !cuw_clocks_done(waiting[index].epoch, true))
        index++;
    bool found = index < waiting_count;
    if (found) {
        *download = waiting[index];
        waiting[index] = waiting[--waiting_count];
    }
    cuw_unlock(CUW_LOCK_ORDER);
    return found;
}

void cuw_downloads_settle(void) {
    for (cuw_download download; waiting_count && take_ended(&download);) {
        cuw_address_info target = cuw_address_find(download.target.base, true);
        if (target.state == CUW_STATE_LIVE && target.block.serial == download.target.serial)
            look_at(&download);
    }
}
