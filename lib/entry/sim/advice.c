#include "entry/sim/advice.h"
#include "base/heap.h"
#include "base/locks.h"
#include "device/sim/allocations.h"

enum { PAGE = 4096, NOWHERE = cudaInvalidDeviceId };
/* What a page has. Each holds a place. ACCESSED_BY is the first of one for the host and each
 * device. */
enum {
    READ_MOSTLY,
    PREFERRED,
    PREFETCHED,
    ACCESSED_BY,
    FIELDS = ACCESSED_BY + 1 + CUW_SIM_MOST_DEVICES
};

/* Places are stored less NOWHERE, so that new pages have none. */
typedef struct {
    uintptr_t base;
    uint64_t serial; /* of the block; its entry lasts until another has the address */
    UT_hash_handle hh;
    uint8_t pages[][FIELDS];
} advised;

static advised *blocks; /* under CUW_LOCK_ENTRANCE */

typedef struct {
    cuw_block block;
    size_t first, end; /* pages */
} range;

static bool find_range(range *pages, const void *start, size_t bytes) {
    pages->block = cuw_sim_block_at(start);
    size_t offset = (uintptr_t)start - pages->block.base;
    pages->first = offset / PAGE;
    pages->end = cuw_round_up(cuw_min(cuw_add(offset, bytes), pages->block.bytes), PAGE) / PAGE;
    return pages->block.space == CUW_SPACE_MANAGED;
}

/* Null if memory has run out. */
static advised *advice_of(const cuw_block *block) {
    advised *found;
    HASH_FIND(hh, blocks, &block->base, sizeof block->base, found);
    if (found && found->serial == block->serial)
        return found;
    if (found)
        HASH_DELETE(hh, blocks, found);
    cuw_heap_free(found);
    advised *made = cuw_heap_alloc(sizeof *made + (block->bytes / PAGE + 1) * sizeof *made->pages);
    if (!made)
        return NULL;
    made->base = block->base;
    made->serial = block->serial;
    HASH_ADD(hh, blocks, base, sizeof made->base, made);
    if (made->hh.tbl)
        return made;
    cuw_heap_free(made);
    return NULL;
}

static cudaError_t set(const void *start, size_t bytes, int field, int place) {
    range pages;
    if (!find_range(&pages, start, bytes))
        return sim_answer(cudaErrorInvalidValue);
    cuw_lock(CUW_LOCK_ENTRANCE);
    advised *block = advice_of(&pages.block);
    for (size_t page = pages.first; block && page < pages.end; page++)
        block->pages[page][field] = (uint8_t)(place - NOWHERE);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return sim_answer(block ? cudaSuccess : cudaErrorMemoryAllocation);
}

/* The place that all the pages have, if there is one. */
static int common(const range *pages, int field) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    const advised *block = advice_of(&pages->block);
    int stored = block ? block->pages[pages->first][field] : 0;
    for (size_t page = pages->first; stored && page < pages->end; page++)
        stored = block->pages[page][field] == stored ? stored : 0;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return stored + NOWHERE;
}

static bool is_place(int place) {
    return place >= cudaCpuDeviceId && place < cuw_sim_device_count();
}

cudaError_t sim_advise(const void *start, size_t bytes, enum cudaMemoryAdvise advice, int place) {
    if (advice == cudaMemAdviseSetReadMostly || advice == cudaMemAdviseUnsetReadMostly)
        return set(start, bytes, READ_MOSTLY, advice == cudaMemAdviseSetReadMostly ? 0 : NOWHERE);
    if (advice == cudaMemAdviseUnsetPreferredLocation)
        return set(start, bytes, PREFERRED, NOWHERE);
    if (!is_place(place))
        return sim_answer(cudaErrorInvalidDevice);
    if (advice == cudaMemAdviseSetPreferredLocation)
        return set(start, bytes, PREFERRED, place);
    return set(start, bytes, ACCESSED_BY + place - cudaCpuDeviceId,
               advice == cudaMemAdviseSetAccessedBy ? place : NOWHERE);
}

cudaError_t sim_prefetch(const void *start, size_t bytes, int place) {
    return is_place(place) ? set(start, bytes, PREFETCHED, place)
                           : sim_answer(cudaErrorInvalidDevice);
}

static void list_users(const range *pages, int *places, size_t room) {
    size_t count = 0;
    for (int field = ACCESSED_BY; field < FIELDS && count < room; field++)
        count += (places[count] = common(pages, field)) != NOWHERE;
    while (count < room)
        places[count++] = NOWHERE;
}

static int type_of(int place) {
    return place == NOWHERE           ? cudaMemLocationTypeInvalid
           : place == cudaCpuDeviceId ? cudaMemLocationTypeHost
                                      : cudaMemLocationTypeDevice;
}

static int value_of(const range *pages, enum cudaMemRangeAttribute attribute) {
    switch (attribute) {
    case cudaMemRangeAttributeReadMostly:
        return common(pages, READ_MOSTLY) != NOWHERE;
    case cudaMemRangeAttributePreferredLocation:
    case cudaMemRangeAttributePreferredLocationId:
        return common(pages, PREFERRED);
    case cudaMemRangeAttributePreferredLocationType:
        return type_of(common(pages, PREFERRED));
    case cudaMemRangeAttributeLastPrefetchLocationType:
        return type_of(common(pages, PREFETCHED));
    default:
        return common(pages, PREFETCHED);
    }
}

PROVIDED cudaError_t cudaMemRangeGetAttribute(void *data, size_t dataSize,
                                              enum cudaMemRangeAttribute attribute,
                                              const void *devPtr, size_t count) {
    range pages;
    bool is_list = attribute == cudaMemRangeAttributeAccessedBy;
    if (!data || !count || !find_range(&pages, devPtr, count) || !attribute ||
        attribute > cudaMemRangeAttributeLastPrefetchLocationId ||
        (is_list ? !dataSize || dataSize % sizeof(int) : dataSize != sizeof(int)))
        return sim_answer(cudaErrorInvalidValue);
    if (is_list)
        list_users(&pages, data, dataSize / sizeof(int));
    else
        *(int *)data = value_of(&pages, attribute);
    return cudaSuccess;
}

PROVIDED cudaError_t cudaMemRangeGetAttributes(void **data, size_t *dataSizes,
                                               enum cudaMemRangeAttribute *attributes,
                                               size_t numAttributes, const void *devPtr,
                                               size_t count) {
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < numAttributes && !error; i++)
        error = cudaMemRangeGetAttribute(data[i], dataSizes[i], attributes[i], devPtr, count);
    return error;
}
