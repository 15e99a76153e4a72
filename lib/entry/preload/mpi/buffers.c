/* From counts and datatypes to bytes. */
#include "entry/preload/mpi/mpi_call.h"

/* In units of the datatype's extent. */
typedef struct {
    int64_t first, count;
    bool has_gaps;
} elements;

static elements varying(const int *counts, const int *displacements, int ranks) {
    int64_t first = INT64_MAX, end = INT64_MIN, sum = 0;
    for (int i = 0; counts && displacements && i < ranks; i++)
        if (counts[i] > 0) {
            int64_t own_end = (int64_t)displacements[i] + counts[i];
            first = displacements[i] < first ? displacements[i] : first;
            end = own_end > end ? own_end : end;
            sum += counts[i];
        }
    return sum ? (elements){first, end - first, sum != end - first} : (elements){0};
}

static elements elements_of(const mpi_call *call, const mpi_buffer *buffer,
                            uintptr_t communicator) {
    const uintptr_t *words = call->words;
    int ranks = 1;
    if (buffer->shape != MPI_SHAPE_ONCE)
        call->library->size(communicator, &ranks);
    return buffer->shape == MPI_SHAPE_VARYING
               ? varying((const int *)words[buffer->count],
                         (const int *)words[buffer->displacements], ranks)
               : (elements){0, (int64_t)(int)words[buffer->count] * ranks};
}

static bool is_used(const mpi_call *call, const mpi_buffer *buffer, uintptr_t communicator) {
    int named = (int)call->words[buffer->rank], own;
    if (buffer->when == WITH_PEER)
        return named != call->library->no_process;
    return buffer->when < AT_ROOT || (!call->library->rank(communicator, &own) &&
                                      (own == named) == (buffer->when == AT_ROOT));
}

/* A datatype's bytes lie in its true extent, and the next element's lie one extent further on. */
static void measure(const mpi_library *library, uintptr_t type, elements used,
                    cuw_message_buffer *into) {
    long long size;
    intptr_t unused, extent, start, bytes;
    if (used.count <= 0 || library->type_size(type, &size) || size <= 0 ||
        library->type_extent(type, &unused, &extent) ||
        library->type_true_extent(type, &start, &bytes))
        return;
    size_t count = (size_t)used.count, step = (size_t)(extent < 0 ? -extent : extent);
    uintptr_t lowest = (uintptr_t)(extent < 0 ? used.first + used.count - 1 : used.first);
    uintptr_t from = into->pointer + (uintptr_t)start + lowest * (uintptr_t)extent;
    bool is_exact = size == bytes && !used.has_gaps && (count == 1 || step >= (size_t)bytes);
    into->use = is_exact ? CUW_USES_REGION : CUW_USES_PART;
    into->region =
        is_exact && count > 1 && step > (size_t)bytes
            ? cuw_region_2d(from, step, (size_t)bytes, count)
            : cuw_region_linear(from, cuw_add(cuw_bytes(count - 1, step), (size_t)bytes));
}

cuw_message_buffer hook_mpi_describe(const mpi_call *call, const mpi_transfer *row, bool writes) {
    const mpi_buffer *buffer = &row->buffers[writes];
    uintptr_t communicator = call->words[row->communicator];
    cuw_message_buffer found = {.writes = writes, .pointer = call->words[buffer->pointer]};
    int is_inter = 0;
    if (buffer->shape == MPI_SHAPE_SOME ||
        (buffer->when >= IN_GROUP && !call->library->is_inter(communicator, &is_inter) && is_inter))
        found.use = CUW_USES_BLOCK;
    else if (is_used(call, buffer, communicator))
        measure(call->library, call->words[buffer->type], elements_of(call, buffer, communicator),
                &found);
    return found;
}
