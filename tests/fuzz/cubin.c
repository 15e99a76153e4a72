/* Any cubin is either refused, or described in a way that is consistent and outlasts it. */
#include "ptx/binary/cubin.h"
#include <assert.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

static void check_kernel(const cuw_cubin *cubin, const cuw_cubin_kernel *kernel) {
    const cuw_cubin_kernel *found = cuw_cubin_find_kernel(cubin, kernel->name);
    assert(found && !strcmp(found->name, kernel->name));
    for (size_t i = 0; i < kernel->parameter_count; i++)
        assert(kernel->parameters[i].offset + kernel->parameters[i].bytes <=
               kernel->parameter_bytes);
}

static void check(const cuw_cubin *cubin) {
    for (size_t i = 0; i < cubin->kernel_count; i++)
        check_kernel(cubin, &cubin->kernels[i]);
    for (size_t i = 0; i < cubin->variable_count; i++)
        assert(*cubin->variables[i].name);
    for (size_t i = 0; i < cubin->ptx_count; i++)
        assert(!*cubin->ptx[i] || strchr(cubin->ptx[i], '\n'));
}

/* An input that is no ELF file stands for the entries of a fat binary, whose header gives its size.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct {
        uint32_t magic;
        uint16_t version, header_bytes;
        uint64_t bytes;
    } header = {0xba55ed50, 1, sizeof header, size};
    char *image = malloc(sizeof header + size);
    assert(image);
    memcpy(image, &header, sizeof header);
    memcpy(image + sizeof header, data, size);
    cuw_cubin *cubin = size && *data == ELFMAG0 ? cuw_cubin_read_elf(image + sizeof header, size)
                                                : cuw_cubin_read(image, 90);
    free(image);
    if (cubin)
        check(cubin);
    cuw_cubin_destroy(cubin);
    return 0;
}
