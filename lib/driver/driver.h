/* The simulated libcuda.so.1. It implements the public driver API, behaves as a GPU does, and
 * checks only what NVIDIA's driver would. The hooks above it make cuwarden's checks, as they do on
 * a GPU.
 *
 * exports.c defines every symbol of the real driver. Each takes CUW_LOCK_DRIVER and calls the
 * function that PROVIDE defines under the same name, which also serves the per-thread-stream form.
 * Such a function must release the lock while it waits. */
#ifndef CUW_DRIVER_DRIVER_H
#define CUW_DRIVER_DRIVER_H

/* This makes cuda.h declare every version and form of a function under its own name. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "base/locks.h"
#include "device/sim/listener.h"
#include "device/sim/queues.h"

/* Many arguments only tune a GPU, and many functions that programs still call are deprecated. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* Begins the definition of a function, whose parameters must be those that cuda.h gives it. */
#define PROVIDE(name)            \
    __typeof__(name) sim_##name; \
    CUresult sim_##name
/* Like PROVIDE, but for a function that some toolkits do not declare. */
#define PROVIDE_UNDECLARED(name, ...) \
    CUresult sim_##name(__VA_ARGS__); \
    CUresult sim_##name(__VA_ARGS__)
/* Implements `name` by the function `same`, which has the same parameters or lacks only the last
 * ones. */
#define ALIAS(name, same) \
    __asm__(".globl sim_" #name "\n.hidden sim_" #name "\n.set sim_" #name ", sim_" #same)

/* Returns from the function if the status is a failure. */
#define TRY(expression)                            \
    do {                                           \
        CUresult status_ = (CUresult)(expression); \
        if (status_)                               \
            return status_;                        \
    } while (0)
#define NEED(condition) TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

/* Stores a result through an output parameter, unless that is null. */
#define GIVE(pointer, value)      \
    do {                          \
        if (pointer)              \
            *(pointer) = (value); \
    } while (0)

/* ---- calls.c ---- */

/* Both functions return `status`, and record a reason that is passed to the listener when the call
 * ends. */
CUresult sim_refuse(CUresult status, cuw_report why);
CUresult sim_refuse_in_words(CUresult status, cuw_report why, const char *format, ...)
    CUW_PRINTF(3, 4);
/* Refuses a call whose mistake the program is unlikely to notice. In the report, the text follows
 * the word "because". */
#define sim_refuse_because(status, ...) \
    sim_refuse_in_words(status, (cuw_report){CUW_CAUSE_CALL_REFUSED}, __VA_ARGS__)

static inline CUresult sim_unsupported(const char *what) {
    sim_refuse_in_words(CUDA_ERROR_NOT_SUPPORTED,
                        (cuw_report){CUW_CAUSE_PLAIN, CUW_KIND_UNSUPPORTED_CALL},
                        "without a GPU, cuwarden does not provide %s", what);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Whether the call is a function's per-thread-stream form. */
bool sim_is_per_thread(void);
/* Makes the context current until the call ends. */
void sim_use_context_for_call(cuw_sim_context *context);

static inline void sim_lock(void) {
    cuw_lock(CUW_LOCK_DRIVER);
}

static inline void sim_unlock(void) {
    cuw_unlock(CUW_LOCK_DRIVER);
}

/* ---- objects.c ---- */

/* Allocates a zeroed object, and gives it a handle. Returns null if memory has run out. */
void *sim_object_create(size_t bytes, cuw_sim_type type, cuw_sim_context *context);
void sim_object_destroy(void *object);
/* Sets *object to the handle's object. Refuses an invalid handle with the status that CUDA uses for
 * that type. */
CUresult sim_object_find(cuw_sim_type type, uintptr_t handle, void *object);
#define SIM_FIND(type, handle, object) sim_object_find(CUW_SIM_##type, (uintptr_t)(handle), object)

static inline void *sim_handle(const void *object) {
    return object ? (void *)((const cuw_sim_object *)object)->handle : NULL;
}

/* ---- devices.c, contexts.c and settings.c ---- */

CUresult sim_check_device(CUdevice device);
/* Returns the value of a device attribute, which must be listed in attributes.def. */
int sim_attribute(CUdevice_attribute attribute);
/* Returns the devices' compute capability, such as 90. The first call fixes the value. */
int sim_architecture(void);
/* Raises the compute capability to at least this value, unless it is already fixed. */
void sim_architecture_require(int architecture);

/* Sets *handle to the context's handle, or to null for a null context. */
CUresult sim_context_handle(cuw_sim_context *context, CUcontext *handle);
size_t sim_limit(CUlimit limit);
/* Raises the stack limit to what a launched kernel is known to need. The limit stays raised after
 * the launch. */
void sim_limit_fit_stack(size_t bytes);

/* ---- entering.c ---- */

CUresult sim_need_active_context(void);
/* Like sim_need_active_context, but also returns the device's sticky error once a wait has seen
 * it. */
CUresult sim_need_context(void);
/* Replaces a null stream with the default stream that it stands for, and makes the stream's context
 * current until the call ends. Fails as sim_need_context does. */
CUresult sim_enter_stream(CUstream *stream);
/* Releases the lock while it waits for the work. Returns the device's sticky error, if any. */
CUresult sim_await(cuw_sim_work work);
/* Like sim_await if the work has finished. Otherwise returns CUDA_ERROR_NOT_READY. */
CUresult sim_poll(cuw_sim_work work);

enum { SIM_GREATEST_PRIORITY = -5 };

/* ---- events.c ---- */

typedef struct {
    cuw_sim_object object;
    unsigned flags;
    bool is_recorded;             /* Whether it has been recorded outside a capture. */
    _Atomic uint64_t nanoseconds; /* The time when a stream last reached the event. */
    cuw_sim_work work;
    /* The reference count: one for the handle, and one for each record that is still queued. */
    _Atomic int holders;
} sim_event;

__typeof__(cuEventCreate) sim_cuEventCreate;
__typeof__(cuEventRecord) sim_cuEventRecord;

#endif
