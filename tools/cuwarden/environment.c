/* Sets the environment variables that load cuwarden into the program. */
#include "environment.h"
#include "command.h"
#include "device/core_dump.h"
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Lists what a run has added to the loader's variables, so that a nested run can take it out. */
#define ADDED_VARIABLE "CUWARDEN_PRELOADED"

static const char *const tool_variables[] = {"NVTX_INJECTION64_PATH", "KOKKOS_TOOLS_LIBS"};

static void prepend(const char *variable, const char *value) {
    const char *old = getenv(variable);
    char *joined;
    if (asprintf(&joined, "%s%s%s", value, old && *old ? ":" : "", old ? old : "") < 0 ||
        setenv(variable, joined, true))
        command_fail(EXIT_CANNOT_RUN, "out of memory");
    free(joined);
}

static void add_for_loader(const char *variable, const char *value) {
    prepend(variable, value);
    prepend(ADDED_VARIABLE, value);
}

/* Finds the first `length` bytes of `item` as an entry of a colon-separated list. */
static const char *find_item(const char *list, const char *item, size_t length) {
    for (const char *at = list; at && *at; at += *at == ':') {
        if (strcspn(at, ":") == length && !strncmp(at, item, length))
            return at;
        at += strcspn(at, ":");
    }
    return NULL;
}

static void remove_item(const char *variable, const char *item, size_t length) {
    const char *list = getenv(variable), *found = find_item(list, item, length);
    if (!found)
        return;
    const char *after = found + length + (found[length] == ':');
    int before = (int)(found - list) - (found > list && !found[length]);
    char *rest;
    if (asprintf(&rest, "%.*s%s", before, list, after) < 0 || setenv(variable, rest, true))
        command_fail(EXIT_CANNOT_RUN, "out of memory");
    free(rest);
}

static void remove_outer_run(void) {
    for (const char *item = getenv(ADDED_VARIABLE); item && *item; item += *item == ':') {
        size_t length = strcspn(item, ":");
        remove_item("LD_PRELOAD", item, length);
        remove_item("LD_LIBRARY_PATH", item, length);
        for (size_t i = 0; i < CUW_COUNT(tool_variables); i++)
            remove_item(tool_variables[i], item, length);
        item += length;
    }
    unsetenv(ADDED_VARIABLE);
}

/* Preloads one of our libraries. Its path is relative to the command, so that the installation can
 * be moved. */
static void preload(const char *relative, bool search_beside, char library[PATH_MAX]) {
    char self[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        command_fail(EXIT_CANNOT_RUN, "cannot find /proc/self/exe: %s", strerror(errno));
    snprintf(path, sizeof path, "%s/../lib/cuwarden/%s", dirname(self), relative);
    if (!realpath(path, library))
        command_fail(EXIT_CANNOT_RUN,
                     "%s is missing; cuwarden run needs a build with the CUDA toolkit", path);
    if (strchr(library, ':'))
        command_fail(EXIT_CANNOT_RUN, "the loader cannot use a path with a colon: %s", library);
    bool has_space = strchr(library, ' '); /* A space would split the path in LD_PRELOAD. */
    add_for_loader("LD_PRELOAD", has_space ? strrchr(library, '/') + 1 : library);
    if (has_space || search_beside)
        add_for_loader("LD_LIBRARY_PATH", dirname(memcpy(path, library, PATH_MAX)));
}

/* Names our library as the NVTX or Kokkos tool, unless the user has chosen another. */
static void offer_as_tool(const char *variable, const char *library) {
    const char *chosen = getenv(variable);
    setenv(variable, library, chosen && !*chosen);
}

void environment_preload(bool simulated) {
    char library[PATH_MAX];
    remove_outer_run();
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    if (simulated) {
        preload("dry/libcuda.so.1", true, library);
        preload("dry/libcudart.so", false, library);
    }
    preload("libcuwarden-preload.so", false, library);
    for (size_t i = 0; i < CUW_COUNT(tool_variables); i++)
        offer_as_tool(tool_variables[i], library);
}

void environment_ask_for_dumps(const char *folder) {
    char pattern[PATH_MAX + 8];
    snprintf(pattern, sizeof pattern, "%s/%%p", folder);
    if (getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") || system("command -v cuda-gdb >/dev/null"))
        return;
    setenv(CUW_DUMPS_VARIABLE, folder, true);
    setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1", true);
    setenv("CUDA_COREDUMP_FILE", pattern, true);
    setenv(
        "CUDA_COREDUMP_GENERATION_FLAGS",
        "skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory,skip_abort",
        true);
}
