/* Turns places in PTX into stacks of source lines, by the .loc directives, and recognises the code
 * of libraries that race on purpose. */
#include "core/kernels/device_code.h"
#include "base/heap.h"
#include "base/text/names.h"
#include "base/threads/large_stack.h"
#include "core/kernels/device_libraries.h"
#include "stack/depot.h"
#include "stack/symbols.h"
#include <stdio.h>

enum { MAX_FRAMES = 32, MAX_NAME = 1000 };

typedef struct {
    UT_hash_handle hh;
    cuw_frame frames[MAX_FRAMES + 1];
    cuw_device_library libraries[MAX_FRAMES + 1]; /* The library that each frame belongs to. */
    cuw_frames given;
    cuw_stack *stack;
} known_stack;

static known_stack *known;

typedef struct {
    const cuw_code_place *places;
    size_t depth;
    const cuw_kernel *kernel;
    known_stack *found;
} search;

static void add_frame(known_stack *to, const cuw_code_place *place, const char *symbol,
                      const char *file, unsigned line) {
    to->libraries[to->given.count] = place->function->is_debug
                                         ? cuw_library_of_line(place->module, file)
                                         : cuw_library_of_symbol(symbol);
    cuw_frame *frame = &to->frames[to->given.count++];
    frame->function = cuw_symbols_demangle(symbol);
    frame->file = cuw_names_intern(file, MAX_NAME);
    frame->module = cuw_names_intern("", 0);
    frame->line = (int)line;
}

/* Adds a frame for the place and for each call that it was inlined through. The toolkit's wrappers
 * of single instructions are left out. */
static void add_place(known_stack *to, const cuw_code_place *place, bool has_caller) {
    static const char *const built_in[] = {"*/device_atomic_functions.h*",
                                           "*/sm_[0-9][0-9]_atomic_functions.h*",
                                           "*/sm_[0-9][0-9]_intrinsics.h*", NULL};
    char outermost[4 * MAX_NAME];
    snprintf(outermost, sizeof outermost, "%.*s", CUW_SPAN(place->function->name));
    if (!strncmp(outermost, "_Z", 2)) /* nvcc names its clones of a function NAME$4 and so on. */
        *strchrnul(outermost, '$') = '\0';
    const cuw_ptx_location *at = &place->module->locations[place->location];
    for (bool more = true; more && to->given.count < MAX_FRAMES;
         at = &place->module->locations[at->inlined_at]) {
        const char *file = cuw_ptx_file_name(place->module, at->file);
        bool is_built_in =
            cuw_matches_any(file, built_in) || (!at->line && !strncmp(outermost, "__", 2));
        more = at->inlined_at;
        if (!is_built_in || !(more || has_caller))
            add_frame(to, place, more ? cuw_ptx_string_of(place->module, at->function) : outermost,
                      file, at->line);
    }
}

static void walk(void *data) {
    const search *from = data;
    for (size_t i = 0; i < from->depth; i++)
        add_place(from->found, &from->places[i], i + 1 < from->depth);
    if (!from->places[from->depth - 1].function->is_kernel && from->kernel)
        add_frame(from->found, from->places, from->kernel->symbol, "", 0);
}

const cuw_stack *cuw_device_frames(const cuw_code_place *places, size_t depth,
                                   const cuw_kernel *kernel) {
    known_stack *fresh = cuw_heap_alloc(sizeof *fresh + sizeof(cuw_stack)), *found;
    if (!fresh)
        return NULL;
    cuw_on_large_stack(walk, &(search){places, depth, kernel, fresh});
    fresh->given.at = fresh->frames;
    fresh->stack = (cuw_stack *)(fresh + 1);
    fresh->stack->file = fresh->stack->entry = "";
    fresh->stack->given = &fresh->given;
    HASH_FIND(hh, known, fresh->frames, sizeof fresh->frames, found);
    if (!found) {
        HASH_ADD(hh, known, frames, sizeof fresh->frames, fresh);
        found = fresh->hh.tbl ? fresh : NULL;
    }
    if (found != fresh)
        cuw_heap_free(fresh);
    return found ? found->stack : NULL;
}

const cuw_stack *cuw_device_frames_of(const cuw_thread_place *place, const cuw_kernel *kernel) {
    cuw_code_place stack[CUW_DEEPEST_PLACE];
    return cuw_device_frames(stack, cuw_place_stack(place, stack), kernel);
}

void cuw_device_object(const cuw_ptx_symbol *variable, cuw_ptx_space space,
                       cuw_access_facts *facts) {
    static const char *const variables[CUW_PTX_SPACES] = {[CUW_PTX_GLOBAL] = "device variable",
                                                          [CUW_PTX_SHARED] = "shared array",
                                                          [CUW_PTX_CONST] = "constant array"};
    if (variable && variable->space == CUW_PTX_SHARED && !variable->bytes) {
        facts->object = "dynamic shared memory";
    } else if (variable && variables[variable->space]) {
        facts->object = variables[variable->space];
        facts->symbol = cuw_names_intern(variable->name.at, (size_t)variable->name.length);
    } else {
        facts->object = variable || space > CUW_PTX_SHARED ? "local memory"
                        : space == CUW_PTX_SHARED          ? "shared memory"
                                                           : "device memory";
    }
}

const char *const cuw_device_verbs[] = {"reads", "writes", "updates"};

static cuw_device_library library_of(const cuw_stack *frames, int index) {
    if (!frames)
        return CUW_NO_LIBRARY;
    const known_stack *own =
        (const void *)((const char *)frames->given - offsetof(known_stack, given));
    return own->libraries[index];
}

static bool lies_in(const cuw_stack *frames, int index, cuw_device_library library,
                    const char *const *files) {
    return library_of(frames, index) == library &&
           cuw_matches_any(frames->given->at[index].file, files);
}

bool cuw_device_is_collective(const cuw_stack *frames) {
    return library_of(frames, 0) == CUW_LIBRARY_CUB || library_of(frames, 0) == CUW_LIBRARY_GROUPS;
}

/* Whether the code is part of a Kokkos reduction or scan. The program's own code runs in these
 * kernels too, but is called from the files in `joins` only to combine values. */
static bool is_kokkos_reduction(const cuw_stack *frames, const cuw_kernel *kernel) {
    static const char *const kernels[] = {"_ZN6Kokkos*ParallelReduce*", "_ZN6Kokkos*ParallelScan*",
                                          NULL},
                             *const backend[] = {"*/Kokkos_Cuda_*.hpp", NULL},
                             *const joins[] = {"*/Kokkos_Cuda_ReduceScan.hpp",
                                               "*/Kokkos_FunctorAnalysis.hpp", NULL};
    if (!frames || !*frames->given->at->file)
        return cuw_matches_any(kernel->symbol, kernels);
    bool found = lies_in(frames, 0, CUW_LIBRARY_KOKKOS, backend);
    for (int i = 0; !found && i < frames->given->count; i++)
        found = lies_in(frames, i, CUW_LIBRARY_KOKKOS, joins);
    return found;
}

/* Kernels that only loop over elements do not race on purpose, so they are excluded. Without line
 * information, all code is taken to belong to the kernel's library. */
bool cuw_device_is_algorithm(const cuw_stack *frames, const cuw_kernel *kernel) {
    static const char *const loops[] = {"_ZN3cub*detail8for_each*", "_ZN3cub*detail9transform*",
                                        "*ParallelForAgent*", NULL};
    cuw_device_library owner = cuw_library_of_symbol(kernel->symbol);
    return is_kokkos_reduction(frames, kernel) ||
           ((owner == CUW_LIBRARY_CUB || owner == CUW_LIBRARY_THRUST) &&
            (!frames || !*frames->given->at->file || library_of(frames, 0)) &&
            !cuw_matches_any(kernel->symbol, loops));
}

bool cuw_device_is_group_scratch(const cuw_stack *frames) {
    return lies_in(frames, 0, CUW_LIBRARY_GROUPS,
                   (const char *const[]){"*/cooperative_groups.h", NULL});
}
