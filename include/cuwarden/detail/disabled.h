/* The API under -DCUW_DISABLE: plain cudart calls, with no checks and no cuwarden library to link.
 * The program's results stay the same. Include <cuwarden/cuwarden.h> rather than this file. */
#ifndef CUWARDEN_DISABLED_H
#define CUWARDEN_DISABLED_H

#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#endif

/* The record of a block that has an owner or an alignment above 256. Other blocks need none. All
 * translation units share the weak definitions below, even units built with another release, so
 * this layout must not change. */
typedef struct cuw_extra_ {
    struct cuw_extra_ *next;
    void *ptr, *start;
    size_t alignment;
    cuw_owner *owner;
} cuw_extra_;
enum { CUW_BUCKETS_ = 1021 };
__attribute__((weak, visibility("default"))) cuw_extra_ *cuw_extras_[CUW_BUCKETS_];
__attribute__((weak, visibility("default"))) char cuw_extras_busy_;
__attribute__((weak, visibility("default"))) __thread cuw_status cuw_last_;
__attribute__((weak, visibility("default"))) __thread int cuw_last_code_;

static inline cuw_status cuw_failed_(cuw_status status) {
    return cuw_last_ = status;
}

static inline cuw_status cuw_from_(cudaError_t error) {
    if (error == cudaSuccess)
        return CUW_OK;
    if (error == cudaErrorMemoryAllocation)
        return cuw_failed_(CUW_ERROR_OUT_OF_MEMORY);
    cuw_last_code_ = (int)error;
    return cuw_failed_(CUW_ERROR_CUDA);
}

static inline void cuw_lock_(void) {
    while (__atomic_test_and_set(&cuw_extras_busy_, __ATOMIC_ACQUIRE)) {
    }
}

static inline void cuw_unlock_(void) {
    __atomic_clear(&cuw_extras_busy_, __ATOMIC_RELEASE);
}

/* Returns the link that points to ptr's record, or else the null link that ends its bucket. The
 * caller holds the lock. */
static inline cuw_extra_ **cuw_link_(const void *ptr) {
    cuw_extra_ **link = &cuw_extras_[(uintptr_t)ptr % CUW_BUCKETS_];
    while (*link && (*link)->ptr != ptr)
        link = &(*link)->next;
    return link;
}

/* The runtime has no call that gives a block's size, so this asks it for the driver's function. */
static inline cudaError_t cuw_block_of_(const void *ptr, void **base, size_t *bytes) {
    int (*range)(void **, size_t *, const void *) = NULL;
    void *entry = NULL;
#if CUDART_VERSION >= 12050
    cudaError_t error = cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &entry, 12000,
                                                         cudaEnableDefault, NULL);
#else
    cudaError_t error =
        cudaGetDriverEntryPoint("cuMemGetAddressRange", &entry, cudaEnableDefault, NULL);
#endif
    memcpy(&range, &entry, sizeof range);
    if (error != cudaSuccess)
        return error;
    return range && range(base, bytes, ptr) == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

CUW_API cuw_status cuw_query(const void *ptr, cuw_pointer_info *info) {
    struct cudaPointerAttributes attributes;
    const cuw_pointer_info unknown = CUW_POINTER_INFO_INIT;
    cudaError_t error = cudaPointerGetAttributes(&attributes, ptr);
    *info = unknown;
    if (error != cudaSuccess || attributes.type == cudaMemoryTypeUnregistered)
        return cuw_from_(error);
    info->state = CUW_STATE_FOREIGN;
    info->space = (cuw_space)attributes.type;
    info->device = attributes.device;
    if (cuw_block_of_(ptr, &info->base, &info->bytes) == cudaSuccess)
        info->offset = (const char *)ptr - (const char *)info->base;
    return CUW_OK;
}

CUW_API cuw_status cuw_free_at(void *ptr, cuw_release how, cuw_stream stream,
                               const cuw_site *site) {
    if (how == CUW_RELEASE_UNREGISTER)
        return cuw_from_(cudaHostUnregister(ptr));
    cuw_lock_();
    cuw_extra_ **link = cuw_link_(ptr), *extra = *link;
    if (extra)
        *link = extra->next;
    cuw_unlock_();
    ptr = extra ? extra->start : ptr;
    free(extra);
    if (how == CUW_RELEASE_ANY) {
        cuw_pointer_info info;
        cuw_query(ptr, &info);
        how = info.space == CUW_SPACE_PINNED ? CUW_RELEASE_HOST : CUW_RELEASE_DEVICE;
    }
    if (how == CUW_RELEASE_ASYNC)
        return cuw_from_(cudaFreeAsync(ptr, stream));
    return cuw_from_(how == CUW_RELEASE_HOST ? cudaFreeHost(ptr) : cudaFree(ptr));
}

static inline cudaError_t cuw_acquire_(void **ptr, size_t bytes, const cuw_alloc_options *options) {
    if (options->space == CUW_SPACE_PINNED)
        return cudaHostAlloc(ptr, bytes, options->cuda_flags);
    if (options->space == CUW_SPACE_MANAGED)
        return cudaMallocManaged(ptr, bytes,
                                 options->cuda_flags ? options->cuda_flags : cudaMemAttachGlobal);
    return options->flags & CUW_ASYNC ? cudaMallocAsync(ptr, bytes, options->stream)
                                      : cudaMalloc(ptr, bytes);
}

static inline cuw_status cuw_remember_(void **ptr, const cuw_alloc_options *options) {
    cuw_extra_ *extra = (cuw_extra_ *)calloc(1, sizeof *extra);
    if (!extra)
        return cuw_failed_(CUW_ERROR_OUT_OF_MEMORY);
    extra->start = *ptr;
    extra->alignment = options->alignment;
    extra->owner = options->owner;
    if (options->alignment)
        *ptr = (char *)*ptr + (-(uintptr_t)*ptr & (options->alignment - 1));
    extra->ptr = *ptr;
    cuw_lock_();
    *cuw_link_(*ptr) = extra;
    cuw_unlock_();
    return CUW_OK;
}

static inline cuw_status cuw_clear_(void *ptr, size_t bytes, const cuw_alloc_options *options) {
    if (options->space == CUW_SPACE_PINNED) {
        memset(ptr, 0, bytes);
        return CUW_OK;
    }
    const cudaError_t error = cudaMemsetAsync(ptr, 0, bytes, options->stream);
    const int done = error != cudaSuccess || (options->flags & CUW_ASYNC);
    return cuw_from_(done ? error : cudaStreamSynchronize(options->stream));
}

CUW_API cuw_status cuw_alloc_at(void **ptr, size_t bytes, const cuw_alloc_options *options,
                                const cuw_site *site) {
    const cuw_alloc_options plain = CUW_ALLOC_OPTIONS_INIT;
    if (!ptr)
        return cuw_failed_(CUW_ERROR_NULL_POINTER);
    *ptr = NULL;
    options = options ? options : &plain;
    const size_t slack = options->alignment > 256 ? options->alignment : 0;
    if (bytes > SIZE_MAX / 2)
        return cuw_failed_(CUW_ERROR_BAD_SIZE);
    cuw_status status = bytes ? cuw_from_(cuw_acquire_(ptr, bytes + slack, options)) : CUW_OK;
    if (status != CUW_OK || !bytes)
        return status;
    if (slack || options->owner)
        status = cuw_remember_(ptr, options);
    if (status == CUW_OK && (options->flags & CUW_ZERO))
        status = cuw_clear_(*ptr, bytes, options);
    if (status != CUW_OK) {
        cuw_free_at(*ptr, CUW_RELEASE_ANY, NULL, site);
        *ptr = NULL;
    }
    return status;
}

CUW_API cuw_status cuw_malloc_pitch_at(void **ptr, size_t *pitch, size_t width, size_t height,
                                       const cuw_site *site) {
    return cuw_from_(cudaMallocPitch(ptr, pitch, width, height));
}

/* Recovers the options and size that the block at ptr was allocated with. Unless the block is
 * pinned, this also makes its device current. */
static inline cuw_status cuw_recall_(void *ptr, cuw_alloc_options *options, size_t *bytes) {
    cuw_pointer_info info;
    const cuw_status status = cuw_query(ptr, &info);
    if (status != CUW_OK || !info.base)
        return cuw_failed_(status != CUW_OK ? status : CUW_ERROR_INVALID_FREE);
    options->space = info.space;
    cuw_lock_();
    const cuw_extra_ *extra = *cuw_link_(ptr);
    options->alignment = extra ? extra->alignment : 0;
    options->owner = extra ? extra->owner : NULL;
    cuw_unlock_();
    *bytes = info.bytes - (options->alignment > 256 ? options->alignment : 0);
    if (info.space != CUW_SPACE_PINNED)
        return cuw_from_(cudaSetDevice(info.device));
    return cuw_from_(cudaHostGetFlags(&options->cuda_flags, ptr));
}

CUW_API cuw_status cuw_realloc_at(void **ptr, size_t bytes, const cuw_alloc_options *wishes,
                                  const cuw_site *site) {
    if (!*ptr)
        return cuw_alloc_at(ptr, bytes, wishes, site);
    int current = 0;
    cudaGetDevice(&current);
    cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
    size_t kept = 0;
    void *moved = NULL;
    cuw_status status = cuw_recall_(*ptr, &options, &kept);
    options.flags = wishes ? wishes->flags & CUW_ZERO : 0;
    if (status == CUW_OK)
        status = cuw_from_(cudaDeviceSynchronize());
    if (status == CUW_OK)
        status = cuw_alloc_at(&moved, bytes, &options, site);
    if (status == CUW_OK)
        status = cuw_from_(cudaMemcpy(moved, *ptr, kept < bytes ? kept : bytes, cudaMemcpyDefault));
    if (status == CUW_OK)
        status = cuw_from_(cudaDeviceSynchronize());
    cuw_free_at(status == CUW_OK ? *ptr : moved, CUW_RELEASE_ANY, NULL, site);
    if (status == CUW_OK)
        *ptr = moved;
    cudaSetDevice(current);
    return status;
}

CUW_API cuw_status cuw_host_register_at(void *ptr, size_t bytes, unsigned cuda_flags,
                                        const cuw_site *site) {
    return cuw_from_(cudaHostRegister(ptr, bytes, cuda_flags));
}

CUW_API cuw_status cuw_memcpy_at(void *dst, const void *src, size_t bytes, int direction,
                                 unsigned flags, cuw_stream stream, const cuw_site *site) {
    const enum cudaMemcpyKind kind = (enum cudaMemcpyKind)direction;
    if (bytes > SIZE_MAX / 2)
        return cuw_failed_(CUW_ERROR_BAD_SIZE);
    return cuw_from_(flags & CUW_ASYNC ? cudaMemcpyAsync(dst, src, bytes, kind, stream)
                                       : cudaMemcpy(dst, src, bytes, kind));
}

CUW_API cuw_status cuw_memcpy_2d_at(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                                    size_t width, size_t height, int direction, unsigned flags,
                                    cuw_stream stream, const cuw_site *site) {
    const enum cudaMemcpyKind kind = (enum cudaMemcpyKind)direction;
    return cuw_from_(
        flags & CUW_ASYNC
            ? cudaMemcpy2DAsync(dst, dst_pitch, src, src_pitch, width, height, kind, stream)
            : cudaMemcpy2D(dst, dst_pitch, src, src_pitch, width, height, kind));
}

CUW_API cuw_status cuw_memset_at(void *ptr, int value, size_t bytes, unsigned flags,
                                 cuw_stream stream, const cuw_site *site) {
    return cuw_from_(flags & CUW_ASYNC ? cudaMemsetAsync(ptr, value, bytes, stream)
                                       : cudaMemset(ptr, value, bytes));
}

CUW_API cuw_status cuw_memset_2d_at(void *ptr, size_t pitch, int value, size_t width, size_t height,
                                    unsigned flags, cuw_stream stream, const cuw_site *site) {
    return cuw_from_(flags & CUW_ASYNC ? cudaMemset2DAsync(ptr, pitch, value, width, height, stream)
                                       : cudaMemset2D(ptr, pitch, value, width, height));
}

CUW_API cuw_status cuw_set_device_at(int device, const cuw_site *site) {
    return cuw_from_(cudaSetDevice(device));
}

CUW_API cuw_status cuw_device_synchronize_at(const cuw_site *site) {
    return cuw_from_(cudaDeviceSynchronize());
}

CUW_API cuw_status cuw_device_reset_at(const cuw_site *site) {
    return cuw_from_(cudaDeviceReset());
}

CUW_API cuw_status cuw_stream_create_at(cuw_stream *stream, unsigned cuda_flags,
                                        const cuw_site *site) {
    return cuw_from_(cudaStreamCreateWithFlags(stream, cuda_flags));
}

CUW_API cuw_status cuw_stream_destroy_at(cuw_stream stream, const cuw_site *site) {
    return cuw_from_(cudaStreamDestroy(stream));
}

CUW_API cuw_status cuw_stream_synchronize_at(cuw_stream stream, const cuw_site *site) {
    return cuw_from_(cudaStreamSynchronize(stream));
}

CUW_API const char *cuw_backend_name(void) {
    return "cuda";
}

CUW_API cuw_status cuw_owner_create_at(cuw_owner **owner, const char *name, const cuw_site *site) {
    *owner = (cuw_owner *)malloc(1);
    return *owner ? CUW_OK : cuw_failed_(CUW_ERROR_OUT_OF_MEMORY);
}

CUW_API cuw_status cuw_owner_free_at(cuw_owner *owner, void *ptr, const cuw_site *site) {
    return cuw_free_at(ptr, CUW_RELEASE_ANY, NULL, site);
}

/* Detaches one of the owner's blocks in this bucket and returns it, or null if there is none. */
static inline void *cuw_disown_(const cuw_owner *owner, int bucket) {
    cuw_lock_();
    cuw_extra_ *extra = cuw_extras_[bucket];
    while (extra && extra->owner != owner)
        extra = extra->next;
    void *ptr = extra ? extra->ptr : NULL;
    if (extra)
        extra->owner = NULL;
    cuw_unlock_();
    return ptr;
}

CUW_API cuw_status cuw_owner_destroy_at(cuw_owner *owner, cuw_leftovers leftovers,
                                        const cuw_site *site) {
    for (int bucket = 0; owner && bucket < CUW_BUCKETS_; bucket++)
        for (void *ptr = cuw_disown_(owner, bucket); ptr; ptr = cuw_disown_(owner, bucket))
            if (leftovers == CUW_FREE_LEFTOVERS)
                cuw_free_at(ptr, CUW_RELEASE_ANY, NULL, site);
    free(owner);
    return CUW_OK;
}

#include "disabled_compare.h"

CUW_API cuw_status cuw_get_last_status(void) {
    const cuw_status status = cuw_last_;
    cuw_last_ = CUW_OK;
    return status;
}

CUW_API int cuw_cuda_code(cuw_status status) {
    return cuw_nearest_code_(status, cuw_last_code_);
}

/* With no registry there is nothing to check, count or report. */

CUW_API cuw_status cuw_check_range_at(const void *ptr, size_t offset, size_t bytes, cuw_side side,
                                      const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_check_zones_at(const cuw_site *site) {
    return cuw_device_synchronize_at(site); /* The program may rely on this wait. */
}

CUW_API cuw_status cuw_note_wait_at(cuw_stream waiter, cuw_stream waited, const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_pool_create_at(cuw_pool **pool, const char *name, const cuw_site *site) {
    *pool = NULL;
    return CUW_OK;
}

CUW_API cuw_status cuw_pool_carve_at(cuw_pool *pool, void *ptr, size_t bytes, size_t room,
                                     const char *label, cuw_stream stream, const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_pool_return_at(cuw_pool *pool, void *ptr, cuw_stream stream,
                                      const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_pool_destroy_at(cuw_pool *pool, cuw_leftovers leftovers,
                                       const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_checkpoint cuw_checkpoint_now(void) {
    return 0;
}

CUW_API cuw_status cuw_check_leaks_at(cuw_checkpoint from, cuw_checkpoint to,
                                      const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_pair_at(const void *host, const void *device, size_t bytes,
                               const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_expect_golden_at(const char *name, const void *values, size_t count,
                                        const cuw_compare_options *options, const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_keep_at(const void *ptr, const cuw_site *site) {
    return CUW_OK;
}

CUW_API cuw_status cuw_get_stats(int space, cuw_stats *stats) {
    const cuw_stats none = CUW_STATS_INIT;
    *stats = none;
    return CUW_OK;
}

CUW_API const cuw_finding *cuw_get_last_finding(void) {
    return NULL;
}

CUW_API void cuw_set_filter(cuw_filter filter, void *user) {}

CUW_API void cuw_set_handler(cuw_handler handler, void *user) {}

#pragma GCC diagnostic pop

#endif
