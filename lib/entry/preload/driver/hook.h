/* A call of the driver on its way through a hook.
 *
 * A handler sees the call's words (base/words.h) through a struct that lists the function's
 * parameters, with the names and types of cuda.h, as far as the last one that it needs. Where
 * several functions share a struct, it has the names of one of them. A change to a member reaches
 * the driver. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_HOOK_H
#define CUW_ENTRY_PRELOAD_DRIVER_HOOK_H

#include "base/words.h"
#include "core/call.h"

enum { NO_STREAM = -1 };

/* These flags are the detail of a call that loads code. With none, it loads a module's image. */
enum { LOADS_IMAGE = 0, LOADS_LIBRARY = 1, LOADS_FILE = 2, LOADS_WITH_OPTIONS = 4 };

/* This is the detail of a call that asks a CUmodule for its CUfunctions, or a CUlibrary for its
 * CUkernels. */
enum { OF_MODULE, OF_LIBRARY };

/* This is the detail of a call that takes a graph node's parameters. */
typedef enum {
    ADDS_NODE,
    ADDS_NODE_WITH_EDGE_DATA,
    SETS_NODE,
    SETS_EXECUTABLE_NODE
} hook_node_form;

typedef struct hooked {
    cuw_call call;
    void (*handler)(struct hooked *hook);
    int detail;
    bool has_stream, per_thread;
    cuw_stream stream; /* a default stream if the function takes none */
    void *real;
    uintptr_t words[CUW_WORDS]; /* Handlers use HOOK_ARGUMENTS instead. */
} hooked;

/* Every struct of arguments needs this, because the words are stored as another type. So does the
 * target type of a pointer to one member. */
#define HOOK_LAYOUT __attribute__((may_alias))
/* A member that is narrower than a word needs this, to start a word of its own. */
#define HOOK_NARROW _Alignas(uintptr_t)
#define HOOK_ARGUMENTS(hook) ((void *)(hook)->words)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(uintptr_t) == 8,
               "a narrow argument starts its word, and a device address fills one");

/* Calls the driver with the words as they are now. If memory is short, the quarantine gives way. */
cuw_result hook_forward(const void *hook);
#define HOOK_REAL(hook) (&(cuw_real_call){hook_forward, hook})
/* The call that this thread is forwarding, or null. */
extern _Thread_local cuw_call *hook_forwarded_call;

/* This thread is in a library call whose operands are known, so its launches need no checks. */
extern _Thread_local bool hook_launches_are_described;

int hook_call(void *function, const uintptr_t *words);

/* The driver's library, once the program has loaded it. */
extern void *_Atomic hook_driver;
/* A function of the driver, unhooked, or null. */
void *hook_driver_function(const char *symbol);

/* This gives the same with its type from cuda.h. The function must have no versions. */
#define HOOK_FUNCTION(name) ((__typeof__(name) *)(uintptr_t)hook_driver_function(#name))
/* Calls such a function. The call fails if the driver lacks it. */
#define HOOK_DRIVER(name, ...)                                                   \
    __extension__({                                                              \
        __typeof__(name) *typed_function = HOOK_FUNCTION(name);                  \
        typed_function ? typed_function(__VA_ARGS__) : CUDA_ERROR_INVALID_VALUE; \
    })

/* Some graph may run host functions, or use events and semaphores outside itself. */
void hook_graphs_hide_order(void);

/* A handler leaves the status for the program in call.result. */
#define HOOK(symbol, handler, detail, stream) void hook_##handler(hooked *hook);
#define BOTH(symbol, suffix, handler, detail, stream) HOOK(symbol, handler, detail, stream)
#include "entry/preload/driver/hooks.def" /* NOLINT(readability-redundant-declaration) */
#undef HOOK
#undef BOTH

#endif
