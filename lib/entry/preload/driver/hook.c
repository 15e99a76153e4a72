/* Exports a hook for each driver function in hooks.def, and dispatches its calls to the handler.
 *
 * A program reaches a hook by linking to its symbol, or because our dlsym or cuGetProcAddress has
 * returned the hook in place of the driver's function. Every hook has the same signature
 * (base/words.h). It stores its arguments in a `hooked`, and the handler checks and forwards the
 * call. Calls that libcuwarden itself makes go straight to the driver. */
#include "entry/preload/driver/hook.h"
#include "base/process.h"
#include "base/text/text.h"
#include "base/threads/large_stack.h"
#include "checkers/leak/handles.h"
#include "device/sim/listener.h"
#include "entry/preload/driver/simulator.h"
#include "entry/preload/next.h"
#include "report/status_file.h"
#include "runtime/start.h"
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

enum { NOT_INITIALISED = 3 };

#define BOTH(symbol, suffix, handler, detail, stream)   \
    ROW(symbol, symbol, false, handler, detail, stream) \
    ROW(symbol##suffix, symbol, true, handler, detail, stream)
#define HOOK(symbol, handler, detail, stream) ROW(symbol, symbol, false, handler, detail, stream)

enum {
#define ROW(symbol, ...) INDEX_##symbol,
#include "entry/preload/driver/hooks.def"
#undef ROW
    HOOKS
};

static int dispatch(int index, const uintptr_t *words);

#define ROW(symbol, ...)                                 \
    INTERPOSED cuw_word_function symbol;                 \
    int symbol(CUW_WORD_PARAMETERS) {                    \
        return dispatch(INDEX_##symbol, CUW_WORD_ARRAY); \
    }
#include "entry/preload/driver/hooks.def"
#undef ROW

static const struct {
    const char *symbol, *name;
    cuw_word_function *hook;
    void (*handler)(hooked *hook);
    int detail, stream;
    bool per_thread;
} table[] = {
#define ROW(symbol, name, per_thread, handler, detail, stream) \
    {#symbol, #name, symbol, hook_##handler, detail, stream, per_thread},
#include "entry/preload/driver/hooks.def"
#undef ROW
};

static void *_Atomic reals[HOOKS];

__attribute__((constructor)) static void note_that_calls_are_hooked(void) {
    cuw_process.has_hooks = true;
}

/* Looks up the real functions once the program has loaded the driver. We never load it
 * ourselves. */
bool hook_driver_loaded(void) {
    void *loaded = hook_driver ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (loaded) {
        for (int i = 0; i < HOOKS; i++)
            reals[i] = next_dlsym(loaded, table[i].symbol);
        dlerror(); /* Clears the error for functions that an older driver lacks. */
        hook_driver = loaded;
    }
    return hook_driver != NULL;
}

bool hook_exists(const char *symbol) {
    for (int i = 0; i < HOOKS; i++)
        if (!strcmp(table[i].symbol, symbol))
            return true;
    return false;
}

/* Matching by address finds the hook for the right version and default-stream variant of a
 * function, without knowing how cuGetProcAddress chooses them. */
void *hook_substitute(void *function) {
    for (int i = 0; function && hook_driver_loaded() && i < HOOKS; i++)
        if (reals[i] == function)
            return (void *)(uintptr_t)table[i].hook;
    return function;
}

static void handle(void *data) {
    hooked *hook = data;
    if (cuw_call_begin(&hook->call) && !hook_driver_will_refuse(hook))
        hook->handler(hook);
    else
        hook->call.result = hook_forward(hook);
    cuw_call_end(&hook->call);
}

static int dispatch(int index, const uintptr_t *words) {
    __auto_type row = &table[index];
    if (!hook_driver_loaded() || !reals[index])
        return NOT_INITIALISED;
    /* Until the checks have started there is no quarantine, so hook_forward_with_retry has nothing
     * to do. */
    if (cuw_inside || (row->handler == hook_forward_with_retry && !cuw_process.active))
        return hook_call(reals[index], words);
    cuw_stream stream = row->stream == NO_STREAM ? NULL : (cuw_stream)words[row->stream];
    hooked hook = {.call = {.name = cuw_runtime_function ? cuw_runtime_function : row->name,
                            .stack = cuw_sim_node_made_at},
                   .handler = row->handler,
                   .detail = row->detail,
                   .has_stream = row->stream != NO_STREAM,
                   .per_thread = row->per_thread,
                   .stream = cuw_stream_resolve(stream, row->per_thread),
                   .real = reals[index]};
    memcpy(hook.words, words, sizeof hook.words);
    /* These calls must not start the checks: the CUDA runtime is still initialising, and may find
     * no GPU. */
    if (row->handler == hook_lookup || row->handler == hook_init ||
        row->handler == hook_total_memory)
        row->handler(&hook);
    else if (cuw_stack_is_short())
        cuw_on_large_stack(handle, &hook);
    else
        handle(&hook);
    return hook.call.result;
}

void hook_init(hooked *hook) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    cuw_start_options();
    hook->call.result = hook_call(hook->real, hook->words);
    if (!hook->call.result && !atomic_flag_test_and_set(&told))
        cuw_status_file_add(CUW_PROCESS_FOUND_GPU);
}

typedef struct HOOK_LAYOUT {
    const char *symbol;
    void **pfn;
} lookup_arguments;

void hook_lookup(hooked *hook) {
    const lookup_arguments *arguments = HOOK_ARGUMENTS(hook);
    static const char *const must_be_hooked[] = {"cuMemcpy*", "cuMemset*", "cuMemAlloc*",
                                                 "cuMemFree*", NULL};
    hook->call.result = hook_call(hook->real, hook->words);
    if (hook->call.result || !*arguments->pfn)
        return;
    void *real = *arguments->pfn;
    *arguments->pfn = hook_substitute(real);
    if (*arguments->pfn == real && cuw_matches_any(arguments->symbol, must_be_hooked))
        cuw_say("this form of %s is newer than cuwarden, and passes unchecked", arguments->symbol);
}
