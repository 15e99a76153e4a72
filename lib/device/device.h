/* What a GPU and the simulator both provide: the runtime's table here, and two more for our own
 * work. Every entry is thread-safe, behaves as the runtime call of the same meaning does, and
 * checks nothing beyond what CUDA would. */
#ifndef CUW_DEVICE_DEVICE_H
#define CUW_DEVICE_DEVICE_H

#include "base/region.h"

/* A status in CUDA's own numbering, which the runtime and the driver share for these. */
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

/* Whether device code failed, after which the context answers every call with the same status. */
static inline bool cuw_result_is_fault(cuw_result result) {
    return result == CUW_RESULT_ILLEGAL_ADDRESS || result == 702 || result == 710 ||
           (result >= 714 && result <= 719);
}

enum { CUW_STREAM_NON_BLOCKING = 1, CUW_HOST_MAPPED = 2 };

/* What CUDA aligns every block to, and the rows of a pitched one. */
enum { CUW_ALIGNMENT = 256, CUW_PITCH_UNIT = 512 };
/* CUDA maps device memory in granules, and packs blocks of up to half a granule into them. */
#define CUW_GRANULE (2 * CUW_MIB)
#define CUW_PACKING ((size_t)512)
/* The unmapped addresses on each side of a fenced block. */
#define CUW_FENCE_GAP (32 * CUW_MIB)

/* A kind of memory, which decides the calls that acquire and release it. */
typedef struct {
    cuw_space space;
    bool ordered, registered;
    unsigned cuda_flags;
    cuw_stream stream; /* if ordered */
    bool is_apart;     /* The simulator gives it addresses that no block gets soon after it. */
} cuw_memory;

typedef struct {
    cuw_space space; /* the rest is zero for pageable memory */
    int device;
    uint64_t id;    /* of the allocation; never used again */
    uintptr_t base; /* of the allocation or mapping; 0 if CUDA does not say */
    size_t bytes;
} cuw_attributes;

/* A copy or a fill. Both ends of a copy have the same width, rows and layers. */
typedef struct {
    cuw_operand to, from;
    bool is_fill;
    int value;
    bool fills_words; /* with all four bytes of the value; only the simulator does */
    bool async;
    bool batched; /* then even pageable memory may be used after the call has returned */
    bool source_read_in_call; /* whatever the stream still has to do */
    bool is_node;             /* of a graph, and so carried out at its launches */
    bool peer;                /* made by a call for copies between devices */
    cuw_stream stream;        /* never null; a default stream when not async */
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

    /* A number for the thread's current context, never used again after a reset; 0 for none. */
    uint32_t (*context)(void);
    bool (*context_alive)(uint32_t context);

    /* For registered memory *ptr is the input. */
    cuw_result (*acquire)(const cuw_memory *memory, size_t bytes, void **ptr);
    cuw_result (*release)(const cuw_memory *memory, void *ptr);

    cuw_result (*query)(uintptr_t address, cuw_attributes *attributes);
    /* The id of the allocation at the address, or 0. Needs no current context and creates none. */
    cuw_result (*identify)(uintptr_t address, uint64_t *id);

    cuw_result (*transfer)(const cuw_transfer *transfer);

    /* Whether the current context, or the allocation at one of a transfer's ends, has asked that
     * blocking copies and fills end before they return. An end that is no allocation is 0. */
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

/* Null if there is no usable GPU, with the cause in *why. */
const cuw_backend *cuw_cuda_backend(const char **why);

/* The runtime's name and text for a status. The first is only in a build with the toolkit. */
CUW_SHARED const char *cuw_cuda_error_name(cuw_result result);
CUW_SHARED const char *cuw_cuda_error_text(cuw_result result);
/* The same text, for a backend that must not depend on another. */
const char *cuw_device_status_text(cuw_result result);

/* The sides that a cudaMemcpyKind names. False if it is not one. */
static inline bool cuw_transfer_direct(cuw_transfer *transfer, int direction) {
    bool stated = direction != CUW_INFER;
    transfer->to.side = !stated ? CUW_SIDE_ANY : direction & 1 ? CUW_SIDE_DEVICE : CUW_SIDE_HOST;
    transfer->from.side = !stated ? CUW_SIDE_ANY : direction & 2 ? CUW_SIDE_DEVICE : CUW_SIDE_HOST;
    return direction >= CUW_HOST_TO_HOST && direction <= CUW_INFER;
}

/* Set while the simulated driver makes the ordinary call that carries out a graph's node. */
CUW_SHARED extern _Thread_local bool cuw_sim_runs_node;

typedef enum {
    CUW_RETURNS_AT_ONCE,
    CUW_RETURNS_WHEN_STAGED, /* the stream's earlier work has ended, but the copy may not have */
    CUW_RETURNS_PERHAPS_WHEN_DONE,
    CUW_RETURNS_WHEN_DONE
} cuw_returns;

static inline bool cuw_space_on_host(cuw_space space) {
    return space == CUW_SPACE_PAGEABLE || space == CUW_SPACE_PINNED;
}

/* When a transfer's call returns, by CUDA's "API synchronization behavior". A fill counts as
 * coming from the device. A graph's launch waits for none of its nodes. */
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

/* A blocking copy between devices, or by a call for such copies, is ordered with all their work. */
static inline bool cuw_transfer_joins_devices(const cuw_transfer *transfer,
                                              const cuw_attributes *to,
                                              const cuw_attributes *from) {
    return !transfer->async && !transfer->is_fill &&
           (transfer->peer || (to->space == CUW_SPACE_DEVICE && from->space == CUW_SPACE_DEVICE &&
                               to->device != from->device));
}

/* Spells out which default stream a null handle means. */
static inline cuw_stream cuw_stream_resolve(cuw_stream stream, bool per_thread) {
    return stream ? stream : per_thread ? CUW_STREAM_PER_THREAD : CUW_STREAM_LEGACY;
}

#endif
