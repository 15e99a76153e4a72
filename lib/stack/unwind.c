/* Unwinding takes microseconds, as long as a kernel launch. But the size of a frame follows from
 * the address that returns into it, so if we start at the same depth and each return address is
 * where and what it was, the stack is the same. Checking that takes a few loads. */
#include "stack/unwind.h"
#include "base/heap.h"
#include <pthread.h>
#include <unwind.h>

enum { SETS = 16, WAYS = 32 };

typedef struct {
    const cuw_stack *stack;
    uintptr_t top;
    int line, count;
    struct {
        const uintptr_t *slot;
        uintptr_t address;
    } returns[CUW_MAX_DEPTH];
} memory;

typedef struct {
    memory *ways[SETS][WAYS]; /* most recently used first */
} memories;

typedef struct {
    cuw_trace trace;
    memory learnt;
    bool learnable;
} walk;

static pthread_key_t key;
static bool has_key;

static void forget(void *all) {
    for (int set = 0; set < SETS; set++)
        for (int way = 0; way < WAYS; way++)
            free(((memories *)all)->ways[set][way]);
    free(all);
}

__attribute__((constructor)) static void make_key(void) {
    has_key = !pthread_key_create(&key, forget);
}

static memory **set_for(uintptr_t top) {
    memories *all = has_key ? pthread_getspecific(key) : NULL;
    if (has_key && !all && (all = cuw_heap_alloc(sizeof *all)) && pthread_setspecific(key, all)) {
        free(all);
        return NULL;
    }
    return all ? all->ways[top / 16 % SETS] : NULL;
}

/* Innermost first, so each slot that is read lies in a frame that is known to exist. */
__attribute__((no_sanitize("address", "thread"))) static bool is_current(const memory *known) {
    for (int i = 0; i < known->count; i++)
        if (*known->returns[i].slot != known->returns[i].address)
            return false;
    return true;
}

static void promote(memory **set, int way) {
    memory *used = set[way];
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = used;
}

/* Only where a call leaves its return address just below the caller's frame, as on x86-64. */
__attribute__((no_sanitize("address", "thread"))) static void learn(walk *state, uintptr_t frame,
                                                                    uintptr_t address) {
    const uintptr_t *slot = (const uintptr_t *)frame - 1;
    if ((uintptr_t)slot < state->learnt.top)
        return; /* our own frames, which the next call need not have */
    state->learnable &= *slot == address;
    state->learnt.returns[state->learnt.count].slot = slot;
    state->learnt.returns[state->learnt.count++].address = address;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
    walk *state = data;
    cuw_trace *trace = &state->trace;
    int interrupted = 0;
    uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
    if (!pc)
        return _URC_END_OF_STACK;
    state->learnable &= !interrupted;
    if (interrupted && trace->key[0] == (uintptr_t)CUW_FROM_SIGNAL)
        trace->key[0] = (uintptr_t)(trace->depth = 0);
    if (state->learnable)
        learn(state, _Unwind_GetCFA(context), pc);
    trace->key[++trace->depth] = interrupted ? pc : pc - 1;
    return trace->depth < CUW_MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

__attribute__((noinline)) static const cuw_stack *
walk_anew(memory **set, uintptr_t top, const char *file, int line, cuw_interner *intern) {
    walk state = {
        .trace = {{(uintptr_t)line}, 0}, .learnt = {.top = top, .line = line}, .learnable = set};
    _Unwind_Backtrace(add_frame, &state);
    state.learnt.stack = intern(&state.trace, file);
    if (!set || !state.learnable || !state.learnt.stack || !state.learnt.count)
        return state.learnt.stack;
    if (!set[WAYS - 1])
        set[WAYS - 1] = cuw_heap_alloc(sizeof(memory));
    if (set[WAYS - 1]) {
        *set[WAYS - 1] = state.learnt;
        promote(set, WAYS - 1);
    }
    return state.learnt.stack;
}

__attribute__((noinline)) const cuw_stack *cuw_unwind(const char *file, int line,
                                                      cuw_interner *intern) {
    uintptr_t top = (uintptr_t)__builtin_frame_address(0);
    memory **set = line == CUW_FROM_SIGNAL ? NULL : set_for(top);
    for (int way = 0; set && way < WAYS && set[way]; way++)
        if (set[way]->top == top && set[way]->line == line && is_current(set[way])) {
            promote(set, way);
            return set[0]->stack;
        }
    return walk_anew(set, top, file, line, intern);
}
