/* Carries out a large-count call with an MPI that lacks it.
 *
 * A program can test for MPI_Send_c through a weak symbol or dlsym, and use MPI_Send if it is
 * missing. With our library preloaded, the test always succeeds, so we must do that fallback
 * ourselves. */
#include "base/assert.h"
#include "base/heap.h"
#include "entry/preload/mpi/mpi_call.h"

typedef struct {
    int argument, length;
} wide_array;

static bool fits(int64_t value) {
    return value == (int)value;
}

static bool has_array_of_counts(const mpi_buffer *buffer) {
    return buffer->shape >= SHAPE_VARYING && buffer->shape <= SHAPE_OWN;
}

/* Lists the arguments that are arrays of 64-bit counts or displacements, and returns their number.
 * Returns -1 if a single count does not fit in an int, or the arrays' length is unknown. */
static int list_arrays(const mpi_call *call, const mpi_transfer *row, wide_array *arrays) {
    int count = 0;
    for (const mpi_buffer *at = row->buffers; at < row->buffers + CUW_MESSAGE_BUFFERS; at++) {
        if (!at->shape || at->shape == SHAPE_BYTES)
            continue;
        if (!has_array_of_counts(at) && fits((int64_t)call->words[at->count]))
            continue;
        if (!call->library->abi.handle_bytes)
            return -1;
        int peers = hook_mpi_count_peers(call, row, at);
        if (peers && !has_array_of_counts(at))
            return -1;
        if (peers && (!count || arrays[0].argument != at->count))
            arrays[count++] = (wide_array){at->count, peers};
        if (peers && at->displacements && !hook_mpi_has_wide_displacements(false, at))
            arrays[count++] = (wide_array){at->displacements, peers};
    }
    return count;
}

/* A single count needs no change, since the plain form reads the low half of its word. */
bool hook_mpi_narrow(mpi_call *call, const mpi_transfer *row) {
    CUW_ASSERT(call->is_large && !call->narrowed);
    wide_array arrays[2 * CUW_MESSAGE_BUFFERS];
    int count = list_arrays(call, row, arrays);
    size_t total = 0;
    for (int i = 0; i < count; i++)
        total += (size_t)arrays[i].length;
    int *next = call->narrowed = total ? cuw_heap_alloc(total * sizeof *next) : NULL;
    bool all_fit = count >= 0 && (!total || next);
    for (int i = 0; next && all_fit && i < count; i++) {
        const int64_t *wide = (const int64_t *)call->words[arrays[i].argument];
        call->words[arrays[i].argument] = (uintptr_t)next;
        for (int j = 0; j < arrays[i].length; j++) {
            all_fit &= fits(wide[j]);
            *next++ = (int)wide[j];
        }
    }
    if (!all_fit)
        cuw_heap_free(call->narrowed);
    call->is_large = false;
    return all_fit;
}
