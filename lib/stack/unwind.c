/* Unwinding takes microseconds, as long as a kernel launch, so each thread caches its stacks. A
 * frame's size follows from the address that returns into it or, with alloca and variable-length
 * arrays, from its frame pointer. So if we start at the same depth, and each return address and
 * saved frame pointer is where and what it was, the stack is the same. */
#include "stack/unwind.h"
#include "base/heap.h"
#include "base/process.h"
#include "stack/modules.h"
#include <pthread.h>
#include <unwind.h>

#define READS_STACK __attribute__((no_sanitize("address", "thread")))

enum { SETS = 16, WAYS = 32 };
/* x86-64: DWARF's number of rbp, and how many registers a function may push. */
enum { FRAME_POINTER = 6, SAVED_REGISTERS = 6 };

typedef struct {
    const cuw_stack *stack;
    uintptr_t top;
    uint64_t unloads;
    int line, count;
    struct {
        const uintptr_t *slot;
        uintptr_t value;
    } words[2 * CUW_MAX_DEPTH];
} cached;

typedef struct {
    cached *ways[SETS][WAYS]; /* most recently used first */
} cache;

typedef struct {
    cuw_trace trace;
    cached learnt;
    bool cacheable;
    uintptr_t stack_pointer, frame_pointer; /* of the frame before */
    const uintptr_t *saved_at;              /* where a callee keeps that frame pointer, or null */
} walk;

static pthread_key_t key;
static bool has_key;

static void forget(void *all) {
    for (int set = 0; set < SETS; set++)
        for (int way = 0; way < WAYS; way++)
            cuw_heap_free(((cache *)all)->ways[set][way]);
    cuw_heap_free(all);
}

__attribute__((constructor)) static void make_key(void) {
#ifdef __x86_64__ /* the only frame layout that the cache knows */
    has_key = !pthread_key_create(&key, forget);
#endif
}

static cached **set_for(uintptr_t top) {
    cache *all = has_key ? pthread_getspecific(key) : NULL;
    if (has_key && !all && (all = cuw_heap_alloc(sizeof *all)) && pthread_setspecific(key, all)) {
        cuw_heap_free(all);
        return NULL;
    }
    return all ? all->ways[top / 16 % SETS] : NULL;
}

/* Innermost first, so each slot that is read lies in a frame that is known to exist. */
READS_STACK static bool is_current(const cached *known) {
    for (int i = 0; i < known->count; i++)
        if (*known->words[i].slot != known->words[i].value)
            return false;
    return true;
}

static void promote(cached **set, int way) {
    cached *used = set[way];
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = used;
}

READS_STACK static void expect(walk *state, const uintptr_t *slot, uintptr_t value) {
    state->cacheable &= slot && *slot == value;
    state->learnt.words[state->learnt.count].slot = slot;
    state->learnt.words[state->learnt.count++].value = value;
}

/* Where the frame before, which ends at `end`, keeps its caller's frame pointer. */
READS_STACK static const uintptr_t *find_saved(const walk *state, uintptr_t end, uintptr_t value) {
    const uintptr_t *slot = (const uintptr_t *)state->frame_pointer;
    bool points_into_frame = (uintptr_t)slot >= state->stack_pointer && (uintptr_t)slot < end;
    if (points_into_frame && (uintptr_t)slot % sizeof *slot == 0 && *slot == value)
        return slot;
    slot = (const uintptr_t *)end - 2;
    for (int i = 0; i < SAVED_REGISTERS && (uintptr_t)slot >= state->stack_pointer; i++, slot--)
        if (*slot == value)
            return slot;
    return NULL;
}

/* Notes what fixes the size of the frame before, and then its return address. */
static void learn(walk *state, struct _Unwind_Context *context, uintptr_t pc) {
    uintptr_t end = _Unwind_GetCFA(context), frame_pointer = _Unwind_GetGR(context, FRAME_POINTER);
    bool may_vary = state->frame_pointer >= state->stack_pointer && state->frame_pointer < end;
    /* The walk has come from a stack of ours to a thread's that lies lower. */
    state->cacheable &= end > state->stack_pointer || state->stack_pointer <= state->learnt.top;
    if (end > state->learnt.top) { /* below lie frames that the next call need not have */
        if (may_vary && state->stack_pointer > state->learnt.top)
            expect(state, state->saved_at, state->frame_pointer);
        expect(state, (const uintptr_t *)end - 1, pc);
        if (frame_pointer != state->frame_pointer)
            state->saved_at = find_saved(state, end, frame_pointer);
    }
    state->stack_pointer = end;
    state->frame_pointer = frame_pointer;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
    walk *state = data;
    cuw_trace *trace = &state->trace;
    int interrupted = 0;
    uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
    if (!pc)
        return _URC_END_OF_STACK;
    state->cacheable &= !interrupted;
    if (interrupted && trace->key[0] == (uintptr_t)CUW_FROM_SIGNAL)
        trace->key[0] = (uintptr_t)(trace->depth = 0);
    if (state->cacheable)
        learn(state, context, pc);
    trace->key[++trace->depth] = interrupted ? pc : pc - 1;
    return trace->depth < CUW_MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

__attribute__((noinline)) static const cuw_stack *walk_anew(cached **set, uintptr_t top,
                                                            uint64_t unloads, const char *file,
                                                            int line, cuw_interner *intern) {
    walk state = {.trace = {{(uintptr_t)line}, 0, unloads},
                  .learnt = {.top = top, .unloads = unloads, .line = line},
                  .cacheable = set};
    _Unwind_Backtrace(add_frame, &state);
    state.learnt.stack = intern(&state.trace, file);
    if (!set || !state.cacheable || !state.learnt.stack || !state.learnt.count)
        return state.learnt.stack;
    if (!set[WAYS - 1])
        set[WAYS - 1] = cuw_heap_alloc(sizeof(cached));
    if (set[WAYS - 1]) {
        *set[WAYS - 1] = state.learnt;
        promote(set, WAYS - 1);
    }
    return state.learnt.stack;
}

__attribute__((noinline)) const cuw_stack *cuw_unwind(const char *file, int line,
                                                      cuw_interner *intern) {
    uintptr_t top = (uintptr_t)__builtin_frame_address(0);
    uint64_t unloads = cuw_modules_unloads();
    cached **set = cuw_in_signal ? NULL : set_for(top);
    for (int way = 0; set && way < WAYS && set[way]; way++)
        if (set[way]->top == top && set[way]->line == line && set[way]->unloads == unloads &&
            is_current(set[way])) {
            promote(set, way);
            return set[0]->stack;
        }
    /* No tail call: this frame is where the cached words begin. */
    const cuw_stack *volatile stack = walk_anew(set, top, unloads, file, line, intern);
    return stack;
}

static _Unwind_Reason_Code clear_if_found(struct _Unwind_Context *context, void *function) {
    if (_Unwind_GetRegionStart(context) != *(uintptr_t *)function)
        return _URC_NO_REASON;
    *(uintptr_t *)function = 0;
    return _URC_END_OF_STACK;
}

bool cuw_unwind_is_within(uintptr_t function) {
    _Unwind_Backtrace(clear_if_found, &function);
    return !function;
}
