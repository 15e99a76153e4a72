/* Hooks of copies and fills. */
#include "entry/preload/transfers.h"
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
    cuw_transfer_direct(&copy, direction);
    return copy;
}

void hook_copy(hooked *hook) {
    cuw_transfer copy = linear(hook->words[0], hook->words[1], hook->words[2], hook->detail);
    submit(hook, &copy, 1);
}

void hook_copy_peer(hooked *hook) {
    cuw_transfer copy =
        linear(hook->words[0], hook->words[2], hook->words[4], CUW_DEVICE_TO_DEVICE);
    copy.peer = true;
    submit(hook, &copy, 1);
}

/* `region` starts at the offset from the end's pointer. */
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

void hook_copy_2d(hooked *hook) {
    const CUDA_MEMCPY2D *p = (const CUDA_MEMCPY2D *)hook->words[0];
    if (p)
        submit(
            hook,
            &(cuw_transfer){.to = END_2D(&hook->call, p, dst), .from = END_2D(&hook->call, p, src)},
            1);
    else
        hook_watch(hook);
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

/* The detail says whether it is the function for peers. */
void hook_copy_3d(hooked *hook) {
    const CUDA_MEMCPY3D *p = (const CUDA_MEMCPY3D *)hook->words[0];
    if (!p) {
        hook_watch(hook);
        return;
    }
    cuw_transfer copy = hook_transfer_3d(&hook->call, p);
    copy.peer = hook->detail;
    submit(hook, &copy, 1);
}

/* An array takes two words, the second for its offset. */
static cuw_operand row_end(hooked *hook, const uintptr_t *words, bool is_array, size_t bytes) {
    return is_array ? cuw_arrays_operand(&hook->call, (const void *)words[0],
                                         (size_t[]){words[1], 0, 0}, (size_t[]){bytes, 1, 1})
                    : cuw_operand_of(cuw_region_linear(words[0], bytes), CUW_SIDE_ANY);
}

/* The detail has a bit for each end that is an array, the destination first. */
void hook_copy_row(hooked *hook) {
    bool to_array = hook->detail & 1, from_array = hook->detail & 2;
    size_t bytes = hook->words[2 + to_array + from_array];
    submit(hook,
           &(cuw_transfer){.to = row_end(hook, hook->words, to_array, bytes),
                           .from = row_end(hook, hook->words + 1 + to_array, from_array, bytes)},
           1);
}

#if CUDA_VERSION >= 12080
static void submit_batch(hooked *hook, size_t count,
                         cuw_transfer (*translate)(const hooked *hook, size_t index)) {
    cuw_transfer *copies = count ? cuw_heap_alloc(cuw_bytes(count, sizeof *copies)) : NULL;
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = translate(hook, i);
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

/* Each set of attributes holds from its index up to the next one's. */
static cuw_transfer batch_entry(const hooked *hook, size_t index) {
    const uintptr_t *const *lists = (const uintptr_t *const *)hook->words;
    const CUmemcpyAttributes *attributes = (const CUmemcpyAttributes *)hook->words[4];
    size_t set = attributes && lists[5] ? hook->words[6] : 0;
    while (set && lists[5][set - 1] > index)
        set--;
    return with_attributes(linear(lists[0][index], lists[1][index], lists[2][index], CUW_INFER),
                           set ? &attributes[set - 1] : NULL);
}

void hook_copy_batch(hooked *hook) {
    bool complete = hook->words[0] && hook->words[1] && hook->words[2];
    submit_batch(hook, complete ? hook->words[3] : 0, batch_entry);
}

static cuw_transfer only_entry(const hooked *hook, size_t index) {
    (void)index;
    return with_attributes(linear(hook->words[0], hook->words[1], hook->words[2], CUW_INFER),
                           (const CUmemcpyAttributes *)hook->words[3]);
}

void hook_copy_with_attributes(hooked *hook) {
    submit_batch(hook, 1, only_entry);
}

static cuw_operand operand(const CUmemcpy3DOperand *end, const CUextent3D *size, bool opaque) {
    size_t pitch = end->op.ptr.rowLength ? end->op.ptr.rowLength : size->width;
    size_t height = end->op.ptr.layerHeight ? end->op.ptr.layerHeight : size->height;
    return end_of(opaque ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED, NULL, end->op.ptr.ptr,
                  cuw_region_3d(0, pitch, height, size->width, size->height, size->depth));
}

/* With an array at either end, the extent counts elements of a size that only the array knows. */
static cuw_transfer batch_3d_entry(const hooked *hook, size_t index) {
    const CUDA_MEMCPY3D_BATCH_OP *copy =
        (const CUDA_MEMCPY3D_BATCH_OP *)hook->words[hook->detail] + index;
    bool opaque = copy->dst.type != CU_MEMCPY_OPERAND_TYPE_POINTER ||
                  copy->src.type != CU_MEMCPY_OPERAND_TYPE_POINTER;
    if (opaque)
        cuw_count_unchecked("batched copies of CUDA arrays");
    return (cuw_transfer){.to = operand(&copy->dst, &copy->extent, opaque),
                          .from = operand(&copy->src, &copy->extent, opaque),
                          .source_read_in_call =
                              copy->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
}

/* The detail is the index of the list among the arguments. A count comes before it, unless it is
 * the first and holds one copy. */
void hook_copy_3d_batch(hooked *hook) {
    size_t count = hook->detail ? hook->words[0] : 1;
    submit_batch(hook, hook->words[hook->detail] ? count : 0, batch_3d_entry);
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
#endif

static void fill(hooked *hook, cuw_region region) {
    submit(hook, &(cuw_transfer){.to = cuw_operand_of(region, CUW_SIDE_DEVICE), .is_fill = true},
           1);
}

void hook_fill(hooked *hook) {
    fill(hook, cuw_region_linear(hook->words[0], cuw_bytes(hook->words[2], (size_t)hook->detail)));
}

void hook_fill_2d(hooked *hook) {
    fill(hook, cuw_region_2d(hook->words[0], hook->words[1],
                             cuw_bytes(hook->words[3], (size_t)hook->detail), hook->words[4]));
}
