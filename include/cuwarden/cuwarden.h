/* cuwarden: a checking CUDA allocator. The calls mirror the runtime's names and argument order.
 *
 * A call that fails a check is reported, is not carried out, and returns the cause. Every call
 * is thread-safe. The macros add the call site to the _at functions and evaluate each argument
 * once. With -DCUW_DISABLE they become plain cudart calls and there is nothing of ours to link. */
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

/* ---- Allocation. On failure *ptr is null; zero bytes succeed and give null. ---- */

CUW_API cuw_status cuw_alloc_at(void **ptr, size_t bytes, const cuw_alloc_options *options,
                                const cuw_site *site);
CUW_API cuw_status cuw_malloc_pitch_at(void **ptr, size_t *pitch, size_t width, size_t height,
                                       const cuw_site *site);
/* Moves *ptr to a block of the same space, label, alignment and owner, after the device's work
 * has ended. On failure *ptr and its block are as they were. Of the options only CUW_ZERO and
 * CUW_KEEP apply, unless *ptr is null and this is a plain allocation. */
CUW_API cuw_status cuw_realloc_at(void **ptr, size_t bytes, const cuw_alloc_options *options,
                                  const cuw_site *site);
CUW_API cuw_status cuw_host_register_at(void *ptr, size_t bytes, unsigned cuda_flags,
                                        const cuw_site *site);

#define CUW_ALLOC_(ptr, name, bytes, ...) \
    cuw_alloc_at(CUW_OUT_(ptr), bytes, CUW_OPTIONS_(__VA_ARGS__), CUW_SITE_NAMED_(name))

#define cuw_alloc(ptr, bytes, options) \
    cuw_alloc_at(CUW_OUT_(ptr), bytes, options, CUW_SITE_NAMED_(#ptr))
#define cuw_malloc(ptr, bytes) CUW_ALLOC_(ptr, #ptr, bytes, CUW_SPACE_DEVICE, 0, 0, NULL, NULL, 0)
/* (ptr, bytes[, cuda_flags]) */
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

/* By element count: (&pointer, count[, flags]), with CUW_ZERO or CUW_KEEP. */
#define CUW_NEW_(space, ptr, name, ...)                                                       \
    CUW_ALLOC_(ptr, name, cuw_bytes(CUW_FIRST_(__VA_ARGS__, 0), CUW_ELEMENT_(*(ptr))), space, \
               CUW_SECOND_(__VA_ARGS__, 0, 0), 0, NULL, NULL, 0)
#define cuw_new(ptr, ...) CUW_NEW_(CUW_SPACE_DEVICE, ptr, #ptr, __VA_ARGS__)
#define cuw_new_host(ptr, ...) CUW_NEW_(CUW_SPACE_PINNED, ptr, #ptr, __VA_ARGS__)
#define cuw_new_managed(ptr, ...) CUW_NEW_(CUW_SPACE_MANAGED, ptr, #ptr, __VA_ARGS__)

/* ---- Release. Null is allowed; a block from plain CUDA is passed on. ---- */

CUW_API cuw_status cuw_free_at(void *ptr, cuw_release how, cuw_stream stream, const cuw_site *site);

/* These two are functions as well, for use as deleters. */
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

/* ---- Copies and fills. They take CUW_ASYNC; without it the stream is not used. ---- */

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

/* By element count. A copy between different element types does not compile. */
#define cuw_copy(dst, src, count, direction) \
    (CUW_SAME_TYPE_(dst, src), cuw_memcpy(dst, src, cuw_bytes(count, CUW_ELEMENT_(dst)), direction))
#define cuw_copy_async(dst, src, count, ...) \
    (CUW_SAME_TYPE_(dst, src),               \
     cuw_memcpy_async(dst, src, cuw_bytes(count, CUW_ELEMENT_(dst)), __VA_ARGS__))
#define cuw_zero(ptr, count) cuw_memset(ptr, 0, cuw_bytes(count, CUW_ELEMENT_(ptr)))

/* ---- Devices and streams, for code that must also run on the host backend. ---- */

CUW_API cuw_status cuw_set_device_at(int device, const cuw_site *site);
CUW_API cuw_status cuw_device_synchronize_at(const cuw_site *site);
/* Blocks still live on the current device are leaks. */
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

/* With the option races=on, tell cuwarden of each wait that you make through plain CUDA, after
 * making it: `waiter` now waits for what `waited` holds. Under `cuwarden run` there is no need. */
CUW_API cuw_status cuw_note_wait_at(cuw_stream waiter, cuw_stream waited, const cuw_site *site);

#define CUW_THE_HOST ((cuw_stream)-1)    /* as a waiter */
#define CUW_ALL_STREAMS ((cuw_stream)-2) /* as what is waited for */
#define cuw_note_wait(waiter, waited) cuw_note_wait_at(waiter, waited, CUW_HERE)

/* "cuda" or "host". Kernels do not run on the host backend. */
CUW_API const char *cuw_backend_name(void);

/* ---- Owners: named groups of blocks. ---- */

CUW_API cuw_status cuw_owner_create_at(cuw_owner **owner, const char *name, const cuw_site *site);
/* Frees a block of any space, and refuses one that is not this owner's. */
CUW_API cuw_status cuw_owner_free_at(cuw_owner *owner, void *ptr, const cuw_site *site);
/* Reported leftovers give CUW_ERROR_LEAK, stay allocated and are not reported again at exit. */
CUW_API cuw_status cuw_owner_destroy_at(cuw_owner *owner, cuw_leftovers leftovers,
                                        const cuw_site *site);

#define cuw_owner_create(owner, name) cuw_owner_create_at(owner, name, CUW_HERE)
#define cuw_owner_malloc(owner, ptr, bytes) \
    CUW_ALLOC_(ptr, #ptr, bytes, CUW_SPACE_DEVICE, 0, 0, NULL, owner, 0)
#define cuw_owner_free(owner, ptr) cuw_owner_free_at(owner, ptr, CUW_HERE)
#define cuw_owner_destroy(owner, leftovers) cuw_owner_destroy_at(owner, leftovers, CUW_HERE)

/* ---- Pools: tell cuwarden of the sub-blocks that your own allocator hands out. ---- */

CUW_API cuw_status cuw_pool_create_at(cuw_pool **pool, const char *name, const cuw_site *site);
/* The `bytes` at ptr are a sub-block, once the stream's work so far has ended. The `room` behind
 * them, which the pool must leave unused, becomes a red zone. */
CUW_API cuw_status cuw_pool_carve_at(cuw_pool *pool, void *ptr, size_t bytes, size_t room,
                                     const char *label, cuw_stream stream, const cuw_site *site);
/* The sub-block and its room are the pool's again, once the stream's work so far has ended. */
CUW_API cuw_status cuw_pool_return_at(cuw_pool *pool, void *ptr, cuw_stream stream,
                                      const cuw_site *site);
/* Forgets the sub-blocks that are left, or first reports them. It frees no memory. */
CUW_API cuw_status cuw_pool_destroy_at(cuw_pool *pool, cuw_leftovers leftovers,
                                       const cuw_site *site);

#define cuw_pool_create(pool, name) cuw_pool_create_at(pool, name, CUW_HERE)
#define cuw_pool_carve(pool, ptr, bytes, room, label, stream) \
    cuw_pool_carve_at(pool, ptr, bytes, room, label, stream, CUW_HERE)
#define cuw_pool_return(pool, ptr, stream) cuw_pool_return_at(pool, ptr, stream, CUW_HERE)
#define cuw_pool_destroy(pool, leftovers) cuw_pool_destroy_at(pool, leftovers, CUW_HERE)

/* ---- Red zones. ---- */

/* Waits for the device and checks every red zone and freed block. Gives CUW_ERROR_KERNEL_OVERFLOW
 * if it finds a stray write that has not been reported yet. */
CUW_API cuw_status cuw_check_zones_at(const cuw_site *site);

#define cuw_check_zones() cuw_check_zones_at(CUW_HERE)

/* ---- Questions about pointers. ---- */

/* Any pointer may be asked about; none gives a finding. */
CUW_API cuw_status cuw_query(const void *ptr, cuw_pointer_info *info);
/* Asserts that `side` may use `bytes` bytes at ptr + offset, all in the block that holds ptr. */
CUW_API cuw_status cuw_check_range_at(const void *ptr, size_t offset, size_t bytes, cuw_side side,
                                      const cuw_site *site);

#define cuw_check_device(ptr, bytes) \
    cuw_check_range_at(ptr, 0, bytes, CUW_SIDE_DEVICE, CUW_SITE_ONE_(ptr))
#define cuw_check_host(ptr, bytes) \
    cuw_check_range_at(ptr, 0, bytes, CUW_SIDE_HOST, CUW_SITE_ONE_(ptr))

/* ---- Comparison of any two ranges, after the default stream's work. ---- */

/* Sets *first_difference to the first offset that differs, to `bytes` if none does, and to 0 on
 * failure. Takes CUW_HOST_AND_DEVICE, and CUW_EXPECT, with which first_difference may be null. */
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
/* Sets *index to that of the first NaN or infinity, or to the number of elements. Of the options it
 * uses the type, stream, rows, first pitch, shape and CUW_EXPECT, with which `index` may be null.
 */
CUW_API cuw_status cuw_find_nonfinite_at(const void *values, size_t count,
                                         const cuw_compare_options *options, size_t *index,
                                         const cuw_site *site);

#define cuw_compare_values(a, b, count, options, result) \
    cuw_compare_values_at(a, b, count, options, result, CUW_SITE_TWO_(a, b))
#define cuw_find_nonfinite(values, count, options, index) \
    cuw_find_nonfinite_at(values, count, options, index, CUW_SITE_ONE_(values))

/* Compares the array with the next step of the named series of files, or with the option `golden`
 * records it. A mismatch is a finding. Of the pitches it uses the first. */
CUW_API cuw_status cuw_expect_golden_at(const char *name, const void *values, size_t count,
                                        const cuw_compare_options *options, const cuw_site *site);

#define cuw_expect_golden(name, values, count, options) \
    cuw_expect_golden_at(name, values, count, options, CUW_SITE_ONE_(values))

/* ---- Stale copies. ---- */

/* Declares that two arrays are the host and device sides of one, and that neither is newer now.
 * The pair lasts until a side is freed or paired anew. Mirrors are pairs already. */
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

/* The calling thread's last failure, which this resets to CUW_OK, like cudaGetLastError. */
CUW_API cuw_status cuw_get_last_status(void);

/* The calling thread's last finding, expected or not, until its next; null if it has had none. */
CUW_API const cuw_finding *cuw_get_last_finding(void);

/* The filter sees each finding before it is written. If it returns nonzero the finding is
 * expected: counted, but neither written nor held against the exit status. */
CUW_API void cuw_set_filter(cuw_filter filter, void *user);
/* The handler sees each other finding after it is written, so it need not return: this is the
 * place for MPI_Abort. Both callbacks may use the API, and may run on several threads at once. */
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

/* For an existing CUDA_CHECK macro: the cudaError_t behind the calling thread's latest failure with
 * this status, or else the nearest one. */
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
