#include "base/heap.h"
#include "base/index.h"
#include "support/test.h"

enum { KEYS = 3000 };

static bool present[KEYS];

/* Key 10 * i has the record present + i. */
static void toggle(cuw_index *index, size_t i) {
    if (present[i])
        cuw_index_remove(index, 10 * i);
    else if (cuw_index_reserve(index))
        cuw_index_insert(index, 10 * i, present + i);
    else
        return;
    present[i] = !present[i];
}

static bool agrees(cuw_index *index, uintptr_t address) {
    bool *before = NULL, *after = NULL;
    for (size_t i = 0; i < KEYS && !after; i++)
        if (present[i])
            *(10 * i <= address ? &before : &after) = present + i;
    return cuw_index_before(index, address) == before && cuw_index_after(index, address) == after;
}

/* It fills and empties twice: upward, downward or at random, while allocations fail. */
TEST_CASES(the_index_agrees_with_a_plain_search, HOST_BACKEND, 3) {
    static cuw_index index;
    uint64_t seed = 5;
    bool right = true;
    for (size_t step = 0; step < 16 * (size_t)KEYS && right; step++) {
        size_t i = _i == 0   ? step % KEYS
                   : _i == 1 ? KEYS - 1 - step % KEYS
                             : test_random(&seed, KEYS);
        cuw_heap_fail_nth((long)test_random(&seed, 8));
        if (present[i] == step / KEYS / 4 % 2)
            toggle(&index, i);
        right = agrees(&index, 10 * i) && agrees(&index, test_random(&seed, 10 * KEYS + 10));
    }
    cuw_heap_fail_nth(0);
    ck_assert(right);
    ck_assert_uint_le(index.count, 8);
}

TEST_NEEDING(a_walk_goes_on_while_keys_come_and_go, HOST_BACKEND) {
    static cuw_index index;
    uint64_t seed = 7;
    bool right = true;
    for (size_t i = 0; i < KEYS; i++)
        toggle(&index, i);
    for (size_t step = 0, at = 0; step < 8 * (size_t)KEYS && right; step++) {
        const bool *next = cuw_index_after(&index, 10 * at);
        at = next ? (size_t)(next - present) : 0;
        if (test_random(&seed, 2))
            toggle(&index, test_random(&seed, 2) ? at : test_random(&seed, KEYS));
        right = agrees(&index, 10 * at);
    }
    ck_assert(right);
}
