/* cuwarden: a checking CUDA allocator. The calls mirror the CUDA runtime's names and argument
 * order.
 *
 * A call that fails a check is reported, is not carried out, and returns the cause. Every call is
 * thread-safe. The macros pass the call site to the _at functions and evaluate each argument once.
 * With -DCUW_DISABLE they become plain cudart calls, and no cuwarden library is needed. */
#ifndef CUWARDEN_H
#define CUWARDEN_H

#include "detail/site.h"
#include "types.h"

#ifdef CUW_DISABLE
#include <cuda_runtime_api.h>
#define CUW_API static inline
#else
#define CUW_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Allocation. On failure *ptr is null. A request for zero bytes succeeds with null. ---- */

CUW_API cuw_status cuw_alloc_at(void **ptr, size_t bytes, const cuw_alloc_options *options,
                                const cuw_site *site);
CUW_API cuw_status cuw_malloc_pitch_at(void **ptr, size_t *pitch, size_t width, size_t height,
                                       const cuw_site *site);
/* Waits for the device, then moves *ptr to a new block with the same space, label, alignment and
 * owner. On failure *ptr and its block are unchanged. Only the CUW_ZERO and CUW_KEEP options apply,
 * unless *ptr is null, in which case this is a plain allocation. */
CUW_API cuw_status cuw_realloc_at(void **ptr, size_t bytes, const cuw_alloc_options *options,
                                  const cuw_site *site);
CUW_API cuw_status cuw_host_register_at(void *ptr, size_t bytes, unsigned cuda_flags,
                                        const cuw_site *site);

#define CUW_ALLOC_(ptr, name, bytes, ...) \
    cuw_alloc_at(CUW_OUT_(ptr), bytes, CUW_OPTIONS_(__VA_ARGS__), CUW_SITE_NAMED_(name))

#define cuw_alloc(ptr, bytes, options) \
    cuw_alloc_at(CUW_OUT_(ptr), bytes, options, CUW_SITE_NAMED_(#ptr))
#define cuw_malloc(ptr, bytes) CUW_ALLOC_(ptr, #ptr, bytes, CUW_SPACE_DEVICE, 0, 0, NULL, NULL, 0)
/* The macros below take (ptr, bytes[, cuda_flags]). */
#define CUW_FLAGGED_(space, ptr, name, ...)                                    \
    CUW_ALLOC_(ptr, name, CUW_FIRST_(__VA_ARGS__, 0), space, 0, 0, NULL, NULL, \
               CUW_SECOND_(__VA_ARGS__, 0, 0))
#define cuw_malloc_host(ptr, ...) CUW_FLAGGED_(CUW_SPACE_PINNED, ptr, #ptr, __VA_ARGS__)
#define cuw_host_alloc(ptr, ...) CUW_FLAGGED_(CUW_SPACE_PINNED, ptr, #ptr, __VA_ARGS__)
#define cuw_malloc_managed(ptr, ...) CUW_FLAGGED_(CUW_SPACE_MANAGED, ptr, #ptr, __VA_ARGS__)
#define cuw_malloc_async(ptr, bytes, stream) \
    CUW_ALLOC_(ptr, #ptr, bytes, CUW_SPACE_DEVICE, CUW_ASYNC, 0, stream, NULL, 0)
#define cuw_malloc_aligned(ptr, bytes, alignment) \
    CUW_ALLOC_(ptr, #ptr, bytes, CUW_SPACE_DEVICE, 0, alignment, NULL, NULL, 0)
#define cuw_calloc(ptr, count, element_size)                                                   \
    CUW_ALLOC_(ptr, #ptr, cuw_bytes(count, element_size), CUW_SPACE_DEVICE, CUW_ZERO, 0, NULL, \
               NULL, 0)
#define cuw_malloc_pitch(ptr, pitch, width, height) \
    cuw_malloc_pitch_at(CUW_OUT_(ptr), pitch, width, height, CUW_SITE_NAMED_(#ptr))
#define CUW_REALLOC_(space, ptr, name, bytes, flags)                                   \
    cuw_realloc_at(CUW_OUT_(ptr), bytes, CUW_OPTIONS_(space, flags, 0, NULL, NULL, 0), \
                   CUW_SITE_NAMED_(name))
#define cuw_realloc(ptr, bytes, flags) CUW_REALLOC_(CUW_SPACE_DEVICE, ptr, #ptr, bytes, flags)
#define cuw_realloc_host(ptr, bytes, flags) CUW_REALLOC_(CUW_SPACE_PINNED, ptr, #ptr, bytes, flags)
#define cuw_host_register(ptr, bytes, cuda_flags) \
    cuw_host_register_at(ptr, bytes, cuda_flags, CUW_SITE_WITH_(#ptr, CUW_ROOM_(ptr), SIZE_MAX))

/* These allocate by element count: (&pointer, count[, flags]). The flags are CUW_ZERO and
 * CUW_KEEP. */
#define CUW_NEW_(space, ptr, name, ...)                                                       \
    CUW_ALLOC_(ptr, name, cuw_bytes(CUW_FIRST_(__VA_ARGS__, 0), CUW_ELEMENT_(*(ptr))), space, \
               CUW_SECOND_(__VA_ARGS__, 0, 0), 0, NULL, NULL, 0)
#define cuw_new(ptr, ...) CUW_NEW_(CUW_SPACE_DEVICE, ptr, #ptr, __VA_ARGS__)
#define cuw_new_host(ptr, ...) CUW_NEW_(CUW_SPACE_PINNED, ptr, #ptr, __VA_ARGS__)
#define cuw_new_managed(ptr, ...) CUW_NEW_(CUW_SPACE_MANAGED, ptr, #ptr, __VA_ARGS__)

/* ---- Release. Null is allowed, and a block that plain CUDA allocated is freed by CUDA. ---- */

CUW_API cuw_status cuw_free_at(void *ptr, cuw_release how, cuw_stream stream, const cuw_site *site);

/* cuw_free and cuw_free_host are also functions, so that they can be used as deleters. */
static inline cuw_status cuw_free(void *ptr) {
    return cuw_free_at(ptr, CUW_RELEASE_DEVICE, NULL, NULL);
}
static inline cuw_status cuw_free_host(void *ptr) {
    return cuw_free_at(ptr, CUW_RELEASE_HOST, NULL, NULL);
}

#define cuw_free(ptr) cuw_free_at(ptr, CUW_RELEASE_DEVICE, NULL, CUW_HERE)
#define cuw_free_host(ptr) cuw_free_at(ptr, CUW_RELEASE_HOST, NULL, CUW_HERE)
#define cuw_free_async(ptr, stream) cuw_free_at(ptr, CUW_RELEASE_ASYNC, stream, CUW_HERE)
#define cuw_host_unregister(ptr) cuw_free_at(ptr, CUW_RELEASE_UNREGISTER, NULL, CUW_HERE)

/* ---- Copies and fills. The stream is used only if the flags have CUW_ASYNC. ---- */

CUW_API cuw_status cuw_memcpy_at(void *dst, const void *src, size_t bytes, int direction,
                                 unsigned flags, cuw_stream stream, const cuw_site *site);
CUW_API cuw_status cuw_memcpy_2d_at(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
                                    size_t width, size_t height, int direction, unsigned flags,
                                    cuw_stream stream, const cuw_site *site);
CUW_API cuw_status cuw_memset_at(void *ptr, int value, size_t bytes, unsigned flags,
                                 cuw_stream stream, const cuw_site *site);
CUW_API cuw_status cuw_memset_2d_at(void *ptr, size_t pitch, int value, size_t width, size_t height,
                                    unsigned flags, cuw_stream stream, const cuw_site *site);

/* As in the runtime's C++ forms, the _async macros' last argument, the stream, may be left out. */
#define cuw_memcpy(dst, src, bytes, direction) \
    cuw_memcpy_at(dst, src, bytes, CUW_INT_(direction), 0, NULL, CUW_SITE_TWO_(dst, src))
#define cuw_memcpy_async(dst, src, bytes, ...)                                      \
    cuw_memcpy_at(dst, src, bytes, CUW_INT_(CUW_FIRST_(__VA_ARGS__, 0)), CUW_ASYNC, \
                  CUW_SECOND_(__VA_ARGS__, NULL, 0), CUW_SITE_TWO_(dst, src))
#define cuw_memcpy_2d(dst, dst_pitch, src, src_pitch, width, height, direction)                   \
    cuw_memcpy_2d_at(dst, dst_pitch, src, src_pitch, width, height, CUW_INT_(direction), 0, NULL, \
                     CUW_SITE_TWO_(dst, src))
#define cuw_memcpy_2d_async(dst, dst_pitch, src, src_pitch, width, height, ...) \
    cuw_memcpy_2d_at(dst, dst_pitch, src, src_pitch, width, height,             \
                     CUW_INT_(CUW_FIRST_(__VA_ARGS__, 0)), CUW_ASYNC,           \
                     CUW_SECOND_(__VA_ARGS__, NULL, 0), CUW_SITE_TWO_(dst, src))
#define cuw_memset(ptr, value, bytes) cuw_memset_at(ptr, value, bytes, 0, NULL, CUW_SITE_ONE_(ptr))
#define cuw_memset_async(ptr, value, ...)                            \
    cuw_memset_at(ptr, value, CUW_FIRST_(__VA_ARGS__, 0), CUW_ASYNC, \
                  CUW_SECOND_(__VA_ARGS__, NULL, 0), CUW_SITE_ONE_(ptr))
#define cuw_memset_2d(ptr, pitch, value, width, height) \
    cuw_memset_2d_at(ptr, pitch, value, width, height, 0, NULL, CUW_SITE_ONE_(ptr))
#define cuw_memset_2d_async(ptr, pitch, value, width, ...)                            \
    cuw_memset_2d_at(ptr, pitch, value, width, CUW_FIRST_(__VA_ARGS__, 0), CUW_ASYNC, \
                     CUW_SECOND_(__VA_ARGS__, NULL, 0), CUW_SITE_ONE_(ptr))

/* These count elements, not bytes. A copy between different element types does not compile. */
#define cuw_copy(dst, src, count, direction) \
    (CUW_SAME_TYPE_(dst, src), cuw_memcpy(dst, src, cuw_bytes(count, CUW_ELEMENT_(dst)), direction))
#define cuw_copy_async(dst, src, count, ...) \
    (CUW_SAME_TYPE_(dst, src),               \
     cuw_memcpy_async(dst, src, cuw_bytes(count, CUW_ELEMENT_(dst)), __VA_ARGS__))
#define cuw_zero(ptr, count) cuw_memset(ptr, 0, cuw_bytes(count, CUW_ELEMENT_(ptr)))

/* ---- Devices and streams, for code that must also run on the host backend. ---- */

CUW_API cuw_status cuw_set_device_at(int device, const cuw_site *site);
CUW_API cuw_status cuw_device_synchronize_at(const cuw_site *site);
/* Resets the current device. Blocks that are still live on it are reported as leaks. */
CUW_API cuw_status cuw_device_reset_at(const cuw_site *site);
CUW_API cuw_status cuw_stream_create_at(cuw_stream *stream, unsigned cuda_flags,
                                        const cuw_site *site);
CUW_API cuw_status cuw_stream_destroy_at(cuw_stream stream, const cuw_site *site);
CUW_API cuw_status cuw_stream_synchronize_at(cuw_stream stream, const cuw_site *site);

#define cuw_set_device(device) cuw_set_device_at(device, CUW_HERE)
#define cuw_device_synchronize() cuw_device_synchronize_at(CUW_HERE)
#define cuw_device_reset() cuw_device_reset_at(CUW_HERE)
#define cuw_stream_create(stream) cuw_stream_create_at(stream, 0, CUW_HERE)
#define cuw_stream_create_with_flags(stream, cuda_flags) \
    cuw_stream_create_at(stream, cuda_flags, CUW_HERE)
#define cuw_stream_destroy(stream) cuw_stream_destroy_at(stream, CUW_HERE)
#define cuw_stream_synchronize(stream) cuw_stream_synchronize_at(stream, CUW_HERE)

/* Tells the race checker that `waiter` has been made to wait for the work queued in `waited`. With
 * the option races=on, call this after each wait that you make through plain CUDA. It is not needed
 * under `cuwarden run`. */
CUW_API cuw_status cuw_note_wait_at(cuw_stream waiter, cuw_stream waited, const cuw_site *site);

#define CUW_THE_HOST ((cuw_stream)-1)    /* A value for `waiter`. */
#define CUW_ALL_STREAMS ((cuw_stream)-2) /* A value for `waited`. */
#define cuw_note_wait(waiter, waited) cuw_note_wait_at(waiter, waited, CUW_HERE)

/* Returns "cuda" or "host". Kernels do not run on the host backend. */
CUW_API const char *cuw_backend_name(void);

/* ---- Owners: named groups of blocks. ---- */

CUW_API cuw_status cuw_owner_create_at(cuw_owner **owner, const char *name, const cuw_site *site);
/* Frees a block of any space. A block that does not belong to this owner is refused. */
CUW_API cuw_status cuw_owner_free_at(cuw_owner *owner, void *ptr, const cuw_site *site);
/* Destroys the owner, and frees or reports its remaining blocks. Reported blocks give
 * CUW_ERROR_LEAK, stay allocated, and are not reported again at exit. */
CUW_API cuw_status cuw_owner_destroy_at(cuw_owner *owner, cuw_leftovers leftovers,
                                        const cuw_site *site);

#define cuw_owner_create(owner, name) cuw_owner_create_at(owner, name, CUW_HERE)
#define cuw_owner_malloc(owner, ptr, bytes) \
    CUW_ALLOC_(ptr, #ptr, bytes, CUW_SPACE_DEVICE, 0, 0, NULL, owner, 0)
#define cuw_owner_free(owner, ptr) cuw_owner_free_at(owner, ptr, CUW_HERE)
#define cuw_owner_destroy(owner, leftovers) cuw_owner_destroy_at(owner, leftovers, CUW_HERE)

/* ---- Pools: tell cuwarden of the sub-blocks that your own allocator hands out. ---- */

CUW_API cuw_status cuw_pool_create_at(cuw_pool **pool, const char *name, const cuw_site *site);
/* Declares the `bytes` bytes at ptr to be a sub-block, from when the work already in the stream has
 * ended. The `room` bytes after them become a red zone, so the pool must leave those unused. */
CUW_API cuw_status cuw_pool_carve_at(cuw_pool *pool, void *ptr, size_t bytes, size_t room,
                                     const char *label, cuw_stream stream, const cuw_site *site);
/* Returns the sub-block and its red zone to the pool, once the work already in the stream has
 * ended. */
CUW_API cuw_status cuw_pool_return_at(cuw_pool *pool, void *ptr, cuw_stream stream,
                                      const cuw_site *site);
/* Forgets the remaining sub-blocks, after reporting them if `leftovers` says so. Frees no
 * memory. */
CUW_API cuw_status cuw_pool_destroy_at(cuw_pool *pool, cuw_leftovers leftovers,
                                       const cuw_site *site);

#define cuw_pool_create(pool, name) cuw_pool_create_at(pool, name, CUW_HERE)
#define cuw_pool_carve(pool, ptr, bytes, room, label, stream) \
    cuw_pool_carve_at(pool, ptr, bytes, room, label, stream, CUW_HERE)
#define cuw_pool_return(pool, ptr, stream) cuw_pool_return_at(pool, ptr, stream, CUW_HERE)
#define cuw_pool_destroy(pool, leftovers) cuw_pool_destroy_at(pool, leftovers, CUW_HERE)

/* ---- Red zones. ---- */

/* Waits for the device and checks every red zone and freed block. Returns CUW_ERROR_KERNEL_OVERFLOW
 * if it finds a stray write that has not been reported yet. */
CUW_API cuw_status cuw_check_zones_at(const cuw_site *site);

#define cuw_check_zones() cuw_check_zones_at(CUW_HERE)

/* ---- Pointer queries. ---- */

/* Describes the memory that ptr points to. Any pointer is allowed, and none causes a finding. */
CUW_API cuw_status cuw_query(const void *ptr, cuw_pointer_info *info);
/* Asserts that `side` may use `bytes` bytes at ptr + offset, all in the block that holds ptr. */
CUW_API cuw_status cuw_check_range_at(const void *ptr, size_t offset, size_t bytes, cuw_side side,
                                      const cuw_site *site);

#define cuw_check_device(ptr, bytes) \
    cuw_check_range_at(ptr, 0, bytes, CUW_SIDE_DEVICE, CUW_SITE_ONE_(ptr))
#define cuw_check_host(ptr, bytes) \
    cuw_check_range_at(ptr, 0, bytes, CUW_SIDE_HOST, CUW_SITE_ONE_(ptr))

/* ---- Comparison of any two ranges, after the default stream's work. ---- */

/* Sets *first_difference to the first offset that differs, to `bytes` if the ranges are equal, and
 * to 0 on failure. The flags are CUW_HOST_AND_DEVICE and CUW_EXPECT. With CUW_EXPECT,
 * first_difference may be null. */
CUW_API cuw_status cuw_compare_at(const void *a, const void *b, size_t bytes, unsigned flags,
                                  size_t *first_difference, const cuw_site *site);

#define cuw_compare(a, b, bytes, first_difference) \
    cuw_compare_at(a, b, bytes, 0, first_difference, CUW_SITE_TWO_(a, b))
#define cuw_compare_host_device(host, device, bytes, first_difference)         \
    cuw_compare_at(host, device, bytes, CUW_HOST_AND_DEVICE, first_difference, \
                   CUW_SITE_TWO_(host, device))
#define cuw_expect_equal(a, b, bytes) \
    cuw_compare_at(a, b, bytes, CUW_EXPECT, NULL, CUW_SITE_TWO_(a, b))
#define cuw_expect_host_equals_device(host, device, bytes)                      \
    cuw_compare_at(host, device, bytes, CUW_EXPECT | CUW_HOST_AND_DEVICE, NULL, \
                   CUW_SITE_TWO_(host, device))

/* Compares `count` elements, or that many in each row. With CUW_EXPECT, a mismatch is a finding and
 * `result` may be null. */
CUW_API cuw_status cuw_compare_values_at(const void *a, const void *b, size_t count,
                                         const cuw_compare_options *options,
                                         cuw_compare_result *result, const cuw_site *site);
/* Sets *index to the index of the first NaN or infinity, or to the number of elements if there is
 * none. It uses these options: type, stream, rows, pitch[0], shape and the CUW_EXPECT flag. With
 * CUW_EXPECT, `index` may be null. */
CUW_API cuw_status cuw_find_nonfinite_at(const void *values, size_t count,
                                         const cuw_compare_options *options, size_t *index,
                                         const cuw_site *site);

#define cuw_compare_values(a, b, count, options, result) \
    cuw_compare_values_at(a, b, count, options, result, CUW_SITE_TWO_(a, b))
#define cuw_find_nonfinite(values, count, options, index) \
    cuw_find_nonfinite_at(values, count, options, index, CUW_SITE_ONE_(values))

/* Compares the array with the next file in the named series of golden files, or records that file
 * if the option `golden` says so. A mismatch is a finding. pitch[1] is not used. */
CUW_API cuw_status cuw_expect_golden_at(const char *name, const void *values, size_t count,
                                        const cuw_compare_options *options, const cuw_site *site);

#define cuw_expect_golden(name, values, count, options) \
    cuw_expect_golden_at(name, values, count, options, CUW_SITE_ONE_(values))

/* ---- Stale copies. ---- */

/* Declares that two arrays are the host and device copies of the same data, and that both are up to
 * date. The pair lasts until either array is freed or paired again. A mirror is already a pair. */
CUW_API cuw_status cuw_pair_at(const void *host, const void *device, size_t bytes,
                               const cuw_site *site);

#define cuw_pair(host, device, bytes) cuw_pair_at(host, device, bytes, CUW_SITE_TWO_(host, device))

/* ---- Leaks and statistics. ---- */

CUW_API cuw_checkpoint cuw_checkpoint_now(void);
/* Reports the blocks allocated between two checkpoints that are still live. */
CUW_API cuw_status cuw_check_leaks_at(cuw_checkpoint from, cuw_checkpoint to, const cuw_site *site);
/* Marks the block that holds ptr as meant to live until exit. */
CUW_API cuw_status cuw_keep_at(const void *ptr, const cuw_site *site);
/* `space` is a cuw_space or CUW_ALL_SPACES. */
CUW_API cuw_status cuw_get_stats(int space, cuw_stats *stats);

#define cuw_check_leaks(from, to) cuw_check_leaks_at(from, to, CUW_HERE)
#define cuw_keep(ptr) cuw_keep_at(ptr, CUW_HERE)

/* ---- Statuses and findings. ---- */

/* Returns the calling thread's last failure and resets it to CUW_OK, like cudaGetLastError. */
CUW_API cuw_status cuw_get_last_status(void);

/* Returns the calling thread's last finding, even if a filter accepted it, or null if there was
 * none. The result is valid until the thread's next finding. */
CUW_API const cuw_finding *cuw_get_last_finding(void);

/* The filter sees each finding before it is written. If the filter returns nonzero, the finding is
 * expected: it is counted, but is not written and does not affect the exit status. */
CUW_API void cuw_set_filter(cuw_filter filter, void *user);
/* The handler sees each unexpected finding after it has been written. The handler need not return,
 * so it can call MPI_Abort. Both callbacks may use the API, and may run on several threads at
 * once. */
CUW_API void cuw_set_handler(cuw_handler handler, void *user);

static inline const char *cuw_status_string(cuw_status status) {
    static const char *const names[] = {
        "ok",           "bad-argument",    "out-of-memory",  "null-pointer", "wrong-direction",
        "wrong-space",  "out-of-bounds",   "overlap",        "bad-size",     "double-free",
        "invalid-free", "mismatched-free", "use-after-free", "leak",         "kernel-overflow",
        "kernel-fault", "mismatch",        "wrong-owner",    "cuda-error"};
    const size_t index = CUW_INT_(status) & 0xffff;
    return index < sizeof names / sizeof *names ? names[index] : "unknown";
}

/* Converts a status for use with an existing CUDA_CHECK macro. Returns the cudaError_t that caused
 * the calling thread's latest failure with this status, or else the closest equivalent. */
CUW_API int cuw_cuda_code(cuw_status status);
#define cuw_to_cuda(status) ((cudaError_t)cuw_cuda_code(status))

#ifdef CUW_DISABLE
#include "detail/disabled.h"
#endif
#include "mirror.h"

#ifdef __cplusplus
}
#endif

#endif
