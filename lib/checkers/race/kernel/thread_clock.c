/* Vector clocks as immutable Patricia tries, keyed by agent, whose nodes are reference counted.
 *
 * A leaf holds one agent's time. A branch holds the key bits that all its leaves share, and splits
 * them at the next bit. A join walks both tries together, and reuses a subtree of either input
 * wherever the result equals it. It stops at subtrees that the inputs share, so its cost depends on
 * how much the clocks differ and not on their size. */
#include "checkers/race/kernel/thread_clock.h"
#include "base/assert.h"
#include "base/heap.h"
#include <stdatomic.h>

/* NOLINTBEGIN(misc-no-recursion): a trie is at most 64 deep */

struct cuw_thread_clock {
    uint64_t prefix; /* The key bits above `bit`. In a leaf, the whole agent. */
    uint64_t bit;    /* The key bit that separates the children, or 0 in a leaf. */
    uint32_t time;
    atomic_uint users;
    cuw_thread_clock *children[2];
    /* After a grid-wide barrier, every block joins the same old subtrees with the same newer ones.
     * So a branch caches, in `includes`, the serial of the latest tree that it was found to
     * include. */
    uint64_t serial;
    _Atomic uint64_t includes;
};

typedef cuw_thread_clock node;

static node *share(node *tree) {
    tree->users++;
    return tree;
}

static void release(node *tree) {
    if (!tree || --tree->users)
        return;
    release(tree->children[0]);
    release(tree->children[1]);
    cuw_heap_free(tree);
}

uint32_t cuw_thread_clock_time(const node *clock, uint64_t agent) {
    while (clock && clock->bit)
        clock = clock->children[(agent & clock->bit) != 0];
    return clock && clock->prefix == agent ? clock->time : 0;
}

static uint64_t above(uint64_t key, uint64_t bit) {
    return key & -bit & ~bit;
}

/* Returns a branch with these children, and consumes the references to them. Reuses `a` or `b` if
 * it has exactly these children. Returns null if a child is null or memory has run out. */
static node *branch(node *low, node *high, node *a, node *b) {
    static _Atomic uint64_t serials;
    node *made = NULL;
    for (int i = 0; i < 2 && low && high && !made; i++, a = b)
        if (a->children[0] == low && a->children[1] == high)
            made = share(a);
    if (!made && low && high && (made = cuw_heap_alloc(sizeof *made))) {
        uint64_t bit = (uint64_t)1 << (63 - __builtin_clzll(low->prefix ^ high->prefix));
        CUW_ASSERT(low->prefix < high->prefix && bit > low->bit && bit > high->bit);
        *made = (node){above(low->prefix, bit), bit, 0, 1, {low, high}, ++serials};
        return made;
    }
    release(low);
    release(high);
    return made;
}

/* Returns a new reference to the element-wise maximum, or null if memory has run out. */
static node *joined(node *a, node *b, int64_t *effort) {
    ++*effort;
    if (a->bit < b->bit)
        return joined(b, a, effort);
    bool is_within = a->bit && above(b->prefix, a->bit) == a->prefix;
    if (a == b || (!a->bit && a->prefix == b->prefix))
        return share(a->time > b->time ? a : b);
    if (b->bit && (a->includes == b->serial || b->includes == a->serial))
        return share(b->includes == a->serial ? b : a);
    if (!is_within)
        return a->prefix < b->prefix ? branch(share(a), share(b), a, b)
                                     : branch(share(b), share(a), a, b);
    node *halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = a->bit == b->bit              ? joined(a->children[i], b->children[i], effort)
                    : !(b->prefix & a->bit) == !i ? joined(a->children[i], b, effort)
                                                  : share(a->children[i]);
    node *both = branch(halves[0], halves[1], b, a);
    if (b->bit && (both == a || both == b))
        both->includes = (both == a ? b : a)->serial;
    return both;
}

/* NOLINTEND(misc-no-recursion) */

bool cuw_thread_clock_join(node **into, node *from, int64_t *effort) {
    if (!from || from == *into)
        return true;
    node *both = *into ? joined(*into, from, effort) : share(from);
    if (both) {
        release(*into);
        *into = both;
    }
    return both;
}

bool cuw_thread_clock_raise(node **into, uint64_t agent, uint32_t time) {
    if (cuw_thread_clock_time(*into, agent) >= time)
        return true;
    node *leaf = cuw_heap_alloc(sizeof *leaf);
    if (leaf)
        *leaf = (node){agent, 0, time, 1};
    bool is_done = leaf && cuw_thread_clock_join(into, leaf, &(int64_t){0});
    release(leaf);
    return is_done;
}

void cuw_thread_clock_clear(node **clock) {
    release(*clock);
    *clock = NULL;
}
