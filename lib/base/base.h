/* Attributes and size arithmetic that every part of the library uses. */
#ifndef CUW_BASE_BASE_H
#define CUW_BASE_BASE_H

#include <cuwarden/cuwarden.h>
#include <stdbool.h>

/* Exports a symbol to the preloaded libraries and the command. It is not part of the public API. */
#define CUW_SHARED __attribute__((visibility("default")))
/* For the few functions on the executor's hottest paths. */
#define CUW_INLINE static inline __attribute__((always_inline))
#define CUW_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define CUW_COUNT(array) (sizeof(array) / sizeof(__typeof__(*(array))))

#define CUW_KIB ((size_t)1 << 10)
#define CUW_MIB ((size_t)1 << 20)
#define CUW_GIB ((size_t)1 << 30)

/* Adds two sizes. Like cuw_bytes, it saturates at SIZE_MAX instead of wrapping. */
static inline size_t cuw_add(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

static inline size_t cuw_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t cuw_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* `unit` is a power of two. */
static inline size_t cuw_round_down(size_t value, size_t unit) {
    return value & ~(unit - 1);
}

static inline size_t cuw_round_up(size_t value, size_t unit) {
    return cuw_round_down(cuw_add(value, unit - 1), unit);
}

/* Whether a size is impossibly large, because it is a negative number or an overflowed product. */
static inline bool cuw_size_wrapped(size_t bytes) {
    return bytes > PTRDIFF_MAX;
}

#define CUW_STREAM_LEGACY ((cuw_stream)1)
#define CUW_STREAM_PER_THREAD ((cuw_stream)2)
/* A pseudo-stream, unknown to CUDA, that marks work as an MPI request. */
#define CUW_STREAM_REQUEST ((cuw_stream)3)

/* Prefetches a whole range, so that its cache misses overlap. */
static inline void cuw_prefetch(const void *start, size_t bytes) {
    enum { CACHE_LINE = 64 };
    for (uintptr_t at = cuw_round_down((uintptr_t)start, CACHE_LINE); at < (uintptr_t)start + bytes;
         at += CACHE_LINE)
        __builtin_prefetch((const void *)at);
}

static inline const char *cuw_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Returns "an" for a number whose name starts with eight, eleven or eighteen, and otherwise "a". */
static inline const char *cuw_article(uint64_t number) {
    while (number >= 1000)
        number /= 1000;
    bool has_vowel =
        number == 8 || number / 10 == 8 || number / 100 == 8 || number == 11 || number == 18;
    return has_vowel ? "an" : "a";
}

#endif
