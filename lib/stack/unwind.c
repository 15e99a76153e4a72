/* Captures call stacks, with a per-thread cache that avoids most unwinding.
 *
 * A full unwind with _Unwind_Backtrace takes microseconds, as long as a kernel launch. So during a
 * full unwind we record the address and the value of each stack word that determined the result:
 * every return address, and the saved frame pointer of every frame whose size may vary. That list
 * is called a path.
 *
 * A return address identifies the calling code, which fixes the size of the caller's frame and so
 * the position of the next return address. With alloca or a variable-length array, the frame
 * pointer fixes the size instead. So if a later capture starts at the same stack address, and all
 * words of a path still hold their values, the call stack is the same. Checking this takes one load
 * for each word.
 *
 * A thread's paths form a trie, innermost word first. A search starts with a predicted path, and at
 * the first mismatch uses the trie to switch to a path that agrees so far. If no path matches, the
 * stack is unwound in full and added. The cache is cleared when it grows too large, or when a
 * library has been unloaded. */
#include "stack/unwind.h"
#include "base/heap.h"
#include "base/process.h"
#include "stack/modules.h"
#include <pthread.h>
#include <unwind.h>

#define READS_STACK __attribute__((no_sanitize("address", "thread")))

enum { MOST_NODES = 16384 };
/* DWARF's number of the frame pointer, and how many registers a function may push on x86-64. */
#ifdef __x86_64__
enum { FRAME_POINTER = 6, SAVED_REGISTERS = 6 };
#else
enum { FRAME_POINTER = 29, SAVED_REGISTERS = 0 };
#endif

/* The address of a stack word, and its expected value. The first word of a path is special: it
 * holds the frame address of cuw_unwind and the line number. */
typedef struct {
    const uintptr_t *slot;
    uintptr_t value;
} word;

/* The words of one stack, stored contiguously. Programs repeat their calls in the same order, so
 * `successor`, the path that followed this one last time, is tried first. */
typedef struct path {
    const cuw_stack *stack;
    struct path *successor;
    struct node **nodes; /* The trie node of each word. This array is stored after `words`. */
    bool is_lasting;     /* None of the stack's code can be unloaded. */
    int count;
    word words[];
} path;

/* A node of the trie. Words are matched innermost first, so every slot that is read lies in a frame
 * that is already known to exist. */
typedef struct node {
    struct key {
        struct node *parent;
        word word;
    } key;
    path *path;    /* The path that ends at this node, or null. */
    path *through; /* Any path that passes through this node or ends at it. */
    /* The stack slots that the children test. There can be two, because only some paths test a
     * saved frame pointer at this point. */
    const uintptr_t *slots[2];
    UT_hash_handle hh;
} node;

typedef struct {
    node *nodes;
    path *latest;
    uint64_t unloads;
} cache;

typedef struct {
    cuw_trace trace;
    struct {
        uintptr_t top;
        int count;
        word words[1 + 2 * CUW_MAX_DEPTH];
    } learnt;
    bool cacheable;
    uintptr_t stack_pointer, frame_pointer; /* The registers of the previous (inner) frame. */
    /* The slot in which a callee has saved that frame pointer, or null. */
    const uintptr_t *saved_at;
} walk;

static pthread_key_t key;
static bool has_key;

static void clear(cache *own) {
    node *at = own->nodes;
    HASH_CLEAR(hh, own->nodes);
    for (node *next; at; at = next) {
        next = at->hh.next;
        cuw_heap_free(at->path);
        cuw_heap_free(at);
    }
    own->latest = NULL;
}

static void destroy_cache(void *own) {
    clear(own);
    cuw_heap_free(own);
}

__attribute__((constructor)) static void make_key(void) {
    has_key = !pthread_key_create(&key, destroy_cache);
}

static cache *own_cache(void) {
    cache *own = has_key ? pthread_getspecific(key) : NULL;
    if (has_key && !own && (own = cuw_heap_alloc(sizeof *own)) && pthread_setspecific(key, own)) {
        cuw_heap_free(own);
        return NULL;
    }
    return own;
}

static unsigned hash_of(const struct key *of) {
    return (unsigned)(((uintptr_t)of->parent ^ (uintptr_t)of->word.slot << 16 ^ of->word.value) *
                          0x9e3779b97f4a7c15 >>
                      32);
}

static node *find_child(const cache *own, node *parent, word wanted) {
    struct key whole = {parent, wanted};
    node *found;
    HASH_FIND_BYHASHVALUE(hh, own->nodes, &whole, sizeof whole, hash_of(&whole), found);
    return found;
}

/* Compares the stack with the path `guess`, and at each mismatch switches to a path that branches
 * off there. Returns the path that matches completely, or null. */
READS_STACK static path *search(const cache *own, word first, path *guess) {
    if (!guess || guess->words[0].slot != first.slot || guess->words[0].value != first.value) {
        const node *root = find_child(own, NULL, first);
        guess = root ? root->through : NULL;
    }
    for (int i = 1; guess && i < guess->count; i++) {
        if (*guess->words[i].slot == guess->words[i].value)
            continue;
        node *fork = guess->nodes[i - 1], *next = NULL;
        for (int side = 0; !next && side < 2 && fork->slots[side]; side++)
            next = find_child(own, fork, (word){fork->slots[side], *fork->slots[side]});
        guess = next ? next->through : NULL;
    }
    return guess;
}

static const path *recognise(cache *own, word first) {
    path *found = search(own, first, own->latest ? own->latest->successor : NULL);
    if (own->latest && found)
        own->latest->successor = found;
    own->latest = found;
    if (found && found->successor)
        cuw_prefetch(found->successor, sizeof *found + (size_t)found->count * sizeof(word));
    return found;
}

static node *add_child(cache *own, node *parent, word added) {
    node *child = find_child(own, parent, added);
    if (!child && (child = cuw_heap_alloc(sizeof *child))) {
        child->key = (struct key){parent, added};
        HASH_ADD_BYHASHVALUE(hh, own->nodes, key, sizeof child->key, hash_of(&child->key), child);
    }
    if (!child || !child->hh.tbl) {
        cuw_heap_free(child);
        return NULL;
    }
    if (parent)
        parent->slots[parent->slots[0] && parent->slots[0] != added.slot] = added.slot;
    return child;
}

READS_STACK static void expect(walk *state, const uintptr_t *slot, uintptr_t value) {
    state->cacheable &= slot && *slot == value;
    state->learnt.words[state->learnt.count++] = (word){slot, value};
}

/* Records the slot of a frame's return address. On x86-64 that is the frame's highest word. AArch64
 * stores the address after the saved frame pointer, and may sign it in its top 16 bits. */
READS_STACK static void expect_return(walk *state, uintptr_t end, uintptr_t pc) {
#ifdef __x86_64__
    expect(state, (const uintptr_t *)end - 1, pc);
#else
    const uintptr_t *slot = (const uintptr_t *)state->frame_pointer + 1;
    bool is_there = state->frame_pointer >= state->stack_pointer && (uintptr_t)slot < end &&
                    (uintptr_t)slot % sizeof *slot == 0 && !((*slot ^ pc) << 16);
    expect(state, is_there ? slot : NULL, is_there ? *slot : 0);
#endif
}

/* Returns the slot in which the previous frame, which ends at `end`, saved its caller's frame
 * pointer. Returns null if the slot is not found. */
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

/* Records the previous frame's words: its frame pointer if its size may vary, and then its return
 * address. */
static void learn(walk *state, struct _Unwind_Context *context, uintptr_t pc) {
    uintptr_t end = _Unwind_GetCFA(context), frame_pointer = _Unwind_GetGR(context, FRAME_POINTER);
    bool may_vary = state->frame_pointer >= state->stack_pointer && state->frame_pointer < end;
    /* A walk that crosses from one of our own stacks to a thread's stack at a lower address cannot
     * be cached. */
    state->cacheable &= end > state->stack_pointer || state->stack_pointer <= state->learnt.top;
    /* Lower frames belong to the unwinding itself, and are absent on a cache hit. */
    if (end > state->learnt.top) {
        if (may_vary && state->stack_pointer > state->learnt.top)
            expect(state, state->saved_at, state->frame_pointer);
        expect_return(state, end, pc);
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

static void remember(cache *own, const walk *state, const cuw_stack *stack) {
    const word *words = state->learnt.words;
    size_t count = (size_t)state->learnt.count;
    node *at = add_child(own, NULL, words[0]);
    for (size_t i = 1; at && i < count; i++)
        at = add_child(own, at, words[i]);
    path *made = at && !at->path
                     ? cuw_heap_alloc(sizeof *made + count * (sizeof(word) + sizeof(node *)))
                     : NULL;
    if (!made)
        return;
    *made = (path){stack, NULL, (node **)(made->words + count),
                   cuw_modules_are_permanent(state->trace.key + 1, state->trace.depth), (int)count};
    memcpy(made->words, words, count * sizeof(word));
    for (at->path = made; at; at = at->key.parent) {
        made->nodes[--count] = at;
        at->through = made;
    }
}

__attribute__((noinline)) static const cuw_stack *
unwind_in_full(cache *own, word first, uint64_t unloads, const char *file, cuw_interner *intern) {
    walk state = {.trace = {{first.value}, 0, unloads},
                  .learnt = {(uintptr_t)first.slot, 1, {first}},
                  .cacheable = own};
    _Unwind_Backtrace(add_frame, &state);
    const cuw_stack *stack = intern(&state.trace, file);
    if (own && state.cacheable && stack && state.learnt.count > 1)
        remember(own, &state, stack);
    return stack;
}

__attribute__((noinline)) const cuw_stack *cuw_unwind(const char *file, int line,
                                                      cuw_interner *intern) {
    word first = {__builtin_frame_address(0), (uintptr_t)line};
    cache *own = cuw_in_signal ? NULL : own_cache();
    const path *known = own ? recognise(own, first) : NULL;
    if (known && known->is_lasting)
        return known->stack;
    uint64_t unloads = cuw_modules_unloads();
    if (own && (own->unloads != unloads || HASH_COUNT(own->nodes) > MOST_NODES)) {
        clear(own);
        own->unloads = unloads;
        known = NULL;
    }
    /* `volatile` prevents a tail call, because the cached words begin at this frame. */
    const cuw_stack *volatile stack =
        known ? known->stack : unwind_in_full(own, first, unloads, file, intern);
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
