/* Buffers the printf output of simulated kernels. */
#include "device/sim/kernels/output.h"
#include "base/heap.h"
#include "base/locks.h"
#include <stdatomic.h>
#include <stdio.h>

/* Once this much is buffered, a kernel's thread writes the output itself whenever stdout is not
 * locked. */
#define FLUSH_FROM CUW_MIB
#define CHUNK_BYTES (64 * CUW_KIB)

typedef struct chunk {
    struct chunk *prev, *next;
    size_t used, capacity;
    char text[];
} chunk;

static chunk *chunks;            /* Under CUW_LOCK_SIMULATOR. */
static atomic_size_t held_bytes; /* The number of bytes that have yet to be written. */

static void hold(const char *text, size_t bytes) {
    CUW_ASSERT_LOCKED(CUW_LOCK_SIMULATOR);
    chunk *last = chunks ? chunks->prev : NULL;
    if (!last || last->capacity - last->used < bytes) {
        size_t capacity = cuw_max(bytes, CHUNK_BYTES);
        if (!(last = cuw_heap_alloc(sizeof *last + capacity)))
            return; /* A GPU also drops the output that it has no room for. */
        last->capacity = capacity;
        DL_APPEND(chunks, last);
    }
    memcpy(last->text + last->used, text, bytes);
    last->used += bytes;
    held_bytes += bytes;
}

/* The caller has locked stdout, which keeps the output of two such calls in order. */
static void write_held(void) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    chunk *first = chunks;
    chunks = NULL;
    cuw_unlock(CUW_LOCK_SIMULATOR);
    for (chunk *next; first; first = next) {
        next = first->next;
        fwrite(first->text, 1, first->used, stdout);
        held_bytes -= first->used;
        cuw_heap_free(first);
    }
    fflush(stdout);
}

void cuw_sim_print(const char *text, size_t bytes) {
    cuw_lock(CUW_LOCK_SIMULATOR);
    hold(text, bytes);
    cuw_unlock(CUW_LOCK_SIMULATOR);
    if (held_bytes >= FLUSH_FROM && !ftrylockfile(stdout)) {
        write_held();
        funlockfile(stdout);
    }
}

void cuw_sim_flush_output(void) {
    if (!held_bytes)
        return;
    flockfile(stdout);
    write_held();
    funlockfile(stdout);
}
