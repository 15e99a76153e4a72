/* The table of blocks that kernels see, and its snapshots, against a plain array. */
#include "base/locks.h"
#include "checkers/access/snapshots.h"
#include "registry/blocks.h"
#include "support/test.h"

enum { PLACES = 200, SPACING = 4096, FIRST = 1 << 24, PENDING = 8 };

typedef struct {
    cuw_snapshot *snapshot;
    size_t sizes[PLACES]; /* of the live blocks when it was taken, or zeroes */
} launch;

static cuw_block blocks[PLACES];

static void add_or_remove_block(uint64_t *seed) {
    size_t place = test_random(seed, PLACES), start = FIRST + place * SPACING,
           bytes = 1 + test_random(seed, SPACING);
    if (blocks[place].bytes) {
        cuw_blocks_forget(&blocks[place]);
        blocks[place].bytes = 0;
        return;
    }
    blocks[place] = (cuw_block){start, start, bytes, bytes, .label = "", .flags = CUW_IS_KEPT};
    ck_assert(cuw_blocks_add(&blocks[place]));
}

static size_t count_differences(const launch *ended) {
    const cuw_table *table = cuw_snapshot_table(ended->snapshot);
    size_t differences = table->entries[table->count].start != UINT64_MAX;
    for (size_t place = 0; place < PLACES; place++) {
        const cuw_table_entry *entry = cuw_table_find(table, FIRST + place * SPACING);
        differences +=
            (entry->base == FIRST + place * SPACING ? entry->size : 0) != ended->sizes[place];
    }
    return differences;
}

TEST_NEEDING(each_launch_sees_the_blocks_of_its_own_time, HOST_BACKEND) {
    static launch pending[PENDING];
    uint64_t seed = 5;
    size_t differences = 0;
    for (int round = 0; round < 5000; round++) {
        for (uint64_t changes = test_random(&seed, round % 100 ? 4 : 200); changes--;)
            add_or_remove_block(&seed);
        launch *own =
            &pending[round < 2500 ? (size_t)round % PENDING : test_random(&seed, PENDING)];
        cuw_lock(CUW_LOCK_ACCESS);
        differences += own->snapshot ? count_differences(own) : 0;
        cuw_snapshot_release(own->snapshot);
        own->snapshot = cuw_snapshot_take();
        cuw_unlock(CUW_LOCK_ACCESS);
        for (size_t place = 0; place < PLACES; place++)
            own->sizes[place] = blocks[place].bytes;
    }
    ck_assert_uint_eq(differences, 0);
}
