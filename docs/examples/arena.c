/* A bump allocator that tells cuwarden of its sub-blocks. `arena overrun` plants a bug. */
#include <cuwarden/cuwarden.h>

typedef struct {
    char *memory;
    size_t used, capacity;
    cuw_pool *pool;
} arena;

static void *arena_take(arena *from, size_t bytes, const char *label) {
    /* What rounding leaves unused, and at least 16 bytes, becomes the red zone. */
    size_t step = (bytes + 16 + 255) / 256 * 256;
    if (step > from->capacity - from->used)
        return NULL;
    void *block = from->memory + from->used;
    from->used += step;
    cuw_pool_carve(from->pool, block, bytes, step - bytes, label, NULL);
    return block;
}

int main(int argc, char **argv) {
    (void)argv;
    arena scratch = {.capacity = 1 << 20};
    if (cuw_new(&scratch.memory, scratch.capacity) || cuw_pool_create(&scratch.pool, "scratch"))
        return 1;

    float *flux = arena_take(&scratch, 1000 * sizeof *flux, "flux");
    float *limiter = arena_take(&scratch, 1000 * sizeof *limiter, "limiter");
    cuw_zero(flux, argc > 1 ? 2000 : 1000); /* CUDA would let this run on into the limiter */
    cuw_pool_return(scratch.pool, limiter, NULL);
    cuw_pool_return(scratch.pool, flux, NULL);

    cuw_pool_destroy(scratch.pool, CUW_REPORT_LEFTOVERS);
    cuw_free(scratch.memory);
    return 0;
}
