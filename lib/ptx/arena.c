/* Implements the arena as a list of chunks, and allocates from the newest chunk. */
#include "ptx/arena.h"
#include "base/heap.h"
#include <stdarg.h>
#include <stdio.h>

typedef struct cuw_arena_chunk {
    struct cuw_arena_chunk *next;
    size_t used, capacity;
    max_align_t data[];
} chunk;

void cuw_arena_fail(cuw_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(arena->error, sizeof arena->error, format, arguments);
    va_end(arguments);
    longjmp(arena->failure, 1);
}

void *cuw_arena_alloc(cuw_arena *arena, size_t count, size_t size) {
    size_t bytes = cuw_round_up(cuw_bytes(count, size), sizeof(max_align_t));
    chunk *in = arena->chunks;
    if (!in || bytes > in->capacity - in->used) {
        size_t capacity = cuw_max(bytes, 64 * CUW_KIB);
        if (!(in = cuw_heap_alloc(cuw_add(sizeof *in, capacity))))
            cuw_arena_fail(arena, "out of memory");
        in->capacity = capacity;
        LL_PREPEND(arena->chunks, in);
    }
    in->used += bytes;
    return (char *)in->data + in->used - bytes;
}

void cuw_arena_free(cuw_arena *arena) {
    for (chunk *at; (at = arena->chunks); cuw_heap_free(at))
        arena->chunks = at->next;
}

/* The capacity is not stored. It is `count` rounded up to a power of two, and at least FIRST. */
void *cuw_arena_extend(cuw_arena *arena, void *array, size_t count, size_t size) {
    enum { FIRST = 8 };
    if (count && (count < FIRST || count & (count - 1)))
        return array;
    void *larger = cuw_arena_alloc(arena, cuw_max(2 * count, FIRST), size);
    return count ? memcpy(larger, array, count * size) : larger;
}
