/* Memory that is freed all at once, for work that is abandoned at its first failure. */
#ifndef CUW_PTX_ARENA_H
#define CUW_PTX_ARENA_H

#include "base/text/text.h"
#include <setjmp.h>

typedef struct {
    struct cuw_arena_chunk *chunks;
    jmp_buf failure; /* the owner's, set before anything else is called */
    char error[256];
} cuw_arena;

/* Notes the cause, and jumps to `failure`. */
_Noreturn void cuw_arena_fail(cuw_arena *arena, const char *format, ...) CUW_PRINTF(2, 3);
/* Zeroed, and never null. */
void *cuw_arena_alloc(cuw_arena *arena, size_t count, size_t size);
void cuw_arena_free(cuw_arena *arena);

/* Returns the array, or a copy with room for one more than `count` items. */
void *cuw_arena_extend(cuw_arena *arena, void *array, size_t count, size_t size);
/* Adds a zeroed item to an array that has only grown this way, and points to it. */
#define CUW_APPEND(arena, array, count)                                             \
    ((array) = cuw_arena_extend(arena, array, count, sizeof(__typeof__(*(array)))), \
     &(array)[(count)++])

#endif
