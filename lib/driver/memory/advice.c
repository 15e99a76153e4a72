/* Advice and prefetches for managed memory. They move no data here, but can be read back. */
#include "driver/memory/memory.h"

enum { PAGE = 4096, NOWHERE = CU_DEVICE_INVALID };
/* The fields that are stored for each page. Each holds a place: a device, CU_DEVICE_CPU or NOWHERE.
 * The fields from ACCESSED_BY on are one for the host and then one for each device. */
enum {
    READ_MOSTLY,
    PREFERRED,
    PREFETCHED,
    ACCESSED_BY,
    FIELDS = ACCESSED_BY + 1 + CUW_SIM_MOST_DEVICES
};

/* The advice for one allocation. Places are stored minus NOWHERE, so that zeroed memory means
 * NOWHERE. */
typedef struct {
    uintptr_t base;
    /* The allocation's id. This entry lasts until advice is needed for another allocation at the
     * same address. */
    uint64_t id;
    UT_hash_handle hh;
    uint8_t pages[][FIELDS];
} advised;

static advised *blocks;

typedef struct {
    advised *block;
    size_t first, end; /* Page indices within the allocation. */
} range;

/* Finds or creates the allocation's entry. Returns null if memory has run out. */
static advised *advice_of(const cuw_attributes *block) {
    advised *found;
    HASH_FIND(hh, blocks, &block->base, sizeof block->base, found);
    if (found && found->id == block->id)
        return found;
    if (found)
        HASH_DELETE(hh, blocks, found);
    cuw_heap_free(found);
    advised *made = cuw_heap_alloc(sizeof *made + (block->bytes / PAGE + 1) * sizeof *made->pages);
    if (!made)
        return NULL;
    made->base = block->base;
    made->id = block->id;
    HASH_ADD(hh, blocks, base, sizeof made->base, made);
    if (made->hh.tbl)
        return made;
    cuw_heap_free(made);
    return NULL;
}

static CUresult find_range(range *pages, CUdeviceptr start, size_t bytes) {
    cuw_attributes block = sim_allocation_at(start).attributes;
    NEED(block.space == CUW_SPACE_MANAGED);
    size_t offset = start - block.base;
    *pages = (range){advice_of(&block), offset / PAGE,
                     cuw_round_up(cuw_min(cuw_add(offset, bytes), block.bytes), PAGE) / PAGE};
    return pages->block ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult set(CUdeviceptr start, size_t bytes, int field, int place) {
    range pages;
    TRY(find_range(&pages, start, bytes));
    for (size_t page = pages.first; page < pages.end; page++)
        pages.block->pages[page][field] = (uint8_t)(place - NOWHERE);
    return CUDA_SUCCESS;
}

/* Returns the place that all the pages have in this field, or NOWHERE if they differ. */
static int common(const range *pages, int field) {
    int stored = pages->block->pages[pages->first][field];
    for (size_t page = pages->first; stored && page < pages->end; page++)
        stored = pages->block->pages[page][field] == stored ? stored : 0;
    return stored + NOWHERE;
}

static CUresult check_place(int place) {
    return place == CU_DEVICE_CPU ? CUDA_SUCCESS : sim_check_device(place);
}

static int place_of(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

PROVIDE_UNDECLARED(cuMemAdvise, CUdeviceptr devPtr, size_t count, CUmem_advise advice,
                   CUdevice device) {
    NEED(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    if (advice == CU_MEM_ADVISE_SET_READ_MOSTLY || advice == CU_MEM_ADVISE_UNSET_READ_MOSTLY)
        return set(devPtr, count, READ_MOSTLY,
                   advice == CU_MEM_ADVISE_SET_READ_MOSTLY ? 0 : NOWHERE);
    if (advice == CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION)
        return set(devPtr, count, PREFERRED, NOWHERE);
    TRY(check_place(device));
    if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION)
        return set(devPtr, count, PREFERRED, device);
    return set(devPtr, count, ACCESSED_BY + device - CU_DEVICE_CPU,
               advice == CU_MEM_ADVISE_SET_ACCESSED_BY ? device : NOWHERE);
}

PROVIDE(cuMemAdvise_v2)
(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUmemLocation location) {
    return sim_cuMemAdvise(devPtr, count, advice, place_of(location));
}

PROVIDE_UNDECLARED(cuMemPrefetchAsync, CUdeviceptr devPtr, size_t count, CUdevice dstDevice,
                   CUstream hStream) {
    TRY(sim_enter_stream(&hStream));
    TRY(check_place(dstDevice));
    return set(devPtr, count, PREFETCHED, dstDevice);
}

PROVIDE(cuMemPrefetchAsync_v2)
(CUdeviceptr devPtr, size_t count, CUmemLocation location, unsigned flags, CUstream hStream) {
    return sim_cuMemPrefetchAsync(devPtr, count, place_of(location), hStream);
}

PROVIDE(cuStreamAttachMemAsync)(CUstream hStream, CUdeviceptr dptr, size_t length, unsigned flags) {
    TRY(sim_enter_stream(&hStream));
    NEED(sim_allocation_at(dptr).attributes.space == CUW_SPACE_MANAGED);
    return CUDA_SUCCESS;
}

static void list_users(const range *pages, int *places, size_t room) {
    size_t count = 0;
    for (int field = ACCESSED_BY; field < FIELDS && count < room; field++)
        count += (places[count] = common(pages, field)) != NOWHERE;
    while (count < room)
        places[count++] = NOWHERE;
}

static int type_of(int place) {
    return place == NOWHERE         ? CU_MEM_LOCATION_TYPE_INVALID
           : place == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST
                                    : CU_MEM_LOCATION_TYPE_DEVICE;
}

static int value_of(const range *pages, CUmem_range_attribute attribute) {
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
        return common(pages, READ_MOSTLY) != NOWHERE;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID:
        return common(pages, PREFERRED);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE:
        return type_of(common(pages, PREFERRED));
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
        return type_of(common(pages, PREFETCHED));
    default:
        return common(pages, PREFETCHED);
    }
}

PROVIDE(cuMemRangeGetAttribute)
(void *data, size_t dataSize, CUmem_range_attribute attribute, CUdeviceptr devPtr, size_t count) {
    range pages;
    bool is_list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    NEED(data && count && attribute &&
         attribute <= CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID);
    NEED(is_list ? dataSize && dataSize % sizeof(int) == 0 : dataSize == sizeof(int));
    TRY(find_range(&pages, devPtr, count));
    if (is_list)
        list_users(&pages, data, dataSize / sizeof(int));
    else
        *(int *)data = value_of(&pages, attribute);
    return CUDA_SUCCESS;
}

PROVIDE(cuMemRangeGetAttributes)
(void **data, size_t *dataSizes, CUmem_range_attribute *attributes, size_t numAttributes,
 CUdeviceptr devPtr, size_t count) {
    NEED(data && dataSizes && attributes);
    for (size_t i = 0; i < numAttributes; i++)
        TRY(sim_cuMemRangeGetAttribute(data[i], dataSizes[i], attributes[i], devPtr, count));
    return CUDA_SUCCESS;
}
