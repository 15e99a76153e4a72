/* Forwards a hooked call to the driver, and holds the handlers that do little more than that. */
#include "entry/preload/driver/hook.h"
#include "entry/preload/next.h"
#include "ops/memory/capacity.h"
#include "ops/wait.h"
#include "report/summary.h"

void *_Atomic hook_driver;
_Thread_local cuw_call *hook_forwarded_call;

void *hook_driver_function(const char *symbol) {
    return next_dlsym(hook_driver, symbol);
}

int hook_call(void *function, const uintptr_t *words) {
    return cuw_words_call((cuw_word_function *)(uintptr_t)function, words);
}

static cuw_result call_once(const void *hook) {
    const hooked *pending = hook;
    cuw_call *outer = hook_forwarded_call;
    hook_forwarded_call = (cuw_call *)&pending->call;
    cuw_result result = hook_call(pending->real, pending->words);
    hook_forwarded_call = outer;
    return result;
}

cuw_result hook_forward(const void *hook) {
    return cuw_capacity_run(&(cuw_real_call){call_once, hook});
}

/* Forwards the call, and examines only its status, which may reveal a kernel's fault. */
void hook_forward_and_check(hooked *hook) {
    cuw_call_outcome(&hook->call, hook_forward(hook));
}

void hook_unchecked(hooked *hook) {
    cuw_count_unchecked(hook->call.name);
    hook_forward_and_check(hook);
}

/* Forwards the call, only so that it is retried with an empty quarantine if memory runs out. */
void hook_forward_with_retry(hooked *hook) {
    hook->call.result = hook_forward(hook);
}

/* Forwards a call that queues work in a stream, and counts it as unchecked. */
void hook_unchecked_work(hooked *hook) {
    cuw_order_unseen(hook->stream, CUW_TELLS_HOST); /* It may block, and use pinned memory. */
    hook_unchecked(hook);
}
