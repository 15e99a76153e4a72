/* Hooks of copies and fills. */
#include "entry/preload/driver/transfers.h"
#include "base/heap.h"
#include "ops/array.h"
#include "ops/copy.h"
#include "report/summary.h"

static void submit(hooked *hook, cuw_transfer *transfers, size_t count) {
    for (cuw_transfer *each = transfers; each < transfers + count; each++) {
        each->async = hook->has_stream;
        each->stream = hook->stream;
    }
    if (!hook->call.result)
        cuw_check_transfers(&hook->call, transfers, count, HOOK_REAL(hook));
}

static cuw_transfer linear(uintptr_t to, uintptr_t from, size_t bytes, int direction) {
    cuw_transfer copy = {.to = cuw_operand_of(cuw_region_linear(to, bytes), CUW_SIDE_ANY),
                         .from = cuw_operand_of(cuw_region_linear(from, bytes), CUW_SIDE_ANY)};
    cuw_transfer_set_direction(&copy, direction);
    return copy;
}

/* The functions that copy to or from host memory have a pointer in place of that CUdeviceptr. */
typedef struct HOOK_LAYOUT {
    CUdeviceptr dst, src;
    size_t ByteCount;
} copy_arguments;

/* The detail is the direction. */
void hook_copy(hooked *hook) {
    const copy_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_transfer copy = linear(arguments->dst, arguments->src, arguments->ByteCount, hook->detail);
    submit(hook, &copy, 1);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr dstDevice;
    CUcontext dstContext;
    CUdeviceptr srcDevice;
    CUcontext srcContext;
    size_t ByteCount;
} peer_arguments;

void hook_copy_peer(hooked *hook) {
    const peer_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_transfer copy = linear(arguments->dstDevice, arguments->srcDevice, arguments->ByteCount,
                               CUW_DEVICE_TO_DEVICE);
    copy.peer = true;
    submit(hook, &copy, 1);
}

/* Builds the source or destination of a copy. `region.start` is an offset from its pointer. */
static cuw_operand end_of(CUmemorytype type, const void *host, CUdeviceptr device,
                          cuw_region region) {
    uintptr_t pointer = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    region.start = pointer ? pointer + region.start : 0;
    cuw_operand end = cuw_operand_of(region, type == CU_MEMORYTYPE_HOST     ? CUW_SIDE_HOST
                                             : type == CU_MEMORYTYPE_DEVICE ? CUW_SIDE_DEVICE
                                                                            : CUW_SIDE_ANY);
    end.opaque = type == CU_MEMORYTYPE_ARRAY;
    return end;
}

#define END_2D(call, p, side)                                                        \
    (p)->side##MemoryType == CU_MEMORYTYPE_ARRAY                                     \
        ? cuw_arrays_operand(call, (p)->side##Array,                                 \
                             (size_t[]){(p)->side##XInBytes, (p)->side##Y, 0},       \
                             (size_t[]){(p)->WidthInBytes, (p)->Height, 1})          \
        : end_of((p)->side##MemoryType, (p)->side##Host, (p)->side##Device,          \
                 cuw_region_2d((p)->side##Y *(p)->side##Pitch + (p)->side##XInBytes, \
                               (p)->side##Pitch, (p)->WidthInBytes, (p)->Height))

typedef struct HOOK_LAYOUT {
    const CUDA_MEMCPY2D *pCopy;
} copy_2d_arguments;

void hook_copy_2d(hooked *hook) {
    const copy_2d_arguments *arguments = HOOK_ARGUMENTS(hook);
    const CUDA_MEMCPY2D *p = arguments->pCopy;
    if (p)
        submit(
            hook,
            &(cuw_transfer){.to = END_2D(&hook->call, p, dst), .from = END_2D(&hook->call, p, src)},
            1);
    else
        hook_forward_and_check(hook);
}

#define END_3D(call, p, side)                                                                      \
    (p)->side##MemoryType == CU_MEMORYTYPE_ARRAY                                                   \
        ? cuw_arrays_operand(call, (p)->side##Array,                                               \
                             (size_t[]){(p)->side##XInBytes, (p)->side##Y, (p)->side##Z},          \
                             (size_t[]){(p)->WidthInBytes, (p)->Height, (p)->Depth})               \
        : end_of(                                                                                  \
              (p)->side##MemoryType, (p)->side##Host, (p)->side##Device,                           \
              cuw_region_3d(((p)->side##Z * (p)->side##Height + (p)->side##Y) * (p)->side##Pitch + \
                                (p)->side##XInBytes,                                               \
                            (p)->side##Pitch, (p)->side##Height, (p)->WidthInBytes, (p)->Height,   \
                            (p)->Depth))

_Static_assert(sizeof(CUDA_MEMCPY3D) == sizeof(CUDA_MEMCPY3D_PEER) &&
                   offsetof(CUDA_MEMCPY3D, dstPitch) == offsetof(CUDA_MEMCPY3D_PEER, dstPitch),
               "a peer copy has its contexts where the other has reserved words");

cuw_transfer hook_transfer_3d(cuw_call *call, const CUDA_MEMCPY3D *copy) {
    return (cuw_transfer){.to = END_3D(call, copy, dst), .from = END_3D(call, copy, src)};
}

typedef struct HOOK_LAYOUT {
    const CUDA_MEMCPY3D *pCopy;
} copy_3d_arguments;

static void copy_3d(hooked *hook, bool between_peers) {
    const copy_3d_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (!arguments->pCopy) {
        hook_forward_and_check(hook);
        return;
    }
    cuw_transfer copy = hook_transfer_3d(&hook->call, arguments->pCopy);
    copy.peer = between_peers;
    submit(hook, &copy, 1);
}

void hook_copy_3d(hooked *hook) {
    copy_3d(hook, false);
}

void hook_copy_3d_peer(hooked *hook) {
    copy_3d(hook, true);
}

static cuw_operand array_row(hooked *hook, CUarray array, size_t offset, size_t bytes) {
    return cuw_arrays_operand(&hook->call, array, (size_t[]){offset, 0, 0},
                              (size_t[]){bytes, 1, 1});
}

/* The address may be in host or device memory. */
static cuw_operand memory_row(CUdeviceptr address, size_t bytes) {
    return cuw_operand_of(cuw_region_linear(address, bytes), CUW_SIDE_ANY);
}

typedef struct HOOK_LAYOUT {
    CUarray dstArray;
    size_t dstOffset;
    CUdeviceptr srcDevice;
    size_t ByteCount;
} to_array_arguments;

void hook_copy_to_array(hooked *hook) {
    const to_array_arguments *arguments = HOOK_ARGUMENTS(hook);
    size_t bytes = arguments->ByteCount;
    cuw_transfer copy = {.to = array_row(hook, arguments->dstArray, arguments->dstOffset, bytes),
                         .from = memory_row(arguments->srcDevice, bytes)};
    submit(hook, &copy, 1);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr dstDevice;
    CUarray srcArray;
    size_t srcOffset, ByteCount;
} from_array_arguments;

void hook_copy_from_array(hooked *hook) {
    const from_array_arguments *arguments = HOOK_ARGUMENTS(hook);
    size_t bytes = arguments->ByteCount;
    cuw_transfer copy = {.to = memory_row(arguments->dstDevice, bytes),
                         .from = array_row(hook, arguments->srcArray, arguments->srcOffset, bytes)};
    submit(hook, &copy, 1);
}

typedef struct HOOK_LAYOUT {
    CUarray dstArray;
    size_t dstOffset;
    CUarray srcArray;
    size_t srcOffset, ByteCount;
} between_arrays_arguments;

void hook_copy_between_arrays(hooked *hook) {
    const between_arrays_arguments *arguments = HOOK_ARGUMENTS(hook);
    size_t bytes = arguments->ByteCount;
    cuw_transfer copy = {.to = array_row(hook, arguments->dstArray, arguments->dstOffset, bytes),
                         .from = array_row(hook, arguments->srcArray, arguments->srcOffset, bytes)};
    submit(hook, &copy, 1);
}

#if CUDA_VERSION >= 12080
static void submit_batch(hooked *hook, const void *batch, size_t count,
                         cuw_transfer (*translate)(const void *batch, size_t index)) {
    cuw_transfer *copies = count ? cuw_heap_alloc(cuw_bytes(count, sizeof *copies)) : NULL;
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = translate(batch, i);
        copies[i].batched = true;
    }
    if (copies)
        submit(hook, copies, count);
    else
        hook_unchecked_work(hook);
    cuw_heap_free(copies);
}

static cuw_transfer with_attributes(cuw_transfer copy, const CUmemcpyAttributes *attributes) {
    copy.source_read_in_call =
        attributes && attributes->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    return copy;
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr *dsts, *srcs;
    size_t *sizes;
    size_t count;
    CUmemcpyAttributes *attrs;
    size_t *attrsIdxs;
    size_t numAttrs;
} batch_arguments;

/* Attribute set i applies to the copies from attrsIdxs[i] up to the index of the next set. */
static cuw_transfer batch_entry(const void *batch, size_t index) {
    const batch_arguments *arguments = batch;
    size_t set = arguments->attrs && arguments->attrsIdxs ? arguments->numAttrs : 0;
    while (set && arguments->attrsIdxs[set - 1] > index)
        set--;
    return with_attributes(
        linear(arguments->dsts[index], arguments->srcs[index], arguments->sizes[index], CUW_INFER),
        set ? &arguments->attrs[set - 1] : NULL);
}

void hook_copy_batch(hooked *hook) {
    const batch_arguments *arguments = HOOK_ARGUMENTS(hook);
    bool complete = arguments->dsts && arguments->srcs && arguments->sizes;
    submit_batch(hook, arguments, complete ? arguments->count : 0, batch_entry);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr dst, src;
    size_t size;
    CUmemcpyAttributes *attr;
} with_attributes_arguments;

static cuw_transfer only_entry(const void *batch, size_t index) {
    const with_attributes_arguments *arguments = batch;
    (void)index;
    return with_attributes(linear(arguments->dst, arguments->src, arguments->size, CUW_INFER),
                           arguments->attr);
}

void hook_copy_with_attributes(hooked *hook) {
    submit_batch(hook, HOOK_ARGUMENTS(hook), 1, only_entry);
}

static cuw_operand operand(const CUmemcpy3DOperand *end, const CUextent3D *size, bool opaque) {
    size_t pitch = end->op.ptr.rowLength ? end->op.ptr.rowLength : size->width;
    size_t height = end->op.ptr.layerHeight ? end->op.ptr.layerHeight : size->height;
    return end_of(opaque ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED, NULL, end->op.ptr.ptr,
                  cuw_region_3d(0, pitch, height, size->width, size->height, size->depth));
}

/* If the source or destination is a CUDA array, the extent is in elements whose size the call does
 * not give, so the copy is not checked. */
static cuw_transfer batch_3d_entry(const void *batch, size_t index) {
    const CUDA_MEMCPY3D_BATCH_OP *copy = (const CUDA_MEMCPY3D_BATCH_OP *)batch + index;
    bool opaque = copy->dst.type != CU_MEMCPY_OPERAND_TYPE_POINTER ||
                  copy->src.type != CU_MEMCPY_OPERAND_TYPE_POINTER;
    if (opaque)
        cuw_count_unchecked("batched copies of CUDA arrays");
    return (cuw_transfer){.to = operand(&copy->dst, &copy->extent, opaque),
                          .from = operand(&copy->src, &copy->extent, opaque),
                          .source_read_in_call =
                              copy->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
}

typedef struct HOOK_LAYOUT {
    size_t numOps;
    CUDA_MEMCPY3D_BATCH_OP *opList;
} batch_3d_arguments;

void hook_copy_3d_batch(hooked *hook) {
    const batch_3d_arguments *arguments = HOOK_ARGUMENTS(hook);
    submit_batch(hook, arguments->opList, arguments->opList ? arguments->numOps : 0,
                 batch_3d_entry);
}

typedef struct HOOK_LAYOUT {
    CUDA_MEMCPY3D_BATCH_OP *op;
} with_attributes_3d_arguments;

void hook_copy_3d_with_attributes(hooked *hook) {
    const with_attributes_3d_arguments *arguments = HOOK_ARGUMENTS(hook);
    submit_batch(hook, arguments->op, arguments->op ? 1 : 0, batch_3d_entry);
}
#else
void hook_copy_batch(hooked *hook) {
    hook_unchecked_work(hook);
}

void hook_copy_with_attributes(hooked *hook) {
    hook_unchecked_work(hook);
}

void hook_copy_3d_batch(hooked *hook) {
    hook_unchecked_work(hook);
}

void hook_copy_3d_with_attributes(hooked *hook) {
    hook_unchecked_work(hook);
}
#endif

static void fill(hooked *hook, cuw_region region) {
    submit(hook, &(cuw_transfer){.to = cuw_operand_of(region, CUW_SIDE_DEVICE), .is_fill = true},
           1);
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr dstDevice;
    HOOK_NARROW unsigned ui;
    size_t N;
} fill_arguments;

/* Here and in hook_fill_2d, the detail is the size of an element. In the 8-bit and 16-bit
 * functions, `ui` has a narrower type. */
void hook_fill(hooked *hook) {
    const fill_arguments *arguments = HOOK_ARGUMENTS(hook);
    fill(hook,
         cuw_region_linear(arguments->dstDevice, cuw_bytes(arguments->N, (size_t)hook->detail)));
}

typedef struct HOOK_LAYOUT {
    CUdeviceptr dstDevice;
    size_t dstPitch;
    HOOK_NARROW unsigned ui;
    size_t Width, Height;
} fill_2d_arguments;

void hook_fill_2d(hooked *hook) {
    const fill_2d_arguments *arguments = HOOK_ARGUMENTS(hook);
    fill(hook, cuw_region_2d(arguments->dstDevice, arguments->dstPitch,
                             cuw_bytes(arguments->Width, (size_t)hook->detail), arguments->Height));
}
