/* The library's own host memory. Any allocation may fail, and the tests make each one fail in
 * turn. */
#ifndef CUW_BASE_HEAP_H
#define CUW_BASE_HEAP_H

#include "base/base.h"
#include <stdlib.h>
#include <string.h>

/* Null unless the program has LeakSanitizer, which AddressSanitizer includes. */
__attribute__((weak)) void cuw_lsan_ignore(const void *block) __asm__("__lsan_ignore_object");

/* Tells LeakSanitizer that the block is never freed on purpose, so that it is not reported. */
static inline void cuw_heap_keep(const void *block) {
    if (cuw_lsan_ignore && block)
        cuw_lsan_ignore(block);
}

/* cuw_heap_alloc returns zeroed memory, or null. Both functions are safe in a signal handler that
 * has set cuw_in_signal. */
CUW_SHARED void *cuw_heap_alloc(size_t bytes);
CUW_SHARED void cuw_heap_free(void *memory);

/* Makes the nth allocation from now fail, or none if n is 0. Returns what was left of the previous
 * countdown. */
CUW_SHARED long cuw_heap_fail_nth(long n);

/* The hash function for uthash. Most keys are a few addresses, so it takes a word at a time, where
 * uthash's default takes bytes. */
static inline unsigned cuw_hash(const void *key, size_t bytes) {
    uint64_t hash = bytes;
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)key + at, cuw_min(bytes - at, sizeof word));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return (unsigned)(hash * 0x9e3779b97f4a7c15 >> 32);
}

#define HASH_FUNCTION(key, bytes, hash) ((hash) = cuw_hash(key, bytes))
/* A failed HASH_ADD leaves the table as it was and the item's hh.tbl null. */
#define HASH_NONFATAL_OOM 1
#define uthash_malloc(bytes) cuw_heap_alloc(bytes)
#define uthash_free(memory, bytes) cuw_heap_free(memory)
#include <uthash.h>
#include <utlist.h>

/* Empties a hash table and passes each of its items to `release`. */
#define CUW_HASH_FREE(table, release)             \
    do {                                          \
        __typeof__(table) item_ = (table), next_; \
        HASH_CLEAR(hh, table);                    \
        for (; item_; item_ = next_) {            \
            next_ = item_->hh.next;               \
            release(item_);                       \
        }                                         \
    } while (0)

#endif
