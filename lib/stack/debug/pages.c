/* Implements page allocation and growable arrays with mmap. */
#include "stack/debug/pages.h"
#include <string.h>
#include <sys/mman.h>

void *cuw_pages_map(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void cuw_pages_unmap(const void *start, size_t bytes) {
    if (start)
        munmap((void *)start, bytes);
}

void cuw_array_add(cuw_array *array, const void *item, size_t bytes) {
    size_t used = array->count * bytes;
    if (used + bytes > array->mapped_bytes) {
        size_t doubled = cuw_round_up(2 * (used + bytes), 4 * CUW_KIB);
        void *larger = cuw_pages_map(doubled);
        if (!larger)
            return;
        if (used)
            memcpy(larger, array->items, used);
        cuw_pages_unmap(array->items, array->mapped_bytes);
        *array = (cuw_array){larger, array->count, doubled};
    }
    memcpy((char *)array->items + used, item, bytes);
    array->count++;
}

void cuw_array_free(cuw_array *array) {
    cuw_pages_unmap(array->items, array->mapped_bytes);
    *array = (cuw_array){0};
}
