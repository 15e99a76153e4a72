/* The state of one hooked driver call, and the functions that all handlers share.
 *
 * A hook stores its arguments as an array of machine words (base/words.h). A handler reads them
 * through a struct that lists the function's parameters, with the names and types of cuda.h, up to
 * the last one that it needs. A struct that several functions share has the names of one of them.
 * If a handler changes a member, the driver receives the new value.
 *
 * The "detail" of a call is a constant from its row in hooks.def, which lets several functions
 * share a handler. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_HOOK_H
#define CUW_ENTRY_PRELOAD_DRIVER_HOOK_H

#include "base/words.h"
#include "core/call.h"

enum { NO_STREAM = -1 };

/* These flags form the detail of a call that loads code. With no flag set, the call loads a module
 * from an image in memory. */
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
    cuw_stream stream; /* A default stream, if the function has no stream parameter. */
    void *real;
    uintptr_t words[CUW_WORDS]; /* Handlers use HOOK_ARGUMENTS instead. */
} hooked;

/* Every struct of arguments needs this attribute, because it aliases the array of words. So does
 * the target type of a pointer to one of its members. */
#define HOOK_LAYOUT __attribute__((may_alias))
/* A member that is narrower than a word needs this alignment, so that it starts its own word. */
#define HOOK_NARROW _Alignas(uintptr_t)
#define HOOK_ARGUMENTS(hook) ((void *)(hook)->words)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(uintptr_t) == 8,
               "a narrow argument starts its word, and a device address fills one");

/* Calls the driver with the hook's current arguments. If memory runs out, this empties the
 * quarantine and tries once more. Pass the result to cuw_call_outcome, which sets the status that
 * the program gets. */
cuw_result hook_forward(const void *hook);
#define HOOK_REAL(hook) (&(cuw_real_call){hook_forward, hook})
/* The call that this thread is forwarding, or null. */
extern _Thread_local cuw_call *hook_forwarded_call;

/* Set while this thread is in a math library call whose operands have been checked. The kernels
 * that the library launches then need no checks. */
extern _Thread_local bool hook_launches_are_described;

int hook_call(void *function, const uintptr_t *words);

/* The dlopen handle of the driver, or null until the program has loaded it. */
extern void *_Atomic hook_driver;
/* Returns the driver's own function of that name, bypassing our hook, or null. */
void *hook_driver_function(const char *symbol);

/* Like hook_driver_function, but the result has its type from cuda.h. The name must be the exact
 * symbol, not one that cuda.h redefines to a version such as _v2. */
#define HOOK_FUNCTION(name) ((__typeof__(name) *)(uintptr_t)hook_driver_function(#name))
/* Calls the driver's own function, and gives CUDA_ERROR_INVALID_VALUE if the driver lacks it. */
#define HOOK_DRIVER(name, ...)                                                   \
    __extension__({                                                              \
        __typeof__(name) *typed_function = HOOK_FUNCTION(name);                  \
        typed_function ? typed_function(__VA_ARGS__) : CUDA_ERROR_INVALID_VALUE; \
    })

/* Records that some graph may run host functions, or use events and semaphores outside itself.
 * Graph launches may then synchronise in ways that the race checker cannot see. */
void hook_graphs_hide_order(void);

/* Declares the handlers. Each stores the status for the program in call.result. */
#define HOOK(symbol, handler, detail, stream) void hook_##handler(hooked *hook);
#define BOTH(symbol, suffix, handler, detail, stream) HOOK(symbol, handler, detail, stream)
#include "entry/preload/driver/hooks.def" /* NOLINT(readability-redundant-declaration) */
#undef HOOK
#undef BOTH

#endif
