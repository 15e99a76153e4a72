#include "stack/symbols.h"
#include "base/files.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/names.h"
#include <backtrace.h>

/* Inlining makes several frames of one return address. */
enum { MAX_FRAMES = 2 * CUW_MAX_DEPTH, MAX_NAME = 1000 };

typedef struct {
    const cuw_stack *stack;
    UT_hash_handle hh;
    int count;
    cuw_frame frames[];
} resolved;

typedef struct {
    cuw_frame frames[MAX_FRAMES];
    int count;
    const cuw_stack *stack;
    const cuw_return *at;
} walk;

static resolved *cache;

/* From gcc's libsupc++. Unlike __cxa_demangle it calls no malloc. Returns 0 on success. */
int __gcclibcxx_demangle_callback(const char *name, void (*add)(const char *, size_t, void *),
                                  void *data);

static void add_piece(const char *piece, size_t length, void *text) {
    cuw_text_add(text, "%.*s", (int)length, piece);
}

/* With -rdc, nvcc puts "__nv_static_", a length and that many characters before a static name. */
static const char *without_unit(const char *name) {
    static const char prefix[] = "__nv_static_";
    char *unit;
    if (!name || strncmp(name, prefix, strlen(prefix)) != 0)
        return name;
    size_t length = strtoul(name + strlen(prefix), &unit, 10);
    return cuw_add(length, 2) < strlen(unit) ? unit + length + 2 : name;
}

/* It puts static device code in a namespace such as _INTERNAL_32861b76_. */
static void remove_namespaces(char *name) {
    for (char *at, *end; (at = strstr(name, "_INTERNAL_")) && (end = strstr(at, "::"));)
        memmove(at, end + 2, strlen(end + 2) + 1);
}

const char *cuw_symbols_demangle(const char *name) {
    char buffer[MAX_NAME + 8];
    cuw_text readable = cuw_text_over(buffer, sizeof buffer);
    name = without_unit(name);
    bool demangled = name && !strncmp(name, "_Z", 2) &&
                     !__gcclibcxx_demangle_callback(name, add_piece, &readable);
    remove_namespaces(buffer);
    return cuw_names_intern(demangled ? buffer : name, MAX_NAME);
}

static void ignore_error(void *data, const char *message, int number) {
    (void)data, (void)message, (void)number;
}

/* A state knows only the libraries that were loaded at its first use. States cannot be freed, so a
 * new one is made only after an unload, or if asked to for an address that the old one lacks. */
static struct backtrace_state *debug_state(bool renew) {
    static struct backtrace_state *state;
    static uint64_t loads_then, unloads_then;
    uint64_t loads = cuw_modules_loads(), unloads = cuw_modules_unloads();
    if (!state || (loads != loads_then && (renew || unloads != unloads_then))) {
        state = backtrace_create_state(NULL, 0, ignore_error, NULL);
        loads_then = loads;
        unloads_then = unloads;
    }
    return state;
}

static int add_frame(void *data, uintptr_t pc, const char *file, int line, const char *function) {
    (void)pc;
    walk *so_far = data;
    if (so_far->count < MAX_FRAMES)
        so_far->frames[so_far->count++] =
            (cuw_frame){cuw_symbols_demangle(function), cuw_names_intern(file, MAX_NAME),
                        so_far->at->module, line, so_far->at->offset};
    return 0;
}

static void name_frame(void *frame, uintptr_t pc, const char *name, uintptr_t value,
                       uintptr_t size) {
    (void)pc, (void)value, (void)size;
    ((cuw_frame *)frame)->function = cuw_symbols_demangle(name);
}

/* Adds at least one frame. Returns whether the outermost has a name. */
static bool add_return(walk *so_far, struct backtrace_state *state) {
    int before = so_far->count;
    if (state)
        backtrace_pcinfo(state, so_far->at->pc, add_frame, ignore_error, so_far);
    if (so_far->count == before)
        add_frame(so_far, 0, NULL, 0, NULL);
    cuw_frame *outermost = &so_far->frames[so_far->count - 1];
    if (state && !*outermost->function)
        backtrace_syminfo(state, so_far->at->pc, name_frame, ignore_error, outermost);
    return *outermost->function;
}

static bool is_nvidias_or_ours(const char *module) {
    cuw_module_class whose = cuw_modules_classify(module);
    return whose == CUW_MODULE_RUNTIME || whose == CUW_MODULE_LIBRARY;
}

/* A function's qualified name, after the return type that a demangled template has. */
static const char *without_return_type(const char *function) {
    const char *name = function;
    int depth = 0;
    for (const char *at = function; *at && (depth || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (*at == ' ' && !depth && at[1] != '(')
            name = at + 1;
    }
    return name;
}

/* The runtime is usually linked statically, and its headers and ours are compiled into the
 * program, so the module alone does not tell. */
static bool is_plumbing(const cuw_frame *frame) {
    static const char *const headers[] = {
        "*include/cuwarden/*", "*/cuda_runtime.h",   "*/crt/*.h",       "*.cudafe1.stub.c",
        "*/include/c++/*",     "*/include/thrust/*", "*/cccl/thrust/*", NULL};
    static const char *const functions[] = {"cuw_*", "__device_stub_*", "__wrapper__device_stub_*",
                                            "void __wrapper__device_stub_*", NULL};
    static const char *const without_source[] = {
        "cuda[A-Z]*", "cudaError cuda[A-Z]*", "__cuda*", "libcudart_static_*", "cudart::*", NULL};
    static const char *const scopes[] = {"cuw::*",    "std::*",           "__gnu_cxx::*",
                                         "thrust::*", "__cuwarden_MOD_*", NULL};
    return is_nvidias_or_ours(frame->module) || cuw_matches_any(frame->file, headers) ||
           cuw_matches_any(frame->function, functions) ||
           (!*frame->file && (cuw_matches_any(frame->function, without_source) ||
                              cuw_matches_any(without_return_type(frame->function), scopes)));
}

/* nvcc gives the host function that launches a kernel the kernel's name and line. */
static bool is_launch_stub(const cuw_frame *frame, const cuw_frame *callee) {
    const char *end = frame->function + strcspn(frame->function, "(<"), *name = end;
    while (name > frame->function && !strchr(" :", name[-1]))
        name--;
    const char *stub = strstr(callee->function, "__device_stub_");
    return stub && end > name && memmem(stub, strlen(stub), name, (size_t)(end - name));
}

static int first_of_program(const walk *all) {
    int first = 0;
    for (int i = 0; i < all->count; i++)
        if (is_plumbing(&all->frames[i]) ||
            (i && is_launch_stub(&all->frames[i], &all->frames[i - 1])))
            first = i + 1;
        else if (*all->frames[i].function)
            break;
    return first;
}

static int end_of_program(const walk *all, int first) {
    for (int i = first; i < all->count; i++)
        if (!strcmp(all->frames[i].function, "main"))
            return i + 1;
    return all->count;
}

static void walk_stack(void *data) {
    walk *all = data;
    const cuw_stack *stack = all->stack;
    all->count = 0;
    for (all->at = stack->frames; all->at < stack->frames + stack->depth && all->count < MAX_FRAMES;
         all->at++) {
        int before = all->count;
        if (is_nvidias_or_ours(all->at->module) || !cuw_modules_still_hold(all->at)) {
            add_return(all, NULL);
        } else if (!add_return(all, debug_state(false))) {
            all->count = before;
            add_return(all, debug_state(true));
        }
    }
}

static resolved *resolve(const cuw_stack *stack) {
    static walk all;
    all.stack = stack;
    cuw_files_with_descriptors(walk_stack, &all);
    int first = first_of_program(&all), count = end_of_program(&all, first) - first;
    resolved *entry = cuw_heap_alloc(sizeof *entry + (size_t)count * sizeof(cuw_frame));
    if (!entry)
        return NULL;
    *entry = (resolved){.stack = stack, .count = count};
    memcpy(entry->frames, all.frames + first, (size_t)count * sizeof(cuw_frame));
    if (count && !*all.frames[first].file) { /* built without -g */
        entry->frames[0].file = stack->file;
        entry->frames[0].line = stack->line;
    }
    HASH_ADD_PTR(cache, stack, entry);
    if (entry->hh.tbl)
        return entry;
    cuw_heap_free(entry);
    return NULL;
}

cuw_frames cuw_symbols_resolve(const cuw_stack *stack) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REPORT);
    resolved *entry = NULL;
    if (stack && stack->given)
        return *stack->given;
    if (stack) {
        HASH_FIND_PTR(cache, &stack, entry);
        entry = entry ? entry : resolve(stack);
    }
    return entry ? (cuw_frames){entry->count, entry->frames} : (cuw_frames){0};
}
