/* An NVTX injection library, which reads the annotations of memory pools. The structs mirror those
 * of nvToolsExtMem.h, which older toolkits lack. */
#include "base/process.h"
#include "base/text/names.h"
#include "entry/preload/next.h"
#include "ops/memory/empty_blocks.h"
#include "ops/memory/pool.h"
#include "registry/blocks.h"
#include "registry/owners.h"
#include "report/summary.h"
#include "runtime/start.h"
#include <stdio.h>
#include <wchar.h>

enum { SUB_ALLOCATOR = 1, VIRTUAL_ADDRESS = 1 };
enum { ASCII = 1, UNICODE, REGISTERED };

typedef struct {
    size_t bytes;
    uintptr_t base;
} range;

typedef struct {
    uint16_t version, size;
    uint32_t reserved, usage, type;
    size_t range_size;
    const range *whole;
    uint32_t category, name_type;
    const void *name;
} heap_description;

typedef struct {
    size_t count, size;
    const char *at;
} list;

/* The argument of the calls that resize, unregister or name regions. */
typedef struct {
    uint16_t version, size;
    uint32_t type;
    list items;
} batch;

typedef struct {
    uint16_t version, size;
    uint32_t type;
    uintptr_t heap;
    list ranges;
    uintptr_t *handles;
} registration;

typedef struct {
    uint32_t reference_type, name_type;
    uintptr_t reference;
    const void *name;
} naming;

static const char *text_of(uint32_t type, const void *message) {
    char narrow[CUW_MAX_LABEL + 1] = "";
    if (type == UNICODE && message &&
        snprintf(narrow, sizeof narrow, "%ls", (const wchar_t *)message) < 0)
        *narrow = '\0';
    return cuw_names_intern(type == ASCII || type == REGISTERED ? message : narrow, CUW_MAX_LABEL);
}

/* The handle of a sub-allocator's heap is the number of its pool. Every other heap gets this
 * handle, which no pool has. The regions of such a heap only describe memory, and the program may
 * use that memory without registering them. */
#define NO_POOL ((uintptr_t)1 << 32)

/* A region's handle is its address. */
static bool is_region(uintptr_t address) {
    cuw_block block;
    return (cuw_blocks_innermost(address, &block) && block.root) || cuw_empty_blocks_pool(address);
}

static uintptr_t register_heap(void *domain, const heap_description *heap) {
    (void)domain;
    uint32_t pool = heap->usage == SUB_ALLOCATOR && heap->type == VIRTUAL_ADDRESS
                        ? cuw_owners_create(text_of(heap->name_type, heap->name))
                        : 0;
    return pool ? pool : NO_POOL;
}

static void reset_heap(void *domain, uintptr_t heap) {
    (void)domain;
    cuw_call call = {.name = "nvtxMemHeapReset"};
    if (!cuw_process.active || !cuw_owners_name(heap))
        return;
    if (cuw_call_begin(&call))
        cuw_pools_reset(&call, (uint32_t)heap);
    cuw_call_end(&call);
}

static void unregister_heap(void *domain, uintptr_t heap) {
    (void)domain;
    cuw_call call = {.name = "nvtxMemHeapUnregister"};
    if (!cuw_owners_name(heap))
        return;
    if (cuw_process.active) {
        if (cuw_call_begin(&call))
            cuw_pools_clear((uint32_t)heap);
        cuw_call_end(&call);
    }
    cuw_owners_remove((uint32_t)heap);
}

static void apply(const char *name, void (*change)(cuw_call *, const cuw_sub_block *),
                  const cuw_sub_block *sub) {
    cuw_call call = {.name = name};
    if (cuw_call_begin(&call))
        change(&call, sub);
    cuw_call_end(&call);
}

static const void *item(const list *items, size_t index) {
    return items->at + index * items->size;
}

/* Regions in ordinary host memory are ignored. */
static void register_regions(void *domain, const registration *regions) {
    (void)domain;
    for (size_t i = 0; regions->type == VIRTUAL_ADDRESS && i < regions->ranges.count; i++) {
        const range *region = item(&regions->ranges, i);
        if (regions->handles)
            regions->handles[i] = region->base;
        if (!cuw_blocks_containing(region->base, NULL))
            continue;
        if (cuw_owners_name(regions->heap))
            apply("nvtxMemRegionsRegister", cuw_pools_carve,
                  &(cuw_sub_block){(uint32_t)regions->heap, region->base, region->bytes,
                                   .label = ""});
        else
            cuw_count_unchecked("NVTX regions outside a sub-allocator");
    }
}

static void resize_regions(void *domain, const batch *regions) {
    (void)domain;
    for (size_t i = 0; regions->type == VIRTUAL_ADDRESS && i < regions->items.count; i++) {
        const range *region = item(&regions->items, i);
        if (is_region(region->base))
            apply("nvtxMemRegionsResize", cuw_pools_resize,
                  &(cuw_sub_block){.base = region->base, .bytes = region->bytes});
    }
}

static void unregister_regions(void *domain, const batch *regions) {
    (void)domain;
    for (size_t i = 0; i < regions->items.count; i++) {
        uintptr_t base = *(const uintptr_t *)item(&regions->items, i);
        if (is_region(base))
            apply("nvtxMemRegionsUnregister", cuw_pools_return, &(cuw_sub_block){.base = base});
    }
}

static void name_regions(void *domain, const batch *names) {
    (void)domain;
    for (size_t i = 0; i < names->items.count; i++) {
        const naming *each = item(&names->items, i);
        cuw_pools_label(&(cuw_sub_block){.base = each->reference,
                                         .label = text_of(each->name_type, each->name)});
    }
}

static void assign_permissions(void *domain, const void *permissions) {
    (void)domain, (void)permissions;
    cuw_count_unchecked("NVTX permissions");
}

typedef void (*callback)(void);

typedef struct {
    uint16_t nvtx_version, size, module, version;
    size_t segment_count;
    const struct {
        size_t id, slot_count;
        callback *slots;
    } * segments;
} extension;

INTERPOSED int InitializeInjectionNvtxExtension(const extension *about);
int InitializeInjectionNvtxExtension(const extension *about) {
    enum { MEMORY = 1, MAJOR_VERSION = 1 };
    const callback ours[] = {(callback)register_heap,  (callback)unregister_heap,
                             (callback)reset_heap,     (callback)register_regions,
                             (callback)resize_regions, (callback)unregister_regions,
                             (callback)name_regions,   (callback)assign_permissions};
    if (about->module != MEMORY || about->version >> 8 != MAJOR_VERSION || !about->segment_count)
        return 0;
    for (size_t i = 0; i < cuw_min(CUW_COUNT(ours), about->segments->slot_count); i++)
        about->segments->slots[i] = ours[i];
    return 1;
}

/* The handle of a registered string is the address of our copy of the string. */
static const char *register_string(void *domain, const char *text) {
    (void)domain;
    return text_of(ASCII, text);
}

static const char *register_wide_string(void *domain, const wchar_t *text) {
    (void)domain;
    return text_of(UNICODE, text);
}

typedef struct {
    size_t size;
    int (*find_slots)(int module, callback ***slots, unsigned *count);
} callback_table;

INTERPOSED int InitializeInjectionNvtx2(const callback_table *(*find_table)(uint32_t id));
int InitializeInjectionNvtx2(const callback_table *(*find_table)(uint32_t id)) {
    enum { CALLBACKS = 1, CORE2 = 5, REGISTER_STRING = 10, REGISTER_WIDE_STRING };
    const callback_table *table = find_table(CALLBACKS);
    callback **slots;
    unsigned count;
    if (!table || !table->find_slots(CORE2, &slots, &count) || count <= REGISTER_WIDE_STRING)
        return 0;
    *slots[REGISTER_STRING] = (callback)register_string;
    *slots[REGISTER_WIDE_STRING] = (callback)register_wide_string;
    return 1;
}
