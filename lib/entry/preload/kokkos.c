/* A Kokkos profiling tool, which learns the labels of Views and kernels.
 *
 * Kokkos loads one tool library, and looks up each callback in it with dlsym. Our dlsym returns our
 * own callbacks instead, and they call the tool's. If the user has named no tool, `cuwarden run`
 * names this library. */
#include "base/process.h"
#include "base/text/names.h"
#include "entry/preload/next.h"
#include "ops/launch/launch.h"
#include "ops/memory/pool.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char name[64];
} memory_space;

typedef void begin_function(const char *label, uint32_t device, uint64_t *id);
typedef void end_function(uint64_t id);
typedef void allocate_function(memory_space space, const char *label, const void *ptr,
                               uint64_t bytes);

static allocate_function *next_allocate_data;

/* `ptr` points to the View's header, but `bytes` does not include the header. */
static void allocate_data(memory_space space, const char *label, const void *ptr, uint64_t bytes) {
    if (cuw_process.active && !strncmp(space.name, "Cuda", strlen("Cuda")))
        cuw_pools_label_array((uintptr_t)ptr, bytes, cuw_names_intern(label, CUW_MAX_LABEL));
    if (next_allocate_data)
        next_allocate_data(space, label, ptr, bytes);
}

static void set_label(const char *label) {
    const char *lasting = cuw_process.active ? cuw_names_intern(label, CUW_MAX_LABEL) : "";
    cuw_launch_label = *lasting ? lasting : NULL;
}

#define PATTERN(name)                                                            \
    static begin_function *next_begin_##name;                                    \
    static end_function *next_end_##name;                                        \
    static void begin_##name(const char *label, uint32_t device, uint64_t *id) { \
        if (next_begin_##name)                                                   \
            next_begin_##name(label, device, id);                                \
        set_label(label);                                                        \
    }                                                                            \
    static void end_##name(uint64_t id) {                                        \
        set_label(NULL);                                                         \
        if (next_end_##name)                                                     \
            next_end_##name(id);                                                 \
    }

PATTERN(parallel_for)
PATTERN(parallel_reduce)
PATTERN(parallel_scan)

/* Kokkos would otherwise synchronise around each kernel, which hides races. */
INTERPOSED void kokkosp_request_tool_settings(uint32_t count, bool *requires_fences);
void kokkosp_request_tool_settings(uint32_t count, bool *requires_fences) {
    (void)count;
    *requires_fences = false;
}

void *hook_kokkos_callback(void *tool, const char *symbol) {
#define ROW(name) \
    { "kokkosp_" #name, (void (*)(void))(name), &next_##name }
    static const struct {
        const char *symbol;
        void (*ours)(void);
        void *next;
    } rows[] = {ROW(allocate_data),       ROW(begin_parallel_for), ROW(end_parallel_for),
                ROW(begin_parallel_scan), ROW(end_parallel_scan),  ROW(begin_parallel_reduce),
                ROW(end_parallel_reduce)};
    /* A tool may load further tools in the same way. Only the first one's callbacks are
     * replaced. */
    static void *first_tool;
    first_tool = first_tool ? first_tool : tool;
    void *found = next_dlsym(tool, symbol);
    for (size_t i = 0; tool == first_tool && i < CUW_COUNT(rows); i++)
        if (!strcmp(symbol, rows[i].symbol)) {
            memcpy(rows[i].next, &found, sizeof found);
            return (void *)(uintptr_t)rows[i].ours;
        }
    return found;
}

/* Kokkos aborts if KOKKOS_PROFILE_LIBRARY, its older variable, names another tool than
 * KOKKOS_TOOLS_LIBS does, so we withdraw our setting. We call the C library's unsetenv, because a
 * shell defines its own, which does not work before the shell has initialised itself. */
__attribute__((constructor)) static void yield_to_old_variable(void) {
    const char *tool = getenv("KOKKOS_TOOLS_LIBS");
    if (tool && getenv("KOKKOS_PROFILE_LIBRARY") && strstr(tool, "libcuwarden-preload.so"))
        ((__typeof__(unsetenv) *)(uintptr_t)next_dlsym(RTLD_NEXT, "unsetenv"))("KOKKOS_TOOLS_LIBS");
}
