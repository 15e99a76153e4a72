/* Symbolises and caches whole stacks, and demangles names. */
#include "stack/symbols.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/text/files.h"
#include "base/text/names.h"
#include "stack/foreign.h"
#include "stack/sources.h"

/* With inlining, one return address can yield several frames. */
enum { MAX_FRAMES = 2 * CUW_MAX_DEPTH };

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
} walk;

static resolved *cache;

/* This function is from libsupc++, the core of libstdc++. Unlike __cxa_demangle, it does not call
 * malloc. Returns 0 on success. */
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

/* nvcc puts static device code in a namespace such as _INTERNAL_32861b76_, which is removed
 * here. */
static void remove_namespaces(char *name) {
    for (char *at, *end; (at = strstr(name, "_INTERNAL_")) && (end = strstr(at, "::"));)
        memmove(at, end + 2, strlen(end + 2) + 1);
}

const char *cuw_symbols_demangle(const char *name) {
    char buffer[CUW_MAX_SYMBOL + 8];
    cuw_text readable = cuw_text_over(buffer, sizeof buffer);
    name = without_unit(name);
    bool demangled = name && !strncmp(name, "_Z", 2) &&
                     !__gcclibcxx_demangle_callback(name, add_piece, &readable);
    remove_namespaces(buffer);
    return cuw_names_intern(demangled ? buffer : name, CUW_MAX_SYMBOL);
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
        if (cuw_frame_is_wrapper(&all->frames[i]) ||
            (i && is_launch_stub(&all->frames[i], &all->frames[i - 1])))
            first = i + 1;
        else if (*all->frames[i].function)
            break;
    return first;
}

/* Appends the frames of one return address. Returns true once it has appended main. */
static bool add_return(walk *all, const cuw_return_address *at) {
    const cuw_frame unknown = {"", "", at->module, 0, at->offset};
    bool is_nvidias_or_ours = at->whose == CUW_MODULE_RUNTIME || at->whose == CUW_MODULE_LIBRARY;
    cuw_frames found = is_nvidias_or_ours ? (cuw_frames){0} : cuw_sources_find(at);
    if (!found.count)
        found = (cuw_frames){1, &unknown};
    for (int i = 0; i < found.count && all->count < MAX_FRAMES; i++) {
        all->frames[all->count] = found.at[i];
        all->frames[all->count++].whose = at->whose;
        if (!strcmp(found.at[i].function, "main"))
            return true;
    }
    return false;
}

/* Stops at main, because the frames beyond it are in the C library, whose debug information can
 * take a tenth of a second to decompress. */
static void walk_stack(void *data) {
    walk *all = data;
    all->count = 0;
    for (int i = 0; i < all->stack->depth && !add_return(all, &all->stack->frames[i]); i++)
        continue;
}

static resolved *resolve(const cuw_stack *stack) {
    static walk all;
    all.stack = stack;
    cuw_files_with_descriptors(walk_stack, &all);
    int first = first_of_program(&all), count = all.count - first;
    resolved *entry = cuw_heap_alloc(sizeof *entry + (size_t)count * sizeof(cuw_frame));
    if (!entry)
        return NULL;
    *entry = (resolved){.stack = stack, .count = count};
    memcpy(entry->frames, all.frames + first, (size_t)count * sizeof(cuw_frame));
    if (count && !*all.frames[first].file) { /* The code was built without -g. */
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
