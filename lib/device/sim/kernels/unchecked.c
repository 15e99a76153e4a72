/* Implements the observer of unchecked launches. */
#include "device/sim/kernels/unchecked.h"
#include "base/text/text.h"
#include "device/sim/direct.h"

static cuw_access_verdict admit(cuw_observer *self, cuw_worker *worker,
                                const cuw_thread_access *access, cuw_window *window) {
    (void)self, (void)worker;
    *window = (cuw_window){access->space_start, access->space_bytes};
    bool exists = access->space == CUW_PTX_GLOBAL
                      ? cuw_sim_open(access->address, access->bytes, window)
                      : cuw_add(access->address - window->start, access->bytes) <= window->bytes;
    window->first_pointer = 0;
    window->pointer_count = (uint64_t)1 << 62;
    return exists && access->address % access->alignment == 0 ? CUW_CARRY_OUT : CUW_END_KERNEL;
}

static void stopped(cuw_observer *self, const cuw_thread_place *place, cuw_stop cause,
                    const char *words) {
    (void)self, (void)place;
    if (cause == CUW_STOP_UNSUPPORTED)
        cuw_say("a thread %s", words);
}

static void flush(cuw_observer *self) {
    (void)self;
}

static void ended(cuw_observer *self, uint64_t instructions) {
    (void)self, (void)instructions;
}

cuw_observer cuw_sim_unchecked = {admit, stopped, flush, NULL, ended};
