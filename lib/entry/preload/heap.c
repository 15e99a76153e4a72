/* Watches the malloc family and operator new on their way to whichever allocator comes next. */
#include "base/heap.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "entry/preload/heap_map.h"
#include "entry/preload/next.h"
#include "ops/memory/host_free.h"
#include "runtime/start.h"
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define C_FUNCTIONS(X) \
    X(calloc)          \
    X(realloc)         \
    X(free) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(malloc_usable_size) X(malloc)

static struct {
#define FIELD(name) __typeof__(name) *(name);
    C_FUNCTIONS(FIELD)
} next;

/* The first allocation comes before any thread. An older dlsym allocates, but can do without. */
__attribute__((noinline)) static bool resolve(void) {
    static bool resolving;
    if (resolving)
        return false;
    resolving = true;
#define RESOLVE(name) *(void **)&next.name = next_dlsym(RTLD_NEXT, #name);
    C_FUNCTIONS(RESOLVE)
    return true;
}

static inline bool ready(void) {
    return __builtin_expect(next.malloc != NULL, true) || resolve();
}

/* LeakSanitizer excuses the blocks of the dynamic loader, but takes us for their allocator. */
__attribute__((noinline)) static void excuse_if_the_loaders(void *block, uintptr_t caller) {
    uintptr_t base = getauxval(AT_BASE);
    const ElfW(Ehdr) *loader = (const void *)base;
    for (int i = 0; loader && i < loader->e_phnum; i++) {
        const ElfW(Phdr) *segment = (const ElfW(Phdr) *)(base + loader->e_phoff) + i;
        if (segment->p_type == PT_LOAD && caller - base - segment->p_vaddr < segment->p_memsz)
            cuw_heap_keep(block);
    }
}

__attribute__((always_inline)) static inline void *added(void *ptr, size_t bytes) {
    heap_map_add(ptr, bytes);
    if (cuw_lsan_ignore)
        excuse_if_the_loaders(ptr, (uintptr_t)__builtin_return_address(0));
    return ptr;
}

/* Only pages can be watched for stale copies. So in a program that declares pairs, a block that may
 * become a host side shares none with another. */
static size_t own_pages_from = SIZE_MAX;

static void *on_own_pages(size_t bytes) {
    size_t page = (size_t)getpagesize();
    return ready() ? next.memalign(page, cuw_round_up(bytes, page)) : NULL;
}

/* Forgets the block. Its size is SIZE_MAX if the pointer must be kept from the allocator. */
__attribute__((noinline)) static heap_entry leave(const char *function, void *ptr) {
    heap_entry entry = heap_map_remove_slowly((uintptr_t)ptr);
    cuw_block block;
    bool stray = !entry.known && ptr && (uintptr_t)ptr % 16 == 0 && cuw_device && !cuw_inside &&
                 cuw_is_stray_free(ptr, &block);
    if (!stray && (!entry.marked || cuw_inside))
        return entry;
    cuw_call call = {.name = function};
    cuw_call_begin(&call);
    if (stray)
        cuw_report_stray_free(&call, ptr, &block);
    else
        cuw_check_registered_free(&call, ptr, entry.bytes);
    cuw_call_end(&call);
    entry.bytes = stray ? SIZE_MAX : entry.bytes;
    return entry;
}

static inline bool may_free(const char *function, void *ptr) {
    return heap_map_remove_quickly(ptr) || !ptr || leave(function, ptr).bytes != SIZE_MAX;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

INTERPOSED void *malloc(size_t bytes) {
    if (bytes >= own_pages_from)
        return added(on_own_pages(bytes), bytes);
    return ready() ? added(next.malloc(bytes), bytes) : NULL;
}

INTERPOSED void *calloc(size_t count, size_t size) {
    void *block =
        cuw_bytes(count, size) >= own_pages_from ? on_own_pages(cuw_bytes(count, size)) : NULL;
    if (block)
        return added(memset(block, 0, count * size), count * size);
    return ready() ? added(next.calloc(count, size), count * size) : NULL;
}

INTERPOSED void *aligned_alloc(size_t alignment, size_t bytes) {
    return ready() ? added(next.aligned_alloc(alignment, bytes), bytes) : NULL;
}

INTERPOSED void *memalign(size_t alignment, size_t bytes) {
    return ready() ? added(next.memalign(alignment, bytes), bytes) : NULL;
}

INTERPOSED void *valloc(size_t bytes) {
    return ready() ? added(next.valloc(bytes), bytes) : NULL;
}

INTERPOSED int posix_memalign(void **ptr, size_t alignment, size_t bytes) {
    ready();
    int error = next.posix_memalign(ptr, alignment, bytes);
    if (!error)
        heap_map_add(*ptr, bytes);
    return error;
}

INTERPOSED void *realloc(void *ptr, size_t bytes) {
    heap_entry old = leave("realloc", ptr);
    if (old.bytes == SIZE_MAX || !ready())
        return NULL;
    void *moved = next.realloc(ptr, bytes);
    if (!moved && bytes && old.known)
        heap_map_add(ptr, old.bytes);
    return added(moved, bytes);
}

INTERPOSED void *reallocarray(void *ptr, size_t count, size_t size) {
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): zero is the caller's to ask for */
    return realloc(ptr, cuw_bytes(count, size));
}

INTERPOSED void free(void *ptr) {
    if (may_free("free", ptr) && ready())
        next.free(ptr);
}

/* A program that asks may use all that it is told of. */
static size_t resized(void *ptr, size_t bytes) {
    heap_entry old = heap_map_remove_slowly((uintptr_t)ptr);
    if (old.known)
        heap_map_add(ptr, bytes);
    if (old.marked)
        heap_map_mark((uintptr_t)ptr);
    return bytes;
}

INTERPOSED size_t malloc_usable_size(void *ptr) {
    return resized(ptr, ready() ? next.malloc_usable_size(ptr) : 0);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The C++ library's operators call malloc and free, and are only passed on. An allocator that has
 * its own, as jemalloc and AddressSanitizer do, is watched here. */
typedef void *cxx_function(uintptr_t first, uintptr_t second, uintptr_t third);

typedef struct {
    cxx_function *_Atomic next;
    _Atomic bool watched;
} cxx_operator;

__attribute__((noinline)) static void find_operator(cxx_operator *slot, const char *symbol,
                                                    void *caller) {
    static const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1", NULL};
    void *found = next_definition(symbol, caller, libraries);
    ready();
    slot->watched = next_module_of(found) == next_module_of(*(void **)&next.malloc);
    slot->next = (cxx_function *)(uintptr_t)found;
}

static inline void *cxx_new(cxx_operator *slot, uintptr_t bytes, uintptr_t second,
                            uintptr_t third) {
    if (!slot->watched)
        return slot->next(bytes, second, third);
    return added(slot->next(bytes, second, third), bytes);
}

static inline void *cxx_delete(cxx_operator *slot, uintptr_t ptr, uintptr_t second,
                               uintptr_t third) {
    return !slot->watched || may_free("delete", (void *)ptr) ? slot->next(ptr, second, third)
                                                             : NULL;
}

#define OPERATOR(handler, symbol)                                       \
    INTERPOSED cxx_function symbol;                                     \
    void *symbol(uintptr_t first, uintptr_t second, uintptr_t third) {  \
        static cxx_operator slot;                                       \
        if (__builtin_expect(!slot.next, false))                        \
            find_operator(&slot, #symbol, __builtin_return_address(0)); \
        return handler(&slot, first, second, third);                    \
    }
#define NEW(tail) OPERATOR(cxx_new, _Znwm##tail) OPERATOR(cxx_new, _Znam##tail)
#define DELETE(tail) OPERATOR(cxx_delete, _ZdlPv##tail) OPERATOR(cxx_delete, _ZdaPv##tail)

/* clang-format off */
NEW() NEW(RKSt9nothrow_t) NEW(St11align_val_t) NEW(St11align_val_tRKSt9nothrow_t)
DELETE() DELETE(RKSt9nothrow_t) DELETE(St11align_val_t) DELETE(St11align_val_tRKSt9nothrow_t)
DELETE(m) DELETE(mSt11align_val_t)

/* clang-format on */

/* An allocator's other ways to free, resize or measure a block. After any of them its size is not
 * known. A program that finds one of these where the allocator has none gets its plain twin. */
typedef uintptr_t extension(void *ptr, uintptr_t second, uintptr_t third, uintptr_t fourth);

#define EXTENSION(symbol, frees, plain)                                                       \
    INTERPOSED extension wrap_##symbol __asm__(#symbol);                                      \
    uintptr_t wrap_##symbol(void *ptr, uintptr_t second, uintptr_t third, uintptr_t fourth) { \
        static cxx_operator slot;                                                             \
        static _Atomic bool looked_up;                                                        \
        if (!looked_up)                                                                       \
            find_operator(&slot, #symbol, __builtin_return_address(0));                       \
        looked_up = true;                                                                     \
        if (!slot.next)                                                                       \
            return (uintptr_t)(plain);                                                        \
        if ((frees) && !may_free(#symbol, ptr))                                               \
            return 0;                                                                         \
        uintptr_t result = ((extension *)(uintptr_t)slot.next)(ptr, second, third, fourth);   \
        return (frees) ? result : resized(ptr, result);                                       \
    }

EXTENSION(free_sized, true, (free(ptr), 0))
EXTENSION(free_aligned_sized, true, (free(ptr), 0))
EXTENSION(dallocx, true, (free(ptr), 0))
EXTENSION(sdallocx, true, (free(ptr), 0))
EXTENSION(rallocx, true, realloc(ptr, second))
EXTENSION(xallocx, false, malloc_usable_size(ptr))
EXTENSION(sallocx, false, malloc_usable_size(ptr))

static size_t usable(uintptr_t base) {
    return next.malloc_usable_size((void *)base);
}

__attribute__((constructor)) static void announce(void) {
    static const cuw_heap_watcher watcher = {heap_map_find, heap_map_starts_block, heap_map_mark,
                                             usable};
    cuw_heap = &watcher;
    if (!cuw_modules_import("cuw_pair_at"))
        return;
    cuw_start_options();
    cuw_process.may_watch_pairs = cuw_mode()->sees_every_access || cuw_options.replay;
    own_pages_from = cuw_process.may_watch_pairs ? CUW_KIB : SIZE_MAX;
}
