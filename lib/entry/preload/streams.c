/* Hooks of streams, events and waits. */
#include "base/process.h"
#include "checkers/leak/handles.h"
#include "entry/preload/hook.h"
#include "ops/wait.h"

static bool succeeds(hooked *hook) {
    return cuw_call_outcome(&hook->call, hook_forward(hook));
}

/* For these two the detail is the handle's type. */
void hook_handle_create(hooked *hook) {
    if (succeeds(hook))
        cuw_handles_created(&hook->call, (cuw_handle_type)hook->detail,
                            *(const uintptr_t *)hook->words[0]);
}

void hook_handle_destroy(hooked *hook) {
    cuw_handles_destroyed((cuw_handle_type)hook->detail, hook->words[0]);
    hook_watch(hook);
}

void hook_begin_capture(hooked *hook) {
    hook_needs_memory(hook);
    cuw_process.captures += !hook->call.result;
}

void hook_end_capture(hooked *hook) {
    cuw_stream stream = cuw_stream_resolve((cuw_stream)hook->words[0], hook->per_thread);
    bool was_capturing = cuw_device->stream_capturing(stream);
    hook_needs_memory(hook);
    cuw_process.captures -= was_capturing && !cuw_device->stream_capturing(stream);
    if (!hook->call.result && hook->words[1])
        cuw_handles_created(&hook->call, CUW_HANDLE_GRAPH, *(const uintptr_t *)hook->words[1]);
}

void hook_stream_create(hooked *hook) {
    hook_handle_create(hook);
    if (!hook->call.result)
        cuw_streams_created(*(cuw_stream *)hook->words[0], (unsigned)hook->words[1]);
}

/* Before the real call, after which another thread may be given the handle. */
void hook_stream_destroy(hooked *hook) {
    if (hook->words[0] > (uintptr_t)CUW_STREAM_PER_THREAD)
        cuw_streams_destroyed((cuw_stream)hook->words[0]);
    hook_handle_destroy(hook);
}

void hook_event_destroy(hooked *hook) {
    cuw_streams_event_destroyed((const void *)hook->words[0]);
    hook_handle_destroy(hook);
}

enum { EVENT_IS_EXTERNAL = 1 };

/* The detail says whether the function takes flags. */
void hook_event_record(hooked *hook) {
    if (succeeds(hook) && !cuw_streams_record((const void *)hook->words[0], hook->stream, true) &&
        hook->detail && hook->words[2] & EVENT_IS_EXTERNAL)
        hook_graphs_hide_order();
}

void hook_stream_wait_event(hooked *hook) {
    if (succeeds(hook) && !cuw_order_wait_event(hook->stream, (const void *)hook->words[1]) &&
        hook->words[2] & EVENT_IS_EXTERNAL)
        hook_graphs_hide_order();
}

void hook_wait_stream(hooked *hook) {
    cuw_check_wait(&hook->call, &(cuw_wait){.stream = hook->stream}, HOOK_REAL(hook));
}

void hook_wait_event(hooked *hook) {
    if (hook->words[0])
        cuw_check_wait(&hook->call, &(cuw_wait){.event = (const void *)hook->words[0]},
                       HOOK_REAL(hook));
    else
        hook_watch(hook);
}

/* The backend takes a green context for the primary one, which a wait in it does not cover. */
static int (*_Atomic green_context_of)(cuw_stream stream, void **green);

void hook_green_context(hooked *hook) {
    green_context_of =
        (__typeof__(*green_context_of) *)(uintptr_t)hook_driver_function("cuStreamGetGreenCtx");
    hook_watch(hook);
}

static bool is_green(void) {
    void *green = NULL;
    return green_context_of && !green_context_of(CUW_STREAM_LEGACY, &green) && green;
}

static bool is_another(const void *context) {
    static int (*_Atomic get_current)(void **);
    void *current = NULL;
    if (!get_current)
        get_current = (int (*)(void **))(uintptr_t)hook_driver_function("cuCtxGetCurrent");
    return get_current && !get_current(&current) && current != context;
}

/* The detail says whether the function names a context, which need not be the current one. */
void hook_wait_context(hooked *hook) {
    if (is_green() || (hook->detail && hook->words[0] && is_another((void *)hook->words[0])))
        hook_may_wait(hook);
    else
        cuw_check_wait(&hook->call, &(cuw_wait){0}, HOOK_REAL(hook));
}

void hook_may_wait(hooked *hook) {
    if (succeeds(hook))
        cuw_waits_note(&hook->call, &(cuw_wait){.every_device = true}, false);
}

/* It succeeds only if both events have been reached. */
void hook_elapsed_time(hooked *hook) {
    if (!succeeds(hook))
        return;
    cuw_waits_note(&hook->call, &(cuw_wait){.event = (const void *)hook->words[1]}, true);
    cuw_waits_note(&hook->call, &(cuw_wait){.event = (const void *)hook->words[2]}, true);
}

void hook_host_function(hooked *hook) {
    if (!cuw_order_host_function(hook->stream))
        hook_graphs_hide_order();
    hook_watch(hook);
}

/* The detail is the index of the event among the arguments, or RESULT if the first points to it. */
void hook_unseen_event(hooked *hook) {
    if (succeeds(hook))
        cuw_streams_event_unseen(hook->detail == RESULT ? *(const void **)hook->words[0]
                                                        : (const void *)hook->words[hook->detail]);
}

void hook_unseen_signal(hooked *hook) {
    if (!cuw_order_unseen(hook->stream, CUW_TELLS_HOST))
        hook_graphs_hide_order();
    hook_watch(hook);
}

void hook_unseen_wait(hooked *hook) {
    cuw_order_unseen(hook->stream, CUW_AFTER_UNKNOWN);
    hook_unseen_signal(hook);
}
