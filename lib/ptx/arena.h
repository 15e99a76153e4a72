/* An arena allocator, whose memory is freed all at once. Any failure, including a lack of memory,
 * abandons the work with longjmp, so code that uses an arena needs no error paths. */
#ifndef CUW_PTX_ARENA_H
#define CUW_PTX_ARENA_H

#include "base/text/text.h"
#include <setjmp.h>

typedef struct {
    struct cuw_arena_chunk *chunks;
    jmp_buf failure; /* The arena's owner must call setjmp on this before using the arena. */
    char error[256];
} cuw_arena;

/* Writes the message to `error`, and jumps to `failure`. */
_Noreturn void cuw_arena_fail(cuw_arena *arena, const char *format, ...) CUW_PRINTF(2, 3);
/* Returns zeroed memory, never null. Calls cuw_arena_fail if memory has run out. */
void *cuw_arena_alloc(cuw_arena *arena, size_t count, size_t size);
void cuw_arena_free(cuw_arena *arena);

/* Makes room for one more item in an array of `count` items. Returns the array or a larger copy. */
void *cuw_arena_extend(cuw_arena *arena, void *array, size_t count, size_t size);
/* Appends a zeroed item and returns its address. The array must have been built by this macro
 * alone, because its capacity is derived from `count`. */
#define CUW_APPEND(arena, array, count)                                             \
    ((array) = cuw_arena_extend(arena, array, count, sizeof(__typeof__(*(array)))), \
     &(array)[(count)++])

#endif
