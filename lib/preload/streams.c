/* Hooks of streams, events and waits. */
#include "check/order/streams.h"
#include "check/waits.h"
#include "preload/hook.h"
#include "report/summary.h"

static bool succeeds(hooked *hook) {
    return cuw_call_outcome(&hook->call, hook_forward(hook));
}

void hook_stream_create(hooked *hook) {
    if (succeeds(hook))
        cuw_streams_created(*(cuw_stream *)hook->words[0], (unsigned)hook->words[1]);
}

/* Before the real call, after which another thread may be given the handle. */
void hook_stream_destroy(hooked *hook) {
    if (hook->words[0] > (uintptr_t)CUW_STREAM_PER_THREAD)
        cuw_streams_destroyed((cuw_stream)hook->words[0]);
    hook_watch(hook);
}

void hook_event_destroy(hooked *hook) {
    cuw_streams_event_destroyed((const void *)hook->words[0]);
    hook_watch(hook);
}

void hook_event_record(hooked *hook) {
    if (succeeds(hook))
        cuw_streams_record((const void *)hook->words[0], hook->stream);
}

void hook_stream_wait_event(hooked *hook) {
    if (succeeds(hook))
        cuw_streams_wait_event(hook->stream, (const void *)hook->words[1]);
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

/* The detail says whether the function names a context, which need not be the current one. */
void hook_wait_context(hooked *hook) {
    void *current = NULL;
    int (*get_current)(void **) = NULL;
    if (hook->detail && hook->words[0])
        get_current = (int (*)(void **))(uintptr_t)hook_driver_function("cuCtxGetCurrent");
    if (get_current && !get_current(&current) && current != (void *)hook->words[0])
        hook_may_wait(hook);
    else
        cuw_check_wait(&hook->call, &(cuw_wait){0}, HOOK_REAL(hook));
}

void hook_may_wait(hooked *hook) {
    if (succeeds(hook))
        cuw_waits_note(&hook->call, &(cuw_wait){.every_device = true}, false);
}

void hook_graph_launch(hooked *hook) {
    cuw_count_unchecked(hook->call.name);
    if (succeeds(hook))
        cuw_streams_work(hook->stream);
}
