/* The libcudart that goes with the simulated driver. It turns the runtime's calls into the
 * driver's, where the hooks see them, and makes the few checks that NVIDIA's runtime makes itself.
 *
 * exports.c defines every symbol of the real runtime. Each one starts the driver, makes a context
 * current if needed, and calls the function that PROVIDE defines under that name. The same function
 * serves the per-thread-stream form. If it fails, its status becomes the thread's last error. */
#ifndef CUW_ENTRY_CUDART_CUDART_H
#define CUW_ENTRY_CUDART_CUDART_H

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
/* With this the driver's header declares every version and form of a function under its own name.
 */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#pragma GCC visibility pop

#include "base/heap.h"
#include "base/process.h"
#include "report/finding.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* Begins the definition of a runtime function. The extra level of macro lets CUDA's header add a
 * version suffix to the name first. */
#define PROVIDE(name) PROVIDE_EXACTLY(name)
#define PROVIDE_EXACTLY(name)   \
    __typeof__(name) rt_##name; \
    cudaError_t rt_##name
/* Like PROVIDE, for a function that must not start a context. */
#define PROVIDE_WITHOUT_CONTEXT(name) PROVIDE_EXACTLY_WITHOUT_CONTEXT(name)
#define PROVIDE_EXACTLY_WITHOUT_CONTEXT(name)   \
    const bool rt_has_no_context_##name = true; \
    PROVIDE_EXACTLY(name)

/* CUDA 13 gives the plain name to the form of a call that CUDA 12 names _v2. */
#if CUDART_VERSION >= 13000
#define NEWER_FORM(name) name
#else
#define NEWER_FORM(name) name##_v2
#endif

/* The runtime and the driver number their statuses alike. */
#define STATUS(expression) ((cudaError_t)(expression))
#define TRY(expression)                           \
    do {                                          \
        cudaError_t status_ = STATUS(expression); \
        if (status_)                              \
            return status_;                       \
    } while (0)
#define NEED(condition) TRY((condition) ? cudaSuccess : cudaErrorInvalidValue)

/* ---- calls.c ---- */

/* Whether the current call is the per-thread-stream form of its function. */
extern _Thread_local bool rt_is_per_thread;

static inline CUstream rt_stream(cudaStream_t stream) {
    return stream || !rt_is_per_thread ? stream : CU_STREAM_PER_THREAD;
}

/* Selects the form of a blocking driver function that uses this call's default stream. */
#define BLOCKING_FORM(name) (rt_is_per_thread ? name##_ptds : (name))

/* Reports a misuse that the driver would never see, and returns the status. */
cudaError_t rt_reject(cudaError_t status, cuw_kind kind, const char *format, ...) CUW_PRINTF(3, 4);
cudaError_t rt_unsupported(const char *what);

/* ---- contexts.c ---- */

/* Starts the driver, unless that has been done. */
cudaError_t rt_start(void);
/* Makes the current device's primary context current and active, unless the thread has a context.
 */
cudaError_t rt_ensure_context(void);
/* The id of the context that rt_ensure_context found or started for this call. */
extern _Thread_local unsigned long long rt_context_id;
/* Gets the device's primary context, and starts it unless it is active. */
cudaError_t rt_primary_context(int device, CUcontext *context);
cudaError_t rt_stream_device(CUstream stream, int *device);

/* ---- registration.c ---- */

/* Gives the driver the images that have been registered since the last call. */
cudaError_t rt_load_images(void);
/* Finds the driver's handles for a kernel's host function. If `host` is already a driver handle,
 * both results are that handle. */
cudaError_t rt_find_kernel(const void *host, CUkernel *kernel, CUfunction *function);
/* Returns the host function of a kernel, or the handle itself if the kernel has none. */
void *rt_host_function_of(CUkernel kernel);
/* Finds the address at an offset in a device variable. */
cudaError_t rt_find_in_variable(const void *symbol, size_t offset, void **address);

/* ---- transfers.c ---- */

/* A stream value that selects the blocking form of a copy or a fill. */
#define BLOCKING ((cudaStream_t)UINTPTR_MAX)

cudaError_t rt_describe_copy(const struct cudaMemcpy3DParms *given, CUDA_MEMCPY3D *copy);
/* Makes a copy whose width and x positions are in bytes, even for a CUDA array. */
cudaError_t rt_copy_bytes(struct cudaMemcpy3DParms given, cudaStream_t stream);
/* These describe a linear copy as a 3D copy of one row: to a device variable, from a device
 * variable, or between two pointers. */
cudaError_t rt_row_to_symbol(struct cudaMemcpy3DParms *row, const void *symbol, const void *from,
                             size_t bytes, size_t offset, enum cudaMemcpyKind kind);
cudaError_t rt_row_from_symbol(struct cudaMemcpy3DParms *row, void *to, const void *symbol,
                               size_t bytes, size_t offset, enum cudaMemcpyKind kind);
struct cudaMemcpy3DParms rt_row(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind);

/* ---- arrays.c ---- */

cudaError_t rt_array_element_bytes(CUarray array, size_t *bytes);
cudaError_t rt_driver_format(const struct cudaChannelFormatDesc *given, CUarray_format *format,
                             unsigned *channels);
struct cudaChannelFormatDesc rt_runtime_format(CUarray_format format, unsigned channels);

#endif
