/* The simulated libcuda.so.1. It has the public driver API, behaves as a device does, and checks
 * nothing beyond what a device would: the hooks above it do that, as they do on a GPU.
 *
 * exports.c defines every symbol of the real driver. Each one takes CUW_LOCK_DRIVER and calls the
 * function that a PROVIDE of that name defines. Such a function serves the per-thread-stream form
 * too. It must release the lock for as long as it waits. */
#ifndef CUW_DRIVER_DRIVER_H
#define CUW_DRIVER_DRIVER_H

/* With this the header declares every version and form of a function under its own name. */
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
/* The same for a function that some toolkits do not declare. */
#define PROVIDE_UNDECLARED(name, ...) \
    CUresult sim_##name(__VA_ARGS__); \
    CUresult sim_##name(__VA_ARGS__)
/* Provides one function by another, which has the same parameters or lacks only the last ones. */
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

/* Stores an answer, unless the caller has passed null for it. */
#define GIVE(pointer, value)      \
    do {                          \
        if (pointer)              \
            *(pointer) = (value); \
    } while (0)

/* ---- calls.c ---- */

/* Each of these returns the status, and has the listener told why when the call ends. */
CUresult sim_refuse(CUresult status, cuw_report why);
CUresult sim_refuse_in_words(CUresult status, cuw_report why, const char *format, ...)
    CUW_PRINTF(3, 4);
/* The call is wrong in a way that a program is unlikely to notice. The text follows "because". */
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
void sim_visit(cuw_sim_context *context);

static inline void sim_lock(void) {
    cuw_lock(CUW_LOCK_DRIVER);
}

static inline void sim_unlock(void) {
    cuw_unlock(CUW_LOCK_DRIVER);
}

/* ---- objects.c ---- */

/* Allocates a zeroed object, and gives it a handle. Null if memory has run out. */
void *sim_object_create(size_t bytes, cuw_sim_type type, cuw_sim_context *context);
void sim_object_destroy(void *object);
/* Sets *object, or refuses the handle with the status that CUDA has for its type. */
CUresult sim_object_find(cuw_sim_type type, uintptr_t handle, void *object);
#define SIM_FIND(type, handle, object) sim_object_find(CUW_SIM_##type, (uintptr_t)(handle), object)

static inline void *sim_handle(const void *object) {
    return object ? (void *)((const cuw_sim_object *)object)->handle : NULL;
}

/* ---- devices.c, contexts.c and settings.c ---- */

CUresult sim_check_device(CUdevice device);
/* The value of an attribute that the driver knows. */
int sim_attribute(CUdevice_attribute attribute);
/* The devices' compute capability, as in 90. It is fixed by the first use. */
int sim_architecture(void);
/* Raises it, unless it is fixed. */
void sim_architecture_require(int architecture);

/* Sets the handle of a context, which may be null. */
CUresult sim_context_handle(cuw_sim_context *context, CUcontext *handle);
size_t sim_limit(CUlimit limit);
/* A launch raises the stack limit to what its kernel is known to need, and leaves it so. */
void sim_limit_fit_stack(size_t bytes);

/* ---- entering.c ---- */

CUresult sim_need_active_context(void);
/* The same, and it also fails if a kernel has been seen to fail there. */
CUresult sim_need_context(void);
/* Spells a default stream out, and visits the stream's context. Fails as sim_need_context does. */
CUresult sim_enter_stream(CUstream *stream);
/* Waits for work without the lock, and returns the device's failure. */
CUresult sim_await(cuw_sim_work work);
/* The same if the work has ended, and otherwise CUDA_ERROR_NOT_READY. */
CUresult sim_poll(cuw_sim_work work);

enum { SIM_GREATEST_PRIORITY = -5 };

/* ---- events.c ---- */

typedef struct {
    cuw_sim_object object;
    unsigned flags;
    bool is_recorded;             /* outside a capture */
    _Atomic uint64_t nanoseconds; /* when it was last reached */
    cuw_sim_work work;
    _Atomic int holders; /* the handle, and each record that has yet to be reached */
} sim_event;

__typeof__(cuEventCreate) sim_cuEventCreate;
__typeof__(cuEventRecord) sim_cuEventRecord;

#endif
