/* The backend interface, which both the GPU and the simulator implement. The table here mirrors the
 * CUDA runtime; guard.h and compare.h have two more tables for cuwarden's own work. Every entry is
 * thread-safe, behaves like the corresponding runtime call, and checks only what CUDA would
 * check. */
#ifndef CUW_DEVICE_DEVICE_H
#define CUW_DEVICE_DEVICE_H

#include "base/region.h"

/* A CUDA status code. The runtime and the driver use the same numbers for the codes below. */
typedef int cuw_result;
enum {
    CUW_RESULT_OK = 0,
    CUW_RESULT_INVALID_VALUE = 1,
    CUW_RESULT_NO_MEMORY = 2,
    CUW_RESULT_UNLOADING = 4,
    CUW_RESULT_NO_DEVICE = 100,
    CUW_RESULT_INVALID_DEVICE = 101,
    CUW_RESULT_INVALID_HANDLE = 400,
    CUW_RESULT_NOT_READY = 600,
    CUW_RESULT_ILLEGAL_ADDRESS = 700,
    CUW_RESULT_ALREADY_REGISTERED = 712,
    CUW_RESULT_NOT_REGISTERED = 713
};

/* Whether the status is a sticky error: device code has failed, and every later call in the context
 * returns the same status. */
static inline bool cuw_result_is_fault(cuw_result result) {
    return result == CUW_RESULT_ILLEGAL_ADDRESS || result == 702 || result == 710 ||
           (result >= 714 && result <= 719);
}

enum { CUW_STREAM_NON_BLOCKING = 1, CUW_HOST_MAPPED = 2 };

/* CUDA's alignment of every block, and of the rows of a pitched block. */
enum { CUW_ALIGNMENT = 256, CUW_PITCH_UNIT = 512 };
/* CUDA maps device memory in granules, and packs blocks of up to half a granule into them. */
#define CUW_GRANULE (2 * CUW_MIB)
#define CUW_PACKING ((size_t)512)
/* The size of the unmapped gap on each side of a fenced block. */
#define CUW_FENCE_GAP (32 * CUW_MIB)

/* A kind of memory, which decides the calls that acquire and release it. */
typedef struct {
    cuw_space space;
    bool ordered, registered;
    unsigned cuda_flags;
    cuw_stream stream; /* The stream, for stream-ordered memory. */
    /* Asks the simulator for a separate address range, which is not reused soon after the free. */
    bool has_own_range;
} cuw_memory;

typedef struct {
    cuw_space space; /* For pageable memory, the other members are zero. */
    int device;
    uint64_t id;    /* The allocation's id, which is never reused. */
    uintptr_t base; /* The start of the allocation or mapping, or 0 if CUDA does not say. */
    size_t bytes;
} cuw_attributes;

/* A copy or a fill. Both ends of a copy have the same width, rows and layers. */
typedef struct {
    cuw_operand to, from;
    bool is_fill;
    int value;
    bool fills_words; /* The fill uses all four bytes of `value`. Simulator only. */
    bool async;
    bool batched; /* A batched copy may use even pageable memory after its call has returned. */
    bool source_read_in_call; /* The source is read during the call, even if the stream is busy. */
    /* The transfer is a graph node, so it runs at each launch of the graph. */
    bool is_node;
    /* The transfer comes from a peer copy call, such as cudaMemcpyPeer. */
    bool peer;
    cuw_stream stream; /* Never null. A blocking transfer has one of the default streams. */
} cuw_transfer;

typedef struct {
    const char *name;
    bool is_gpu; /* Otherwise it is the simulator. */
    const struct cuw_guard_table *guard;
    const struct cuw_compare_table *compare;

    cuw_result (*device_count)(int *count);
    cuw_result (*get_device)(int *device);
    cuw_result (*set_device)(int device);
    cuw_result (*memory_info)(size_t *free_bytes, size_t *total_bytes);
    cuw_result (*synchronize)(void);
    cuw_result (*reset)(void);

    /* Returns a number that identifies the thread's current context, or 0 if there is none. A
     * number is not reused after a reset. */
    uint32_t (*context)(void);
    bool (*context_alive)(uint32_t context);

    /* For registered memory *ptr is the input. */
    cuw_result (*acquire)(const cuw_memory *memory, size_t bytes, void **ptr);
    cuw_result (*release)(const cuw_memory *memory, void *ptr);

    cuw_result (*query)(uintptr_t address, cuw_attributes *attributes);
    /* Sets the id of the allocation at the address, or 0. Needs no current context and creates
     * none. */
    cuw_result (*identify)(uintptr_t address, uint64_t *id);

    cuw_result (*transfer)(const cuw_transfer *transfer);

    /* Whether SYNC_MEMOPS is set for the current context, or for the allocation at either address.
     * That flag makes blocking copies and fills finish before they return. Pass 0 for an end that
     * is not a CUDA allocation. */
    bool (*syncs_memops)(uintptr_t to, uintptr_t from);
    /* Whether some device reaches host memory through the host's own page tables. */
    bool (*shares_page_tables)(void);

    cuw_result (*stream_create)(cuw_stream *stream, unsigned cuda_flags);
    cuw_result (*stream_destroy)(cuw_stream stream);
    cuw_result (*stream_synchronize)(cuw_stream stream);
    cuw_result (*stream_flags)(cuw_stream stream, unsigned *cuda_flags);
    bool (*stream_capturing)(cuw_stream stream);

    const char *(*describe)(cuw_result result);
} cuw_backend;

/* Set once, when the process starts using the library. */
CUW_SHARED extern const cuw_backend *cuw_device;

CUW_SHARED extern const cuw_backend cuw_sim_backend;

/* Returns null if there is no usable GPU, with the cause in *why. */
const cuw_backend *cuw_cuda_backend(const char **why);

/* Return the runtime's name and description of a status. cuw_cuda_error_name exists only in a build
 * with the toolkit. */
CUW_SHARED const char *cuw_cuda_error_name(cuw_result result);
CUW_SHARED const char *cuw_cuda_error_text(cuw_result result);
/* Wraps cuw_cuda_error_text for the simulator, which must not depend on the CUDA backend. */
const char *cuw_device_status_text(cuw_result result);

/* Sets the side of each end of the transfer from a cudaMemcpyKind. Returns false if `direction` is
 * not a valid kind. */
static inline bool cuw_transfer_set_direction(cuw_transfer *transfer, int direction) {
    bool stated = direction != CUW_INFER;
    transfer->to.side = !stated ? CUW_SIDE_ANY : direction & 1 ? CUW_SIDE_DEVICE : CUW_SIDE_HOST;
    transfer->from.side = !stated ? CUW_SIDE_ANY : direction & 2 ? CUW_SIDE_DEVICE : CUW_SIDE_HOST;
    return direction >= CUW_HOST_TO_HOST && direction <= CUW_INFER;
}

/* Set while the simulated driver makes the ordinary call that carries out a graph's node. */
CUW_SHARED extern _Thread_local bool cuw_sim_runs_node;

typedef enum {
    CUW_RETURNS_AT_ONCE,
    /* The stream's earlier work has finished, but the copy may not have. */
    CUW_RETURNS_WHEN_STAGED,
    CUW_RETURNS_PERHAPS_WHEN_DONE,
    CUW_RETURNS_WHEN_DONE
} cuw_returns;

static inline bool cuw_space_on_host(cuw_space space) {
    return space == CUW_SPACE_PAGEABLE || space == CUW_SPACE_PINNED;
}

/* Tells when a transfer's call returns, following CUDA's "API synchronization behavior". The source
 * of a fill counts as device memory. A graph launch waits for none of its nodes. */
static inline cuw_returns cuw_transfer_returns(const cuw_transfer *transfer, cuw_space to,
                                               cuw_space from) {
    if (transfer->async && cuw_sim_runs_node)
        return CUW_RETURNS_AT_ONCE;
    if (transfer->async)
        return to == CUW_SPACE_PAGEABLE || (cuw_space_on_host(to) && cuw_space_on_host(from))
                   ? CUW_RETURNS_PERHAPS_WHEN_DONE
                   : CUW_RETURNS_AT_ONCE;
    if (cuw_space_on_host(to) || from == CUW_SPACE_PINNED)
        return CUW_RETURNS_WHEN_DONE;
    if (to == CUW_SPACE_MANAGED || from == CUW_SPACE_MANAGED)
        return CUW_RETURNS_PERHAPS_WHEN_DONE;
    return from == CUW_SPACE_PAGEABLE ? CUW_RETURNS_WHEN_STAGED : CUW_RETURNS_AT_ONCE;
}

/* Whether the transfer is ordered with all work on the devices. That holds for a blocking copy
 * between two devices, and for any blocking peer copy. */
static inline bool cuw_transfer_joins_devices(const cuw_transfer *transfer,
                                              const cuw_attributes *to,
                                              const cuw_attributes *from) {
    return !transfer->async && !transfer->is_fill &&
           (transfer->peer || (to->space == CUW_SPACE_DEVICE && from->space == CUW_SPACE_DEVICE &&
                               to->device != from->device));
}

/* Replaces a null handle with the default stream that it stands for. */
static inline cuw_stream cuw_stream_resolve(cuw_stream stream, bool per_thread) {
    return stream ? stream : per_thread ? CUW_STREAM_PER_THREAD : CUW_STREAM_LEGACY;
}

#endif
