/* Hooks of streams, events and waits. */
#include "base/process.h"
#include "checkers/leak/handles.h"
#include "entry/preload/driver/hook.h"
#include "ops/wait.h"
#include <cuda.h>

static bool succeeds(hooked *hook) {
    return cuw_call_outcome(&hook->call, hook_forward(hook));
}

/* The next two structs serve handles of every type, since every handle is one word. */
typedef struct HOOK_LAYOUT {
    uintptr_t *handle;
} create_arguments;

typedef struct HOOK_LAYOUT {
    uintptr_t handle;
} destroy_arguments;

/* For the next two handlers, the detail is a cuw_handle_type. */
void hook_handle_create(hooked *hook) {
    const create_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (succeeds(hook))
        cuw_handles_created(&hook->call, (cuw_handle_type)hook->detail, *arguments->handle);
}

void hook_handle_destroy(hooked *hook) {
    const destroy_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_handles_destroyed((cuw_handle_type)hook->detail, arguments->handle);
    hook_forward_and_check(hook);
}

void hook_begin_capture(hooked *hook) {
    hook_forward_with_retry(hook);
    cuw_process.captures += !hook->call.result;
}

typedef struct HOOK_LAYOUT {
    CUstream hStream;
    CUgraph *phGraph;
} end_capture_arguments;

void hook_end_capture(hooked *hook) {
    const end_capture_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_stream stream = cuw_stream_resolve(arguments->hStream, hook->per_thread);
    bool was_capturing = cuw_device->stream_capturing(stream);
    hook_forward_with_retry(hook);
    cuw_process.captures -= was_capturing && !cuw_device->stream_capturing(stream);
    if (!hook->call.result && arguments->phGraph)
        cuw_handles_created(&hook->call, CUW_HANDLE_GRAPH, (uintptr_t)*arguments->phGraph);
}

typedef struct HOOK_LAYOUT {
    CUstream *phStream;
    HOOK_NARROW unsigned Flags;
} stream_create_arguments;

void hook_stream_create(hooked *hook) {
    const stream_create_arguments *arguments = HOOK_ARGUMENTS(hook);
    hook_handle_create(hook);
    if (!hook->call.result)
        cuw_streams_created(*arguments->phStream, arguments->Flags);
}

typedef struct HOOK_LAYOUT {
    CUstream hStream;
} stream_arguments;

/* The stream is forgotten before the real call, because afterwards the driver may give its handle
 * to another thread. */
void hook_stream_destroy(hooked *hook) {
    const stream_arguments *arguments = HOOK_ARGUMENTS(hook);
    if ((uintptr_t)arguments->hStream > (uintptr_t)CUW_STREAM_PER_THREAD)
        cuw_streams_destroyed(arguments->hStream);
    hook_handle_destroy(hook);
}

typedef struct HOOK_LAYOUT {
    CUevent hEvent;
} event_arguments;

void hook_event_destroy(hooked *hook) {
    const event_arguments *arguments = HOOK_ARGUMENTS(hook);
    cuw_streams_event_destroyed(arguments->hEvent);
    hook_handle_destroy(hook);
}

void hook_event_record(hooked *hook) {
    const event_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (succeeds(hook))
        cuw_streams_record(arguments->hEvent, hook->stream, true);
}

typedef struct HOOK_LAYOUT {
    CUevent hEvent;
    CUstream hStream;
    HOOK_NARROW unsigned flags;
} record_with_flags_arguments;

void hook_event_record_with_flags(hooked *hook) {
    const record_with_flags_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (succeeds(hook) && !cuw_streams_record(arguments->hEvent, hook->stream, true) &&
        arguments->flags & CU_EVENT_RECORD_EXTERNAL)
        hook_graphs_hide_order();
}

typedef struct HOOK_LAYOUT {
    CUstream hStream;
    CUevent hEvent;
    HOOK_NARROW unsigned Flags;
} stream_wait_arguments;

void hook_stream_wait_event(hooked *hook) {
    const stream_wait_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (succeeds(hook) && !cuw_order_wait_event(hook->stream, arguments->hEvent) &&
        arguments->Flags & CU_EVENT_WAIT_EXTERNAL)
        hook_graphs_hide_order();
}

void hook_wait_stream(hooked *hook) {
    cuw_check_wait(&hook->call, &(cuw_wait){.stream = hook->stream}, HOOK_REAL(hook));
}

void hook_wait_event(hooked *hook) {
    const event_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (arguments->hEvent)
        cuw_check_wait(&hook->call, &(cuw_wait){.event = arguments->hEvent}, HOOK_REAL(hook));
    else
        hook_forward_and_check(hook);
}

/* The backend does not distinguish a green context from the primary context, but synchronising a
 * green context does not wait for all of the primary one's work. This pointer is null until the
 * program creates a green context. */
static __typeof__(cuStreamGetGreenCtx) *_Atomic green_context_of;

void hook_green_context(hooked *hook) {
    green_context_of = HOOK_FUNCTION(cuStreamGetGreenCtx);
    hook_forward_and_check(hook);
}

static bool is_green(void) {
    CUgreenCtx green = NULL;
    return green_context_of && !green_context_of(CUW_STREAM_LEGACY, &green) && green;
}

static bool differs_from_current(CUcontext context) {
    static __typeof__(cuCtxGetCurrent) *_Atomic get_current;
    CUcontext current = NULL;
    if (!get_current)
        get_current = HOOK_FUNCTION(cuCtxGetCurrent);
    return get_current && !get_current(&current) && current != context;
}

/* A null context means the current one. */
static void wait_context(hooked *hook, CUcontext context) {
    if (is_green() || (context && differs_from_current(context)))
        hook_may_wait(hook);
    else
        cuw_check_wait(&hook->call, &(cuw_wait){0}, HOOK_REAL(hook));
}

void hook_wait_context(hooked *hook) {
    wait_context(hook, NULL);
}

typedef struct HOOK_LAYOUT {
    CUcontext ctx;
} context_arguments;

void hook_wait_named_context(hooked *hook) {
    const context_arguments *arguments = HOOK_ARGUMENTS(hook);
    wait_context(hook, arguments->ctx);
}

/* Forwards a call that may have waited for any work on any device. */
void hook_may_wait(hooked *hook) {
    if (succeeds(hook))
        cuw_waits_note(&hook->call, &(cuw_wait){.every_device = true}, false);
}

typedef struct HOOK_LAYOUT {
    float *pMilliseconds;
    CUevent hStart, hEnd;
} elapsed_arguments;

/* cuEventElapsedTime succeeds only if both events have completed, so it counts as a wait for
 * them. */
void hook_elapsed_time(hooked *hook) {
    const elapsed_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (!succeeds(hook))
        return;
    cuw_waits_note(&hook->call, &(cuw_wait){.event = arguments->hStart}, true);
    cuw_waits_note(&hook->call, &(cuw_wait){.event = arguments->hEnd}, true);
}

void hook_host_function(hooked *hook) {
    if (!cuw_order_host_function(hook->stream))
        hook_graphs_hide_order();
    hook_forward_and_check(hook);
}

/* The next parameter, the IPC handle, is a struct passed by value, and so is not one word. */
typedef struct HOOK_LAYOUT {
    CUevent *phEvent;
} import_event_arguments;

void hook_import_event(hooked *hook) {
    const import_event_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (succeeds(hook))
        cuw_streams_event_unseen(*arguments->phEvent);
}

typedef struct HOOK_LAYOUT {
    CUipcEventHandle *pHandle;
    CUevent event;
} export_event_arguments;

void hook_export_event(hooked *hook) {
    const export_event_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (succeeds(hook))
        cuw_streams_event_unseen(arguments->event);
}

typedef struct HOOK_LAYOUT {
    CUcontext hCtx;
    CUevent hEvent;
} context_record_event_arguments;

void hook_context_record_event(hooked *hook) {
    const context_record_event_arguments *arguments = HOOK_ARGUMENTS(hook);
    if (succeeds(hook))
        cuw_streams_event_unseen(arguments->hEvent);
}

/* Handles a write of a value or a semaphore, from which the host or other work may learn how far
 * the stream has come. */
void hook_unseen_signal(hooked *hook) {
    if (!cuw_order_unseen(hook->stream, CUW_TELLS_HOST))
        hook_graphs_hide_order();
    hook_forward_and_check(hook);
}

/* Handles a wait for a value or a semaphore, which may order the stream after any other work. */
void hook_unseen_wait(hooked *hook) {
    cuw_order_unseen(hook->stream, CUW_AFTER_UNKNOWN);
    hook_unseen_signal(hook);
}
