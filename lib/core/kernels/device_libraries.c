/* Recognises CUB, Thrust and other device libraries, by mangled names and by header paths. */
#include "core/kernels/device_libraries.h"
#include "base/text/text.h"
#include <stdlib.h>

/* Below the folder that a library is installed in, the path of each of its headers starts with
 * `headers`. `core` starts the paths of some headers that every user of the library includes. */
static const struct {
    const char *name_space, *headers, *core;
} libraries[] = {[CUW_LIBRARY_CUB] = {"cub", "/cub/", "/cub/util_"},
                 [CUW_LIBRARY_THRUST] = {"thrust", "/thrust/", "/thrust/system/"},
                 [CUW_LIBRARY_LIBCUDACXX] = {"cuda", "/cuda/", "/cuda/std/"},
                 [CUW_LIBRARY_GROUPS] = {"cooperative_groups", "/cooperative_groups",
                                         "/cooperative_groups/details/"},
                 [CUW_LIBRARY_KOKKOS] = {"Kokkos", "/Kokkos_", "/Kokkos_"}};

/* Reads a name of the Itanium ABI, which is its length followed by its letters. */
static cuw_span read_name(const char **at) {
    char *letters;
    size_t length = strtoul(*at, &letters, 10);
    length = strnlen(letters, cuw_min(length, INT32_MAX));
    *at = letters + length;
    return (cuw_span){letters, (int)length};
}

/* In "_ZZNK3cub...", each further Z opens a local scope, N a nested name, and K means const. nvcc
 * wraps static functions in a namespace of its own. */
cuw_device_library cuw_library_of_symbol(const char *symbol) {
    if (!cuw_starts_with(symbol, "_Z") || symbol[1 + strspn(symbol + 1, "Z")] != 'N')
        return CUW_NO_LIBRARY;
    const char *at = symbol + strspn(symbol, "_ZNrVKRO");
    cuw_span name = read_name(&at);
    if (cuw_starts_with(name.at, "_INTERNAL_"))
        name = read_name(&at);
    for (size_t i = CUW_LIBRARY_CUB; i < CUW_COUNT(libraries); i++)
        if (cuw_span_is(name, libraries[i].name_space))
            return (cuw_device_library)i;
    return CUW_NO_LIBRARY;
}

static bool has_file(const cuw_ptx_module *module, cuw_span folder, const char *start) {
    for (size_t i = 0; i < module->string_count; i++)
        if (!strncmp(module->strings[i].text, folder.at, (size_t)folder.length) &&
            cuw_starts_with(module->strings[i].text + folder.length, start))
            return true;
    return false;
}

/* With -G the PTX does not name the function that a line was inlined from, but it lists every
 * header. A file then belongs to a library if that library's core headers are in the same tree. */
cuw_device_library cuw_library_of_line(const cuw_ptx_module *module, const char *file) {
    for (size_t i = CUW_LIBRARY_CUB; i < CUW_COUNT(libraries); i++)
        for (const char *at = file; (at = strstr(at, libraries[i].headers)); at++)
            if (has_file(module, (cuw_span){file, (int)(at - file)}, libraries[i].core))
                return (cuw_device_library)i;
    return CUW_NO_LIBRARY;
}
