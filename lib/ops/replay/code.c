/* Parses each module's PTX once, and frees it when the module is unloaded and no longer
 * referenced. */
#include "ops/replay/code.h"
#include "base/heap.h"
#include "base/threads/inner_locks.h"
#include "ops/launch/observers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cuw_read_code *unloaded;

cuw_read_code *cuw_code_read(cuw_loaded_code *code, int architecture) {
    char error[CUW_PROGRAM_ERROR_BYTES];
    cuw_inner_lock(&lock, CUW_INNER_REPLAY_CODE);
    if (!code->read && (code->read = cuw_heap_alloc(sizeof *code->read)) && code->image)
        code->read->program = cuw_program_load(
            code->image, architecture, CUW_SHARES_A_DEVICE | cuw_observers_watches(), error);
    cuw_read_code *read = code->read;
    cuw_inner_unlock(&lock, CUW_INNER_REPLAY_CODE);
    return read;
}

void cuw_code_unloaded(const cuw_loaded_code *code) {
    cuw_inner_lock(&lock, CUW_INNER_REPLAY_CODE);
    if (code->read)
        LL_PREPEND(unloaded, code->read);
    for (cuw_read_code **link = &unloaded, *at; (at = *link);) {
        if (at->footprints) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        if (at->program)
            cuw_program_destroy(at->program);
        cuw_heap_free(at);
    }
    cuw_inner_unlock(&lock, CUW_INNER_REPLAY_CODE);
}
