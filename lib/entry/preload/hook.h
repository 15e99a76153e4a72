/* A call of the driver on its way through a hook.
 *
 * On the platforms that CUDA supports, every hooked function takes at most 14 words of integers
 * and pointers. So one signature forwards them all, whatever the toolkit's version. */
#ifndef CUW_ENTRY_PRELOAD_HOOK_H
#define CUW_ENTRY_PRELOAD_HOOK_H

#include "core/call.h"

enum { HOOK_WORDS = 14, NO_STREAM = -1, RESULT = -1 };
enum { LOADS_LIBRARY = 1, LOADS_FILE = 2, LOADS_FATBIN = 4, LOADS_WITH_OPTIONS = 8 };

#define WORDS(W) \
    W(0), W(1), W(2), W(3), W(4), W(5), W(6), W(7), W(8), W(9), W(10), W(11), W(12), W(13)
#define PARAMETER(n) uintptr_t word##n
#define ARGUMENT(n) word##n
#define STORED(n) words[n]

typedef int driver_function(WORDS(PARAMETER));

typedef struct hooked {
    cuw_call call;
    void (*handler)(struct hooked *hook);
    int detail;
    bool has_stream, per_thread;
    cuw_stream stream; /* a default stream if the function takes none */
    void *real;
    uintptr_t words[HOOK_WORDS]; /* cast a 32-bit argument: the rest of its word is undefined */
} hooked;

/* Calls the driver with the words as they are now. If memory is short, the quarantine gives way. */
cuw_result hook_forward(const void *hook);
#define HOOK_REAL(hook) (&(cuw_real_call){hook_forward, hook})

int hook_call(void *function, const uintptr_t *words);

/* The driver's library, once the program has loaded it. */
extern void *_Atomic hook_driver;
/* A function of the driver, unhooked, or null. */
void *hook_driver_function(const char *symbol);

/* Calls one. One that the driver lacks fails. */
int hook_call_named(const char *symbol, const uintptr_t *words);
/* Calls one that has no versions and that the driver has, with its own types. */
#define HOOK_DRIVER(name, ...) \
    ((__typeof__(name) *)(uintptr_t)hook_driver_function(#name))(__VA_ARGS__)

/* Some graph may run host functions, or use events and semaphores outside itself. */
void hook_graphs_hide_order(void);

/* A handler leaves the status for the program in call.result. */
#define HOOK(symbol, handler, detail, stream) void hook_##handler(hooked *hook);
#define BOTH(symbol, suffix, handler, detail, stream) HOOK(symbol, handler, detail, stream)
#include "entry/preload/hooks.def" /* NOLINT(readability-redundant-declaration) */
#undef HOOK
#undef BOTH

#endif
