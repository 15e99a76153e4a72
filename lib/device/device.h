/* The one table behind which a GPU and its stand-in hide. Every entry is thread-safe, behaves as
 * the runtime call of the same meaning does, and checks nothing beyond what CUDA would. */
#ifndef CUW_DEVICE_DEVICE_H
#define CUW_DEVICE_DEVICE_H

#include "base/region.h"
#include "device/jobs.h"
#include "device/scan.h"

/* A status in CUDA's own numbering, which the runtime and the driver share for these. */
typedef int cuw_result;
enum {
    CUW_RESULT_OK = 0,
    CUW_RESULT_INVALID_VALUE = 1,
    CUW_RESULT_NO_MEMORY = 2,
    CUW_RESULT_UNLOADING = 4,
    CUW_RESULT_NO_DEVICE = 100,
    CUW_RESULT_INVALID_DEVICE = 101,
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

#define CUW_STREAM_LEGACY ((cuw_stream)1)
#define CUW_STREAM_PER_THREAD ((cuw_stream)2)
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
} cuw_memory;

typedef struct {
    cuw_space space; /* the rest is zero for pageable memory */
    int device;
    uint64_t id;    /* of the allocation; never used again */
    uintptr_t base; /* of the allocation or mapping; 0 if CUDA does not say */
    size_t bytes;
} cuw_attributes;

typedef struct {
    cuw_region region;
    cuw_side side;   /* as the caller states it */
    size_t capacity; /* what the caller's compiler knows to lie behind the pointer, or SIZE_MAX */
    bool opaque;     /* a CUDA array, which has no address */
} cuw_operand;

/* A copy or a fill. Both ends of a copy have the same width, rows and layers. */
typedef struct {
    cuw_operand to, from;
    bool is_fill;
    int value;
    bool async;
    bool batched;      /* then even pageable memory may be used after the call has returned */
    cuw_stream stream; /* never null; a default stream when not async */
} cuw_transfer;

typedef struct {
    const char *name;
    bool runs_kernels;
    size_t granule; /* free memory changes in steps of this size */
    /* How much of the device a block of this size takes. */
    size_t (*footprint)(size_t bytes);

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
    /* Frees a block of any context, which has no work left on it, without regard to captures. */
    cuw_result (*discard)(uint32_t context, const cuw_memory *memory, void *ptr);
    /* Waits and fails just as freeing a block would. Whatever the outcome, it frees the plain
     * device block `spent`, unless that is 0. */
    cuw_result (*wait_like_free)(uint32_t context, uintptr_t spent);

    cuw_result (*query)(uintptr_t address, cuw_attributes *attributes);
    /* The id of the allocation at the address, or 0. Needs no current context and creates none. */
    cuw_result (*identify)(uintptr_t address, uint64_t *id);

    cuw_result (*transfer)(const cuw_transfer *transfer);

    /* Reads device memory beside the program's work. */
    cuw_result (*peek)(uint32_t context, uintptr_t address, void *into, size_t bytes);

    /* A lane is used by one thread at a time. Its stage has CUW_STAGE_BYTES for each array, and its
     * scan waits for the outcome and merges it into the statistics. */
    cuw_result (*stage)(uint32_t context, int lane, void **stage);
    cuw_result (*scan)(uint32_t context, int lane, const cuw_scan *scan,
                       cuw_statistics_ *statistics);

    /* Patrols are sent and collected by one thread at a time. `corruption` has an entry for each
     * job, and starts as zero. The first runs beside the program's work and waits for the outcome.
     */
    cuw_result (*run_jobs)(uint32_t context, const cuw_job *jobs, size_t count,
                           cuw_corruption *corruption);
    /* Queues a patrol in the program's stream, and behind the check `after` if that is set. */
    cuw_result (*queue_check)(uint32_t context, cuw_stream stream, const cuw_pending_check *after,
                              const cuw_job *jobs, size_t count, cuw_pending_check **check);
    /* A cheaper form, for right after a launch. Its jobs all verify one word, each in less than
     * 64 KiB, and no patrol can be queued behind its check. */
    cuw_result (*queue_quick_check)(uint32_t context, cuw_stream stream, const cuw_job *jobs,
                                    size_t count, cuw_pending_check **check);
    /* Uses the check up, unless it returns CUW_RESULT_NOT_READY. A fault is one that came before
     * the patrol. */
    cuw_result (*collect)(cuw_pending_check *check, bool wait, cuw_corruption *corruption);

    /* Maps whole granules on the current device, with a gap on each side. The addresses stay
     * reserved between unmapping and release, and a device reset takes neither. */
    cuw_result (*fence_map)(size_t bytes, uintptr_t *start);
    void (*fence_unmap)(uintptr_t start, size_t bytes);
    void (*fence_release)(uintptr_t start, size_t bytes);

    cuw_result (*stream_create)(cuw_stream *stream, unsigned cuda_flags);
    cuw_result (*stream_destroy)(cuw_stream stream);
    cuw_result (*stream_synchronize)(cuw_stream stream);
    cuw_result (*stream_flags)(cuw_stream stream, unsigned *cuda_flags);
    bool (*stream_capturing)(cuw_stream stream);

    const char *(*describe)(cuw_result result);
} cuw_backend;

/* Set once, when the process starts using the library. */
CUW_SHARED extern const cuw_backend *cuw_device;

extern const cuw_backend cuw_sim_backend;

/* Null if there is no usable GPU, with the cause in *why. */
const cuw_backend *cuw_cuda_backend(const char **why);

/* The sides that a cudaMemcpyKind names. False if it is not one. */
static inline bool cuw_transfer_direct(cuw_transfer *transfer, int direction) {
    bool stated = direction != CUW_INFER;
    transfer->to.side = !stated ? CUW_SIDE_ANY : direction & 1 ? CUW_SIDE_DEVICE : CUW_SIDE_HOST;
    transfer->from.side = !stated ? CUW_SIDE_ANY : direction & 2 ? CUW_SIDE_DEVICE : CUW_SIDE_HOST;
    return direction >= CUW_HOST_TO_HOST && direction <= CUW_INFER;
}

static inline cuw_operand cuw_operand_of(cuw_region region, cuw_side side) {
    return (cuw_operand){region, side, SIZE_MAX, false};
}

/* Spells out which default stream a null handle means. */
static inline cuw_stream cuw_stream_resolve(cuw_stream stream, bool per_thread) {
    return stream ? stream : per_thread ? CUW_STREAM_PER_THREAD : CUW_STREAM_LEGACY;
}

#endif
