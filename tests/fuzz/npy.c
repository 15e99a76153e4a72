/* Any file is refused with a cause, or holds exactly the array that is written back for it.
 * Reordering its elements twice restores them. */
#include "ops/compare/npy.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cuw_npy array, again;
    size_t start, second_start;
    if (!size || cuw_npy_read((const char *)data, size, &array, &start))
        return 0;
    char *file = malloc(CUW_NPY_HEADER_BYTES + size);
    assert(file && start <= size);
    cuw_text header = cuw_text_over(file, CUW_NPY_HEADER_BYTES);
    cuw_npy_write(&header, &array);
    memcpy(file + header.length, data + start, size - start);
    const char *error = cuw_npy_read(file, header.length + size - start, &again, &second_start);
    assert(!error && second_start == header.length && cuw_npy_alike(&array, &again));
    cuw_npy_reorder(&array, (const char *)data + start, file);
    char *restored = malloc(size);
    assert(restored);
    array.is_fortran = !array.is_fortran;
    cuw_npy_reorder(&array, file, restored);
    assert(!memcmp(restored, data + start, size - start));
    free(restored);
    free(file);
    return 0;
}
