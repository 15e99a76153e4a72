/* Interposes the malloc family and operators new and delete. Each wrapper calls the next allocator
 * in the search order, and records the block's bounds in the heap map. */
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

/* Looks up the real allocator. No lock is needed, because the first allocation comes before any
 * second thread. An older dlsym allocates, and so re-enters here; it copes with the failure. */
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

/* LeakSanitizer ignores blocks that the dynamic loader allocates, but it sees our wrapper as their
 * caller. So we tell it to ignore a block if our own caller is the loader. */
__attribute__((noinline)) static void ignore_if_from_loader(void *block, uintptr_t caller) {
    uintptr_t base = getauxval(AT_BASE);
    const ElfW(Ehdr) *loader = (const void *)base;
    for (int i = 0; loader && i < loader->e_phnum; i++) {
        const ElfW(Phdr) *segment = (const ElfW(Phdr) *)(base + loader->e_phoff) + i;
        if (segment->p_type == PT_LOAD && caller - base - segment->p_vaddr < segment->p_memsz)
            cuw_heap_keep(block);
    }
}

__attribute__((always_inline)) static inline void *record_block(void *ptr, size_t bytes) {
    heap_map_add(ptr, bytes);
    if (cuw_lsan_ignore)
        ignore_if_from_loader(ptr, (uintptr_t)__builtin_return_address(0));
    return ptr;
}

/* Allocations of at least this size get pages of their own. The stale-copy checker watches the host
 * side of a pair by protecting its pages, so in a program that declares pairs, a block that may
 * become a host side must not share a page. */
static size_t own_pages_from = SIZE_MAX;

static void *on_own_pages(size_t bytes) {
    size_t page = (size_t)getpagesize();
    return ready() ? next.memalign(page, cuw_round_up(bytes, page)) : NULL;
}

/* Removes a block from the heap map, and checks its free. The returned size is SIZE_MAX if the
 * pointer is CUDA's memory, and so must not reach the allocator. */
__attribute__((noinline)) static heap_entry check_and_forget(const char *function, void *ptr) {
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
    return heap_map_remove_quickly(ptr) || !ptr ||
           check_and_forget(function, ptr).bytes != SIZE_MAX;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

INTERPOSED void *malloc(size_t bytes) {
    if (bytes >= own_pages_from)
        return record_block(on_own_pages(bytes), bytes);
    return ready() ? record_block(next.malloc(bytes), bytes) : NULL;
}

INTERPOSED void *calloc(size_t count, size_t size) {
    void *block =
        cuw_bytes(count, size) >= own_pages_from ? on_own_pages(cuw_bytes(count, size)) : NULL;
    if (block)
        return record_block(memset(block, 0, count * size), count * size);
    return ready() ? record_block(next.calloc(count, size), count * size) : NULL;
}

INTERPOSED void *aligned_alloc(size_t alignment, size_t bytes) {
    return ready() ? record_block(next.aligned_alloc(alignment, bytes), bytes) : NULL;
}

INTERPOSED void *memalign(size_t alignment, size_t bytes) {
    return ready() ? record_block(next.memalign(alignment, bytes), bytes) : NULL;
}

INTERPOSED void *valloc(size_t bytes) {
    return ready() ? record_block(next.valloc(bytes), bytes) : NULL;
}

INTERPOSED int posix_memalign(void **ptr, size_t alignment, size_t bytes) {
    ready();
    int error = next.posix_memalign(ptr, alignment, bytes);
    if (!error)
        heap_map_add(*ptr, bytes);
    return error;
}

INTERPOSED void *realloc(void *ptr, size_t bytes) {
    heap_entry old = check_and_forget("realloc", ptr);
    if (old.bytes == SIZE_MAX || !ready())
        return NULL;
    void *moved = next.realloc(ptr, bytes);
    if (!moved && bytes && old.known)
        heap_map_add(ptr, old.bytes);
    return record_block(moved, bytes);
}

INTERPOSED void *reallocarray(void *ptr, size_t count, size_t size) {
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): zero is the caller's to ask for */
    return realloc(ptr, cuw_bytes(count, size));
}

INTERPOSED void free(void *ptr) {
    if (may_free("free", ptr) && ready())
        next.free(ptr);
}

/* Records the size that the allocator has reported for a block. A program that has asked for the
 * usable size may use all of it. */
static size_t record_size(void *ptr, size_t bytes) {
    heap_entry old = heap_map_remove_slowly((uintptr_t)ptr);
    if (old.known)
        heap_map_add(ptr, bytes);
    if (old.marked)
        heap_map_mark((uintptr_t)ptr);
    return bytes;
}

INTERPOSED size_t malloc_usable_size(void *ptr) {
    return record_size(ptr, ready() ? next.malloc_usable_size(ptr) : 0);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The C++ library's operators call malloc and free, which are recorded above, so their wrappers
 * only forward. The wrappers record blocks only if the allocator defines the operators itself, as
 * jemalloc and AddressSanitizer do. */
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
    return record_block(slot->next(bytes, second, third), bytes);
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

/* Wraps an allocator's additional functions that free, resize or measure a block. If `frees` is
 * true, the block leaves the heap map; otherwise the result is its new size. A program may find our
 * symbol although its allocator lacks the function. The wrapper then evaluates `plain`, the
 * standard equivalent. */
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
        return (frees) ? result : record_size(ptr, result);                                   \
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

__attribute__((constructor)) static void install_heap_watcher(void) {
    static const cuw_heap_watcher watcher = {heap_map_find, heap_map_starts_block, heap_map_mark,
                                             usable};
    cuw_heap = &watcher;
    if (!cuw_modules_import("cuw_pair_at"))
        return;
    cuw_start_options();
    cuw_process.may_watch_pairs = cuw_mode()->sees_every_access || cuw_options.replay;
    own_pages_from = cuw_process.may_watch_pairs ? CUW_KIB : SIZE_MAX;
}
