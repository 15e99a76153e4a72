/* The ordered index, which is a B-tree with two levels. Each page holds up to 64 sorted keys, and a
 * sorted array holds the first key of each page. A look-up is a binary search in that array,
 * followed by one in the page. A full page is split in half, and sparse neighbours are joined. */
#include "base/index.h"
#include "base/heap.h"

enum { PAGE_KEYS = 64 };

/* A page that is in the index is never empty. */
typedef struct cuw_index_page {
    size_t count;
    uintptr_t keys[PAGE_KEYS];
    void *records[PAGE_KEYS];
} page;

/* Returns how many of the sorted keys are at or before the address. `count` is at least 1. */
static size_t rank(const uintptr_t *keys, size_t count, uintptr_t address) {
    const uintptr_t *at = keys;
    for (; count > 1; count -= count / 2)
        at += at[count / 2] <= address ? count / 2 : 0;
    return (size_t)(at - keys) + (*at <= address);
}

/* The page where the address belongs, and its rank there. */
typedef struct {
    size_t number, rank;
    page *on;
} position;

static position locate(const cuw_index *index, uintptr_t address) {
    size_t number = cuw_max(rank(index->firsts, index->count, address), 1) - 1;
    page *on = index->pages[number];
    cuw_prefetch(on, sizeof *on);
    return (position){number, rank(on->keys, on->count, address), on};
}

void *cuw_index_before(const cuw_index *index, uintptr_t address) {
    position at = index->count ? locate(index, address) : (position){0};
    return at.rank ? at.on->records[at.rank - 1] : NULL;
}

static position resume_or_locate(const cuw_index *index, uintptr_t address) {
    page *on = index->last_page < index->count ? index->pages[index->last_page] : NULL;
    if (on && index->last_slot < on->count && on->keys[index->last_slot] == address)
        return (position){index->last_page, index->last_slot + 1, on};
    return locate(index, address);
}

void *cuw_index_after(cuw_index *index, uintptr_t address) {
    if (!index->count)
        return NULL;
    position at = resume_or_locate(index, address);
    bool turns = at.rank == at.on->count;
    size_t number = index->last_page = at.number + turns;
    size_t slot = index->last_slot = turns ? 0 : at.rank;
    return number < index->count ? index->pages[number]->records[slot] : NULL;
}

static void move_keys(page *to, size_t at, const page *from, size_t first, size_t count) {
    memmove(to->keys + at, from->keys + first, count * sizeof(uintptr_t));
    memmove(to->records + at, from->records + first, count * sizeof(void *));
}

/* Shifts the pages from number `first` onwards, so that they start at number `at`. */
static void move_pages(cuw_index *index, size_t at, size_t first) {
    size_t count = index->count - first;
    memmove(index->firsts + at, index->firsts + first, count * sizeof(uintptr_t));
    memmove(index->pages + at, index->pages + first, count * sizeof(page *));
    index->count = at + count;
}

static bool grow(cuw_index *index) {
    size_t room = 2 * index->room + 8;
    uintptr_t *firsts = cuw_heap_alloc(room * (sizeof(uintptr_t) + sizeof(page *)));
    if (!firsts)
        return false;
    page **pages = (page **)(firsts + room);
    for (size_t i = 0; i < index->count; i++) {
        firsts[i] = index->firsts[i];
        pages[i] = index->pages[i];
    }
    cuw_heap_free(index->firsts);
    index->firsts = firsts;
    index->pages = pages;
    index->room = room;
    return true;
}

bool cuw_index_reserve(cuw_index *index) {
    if (!index->spare)
        index->spare = cuw_heap_alloc(sizeof(page));
    return index->spare && (index->count < index->room || grow(index));
}

static page *add_page(cuw_index *index, size_t number) {
    page *added = index->spare;
    index->spare = NULL;
    move_pages(index, number + 1, number);
    return index->pages[number] = added;
}

static void split(cuw_index *index, size_t number) {
    page *lower = index->pages[number], *upper = add_page(index, number + 1);
    lower->count = upper->count = PAGE_KEYS / 2;
    move_keys(upper, 0, lower, lower->count, upper->count);
    index->firsts[number + 1] = upper->keys[0];
}

void cuw_index_insert(cuw_index *index, uintptr_t key, void *record) {
    position at = index->count ? locate(index, key) : (position){.on = add_page(index, 0)};
    if (at.on->count == PAGE_KEYS) {
        split(index, at.number);
        at = locate(index, key);
    }
    move_keys(at.on, at.rank + 1, at.on, at.rank, at.on->count++ - at.rank);
    at.on->keys[at.rank] = key;
    at.on->records[at.rank] = record;
    index->firsts[at.number] = at.on->keys[0];
}

static void drop_page(cuw_index *index, size_t number) {
    cuw_heap_free(index->pages[number]);
    move_pages(index, number, number + 1);
}

/* Joins a page to its predecessor if both fit in half a page. This keeps the pages at least a
 * quarter full on average. */
static void join_if_sparse(cuw_index *index, size_t number) {
    if (!number || number >= index->count)
        return;
    page *lower = index->pages[number - 1], *upper = index->pages[number];
    if (lower->count + upper->count > PAGE_KEYS / 2)
        return;
    move_keys(lower, lower->count, upper, 0, upper->count);
    lower->count += upper->count;
    drop_page(index, number);
}

void cuw_index_remove(cuw_index *index, uintptr_t key) {
    position at = locate(index, key);
    move_keys(at.on, at.rank - 1, at.on, at.rank, at.on->count-- - at.rank);
    index->firsts[at.number] = at.on->keys[0];
    if (!at.on->count)
        drop_page(index, at.number);
    join_if_sparse(index, at.number + 1);
    join_if_sparse(index, at.number);
}
