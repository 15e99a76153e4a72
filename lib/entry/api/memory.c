/* The API's allocation, release and owners. */
#include "base/text/names.h"
#include "entry/api/entry.h"
#include "ops/copy.h"
#include "ops/memory/free.h"
#include "ops/memory/owner.h"
#include "ops/memory/pool.h"
#include "registry/owners.h"
#include <string.h>

#define MAX_ALIGNMENT CUW_GIB

/* Derives a label from the pointer's expression: "(void **)&state->velocity" gives
 * "state->velocity". */
static const char *label_from(const cuw_site *site) {
    const char *text = site && site->expression ? site->expression : "";
    const char *ampersand = strchr(text, '&');
    size_t length = strlen(text), before = ampersand ? (size_t)(ampersand - text) : 0;
    if (!ampersand || (before && (!memchr(text, '*', before) || memchr(text, '[', before))))
        return cuw_names_intern(text, CUW_MAX_LABEL);
    int open = 0;
    for (const char *at = text; at < ampersand; at++)
        open += (*at == '(') - (*at == ')');
    while (open-- > 0 && text[length - 1] == ')')
        length--;
    return cuw_names_intern(ampersand + 1, cuw_min(length - before - 1, CUW_MAX_LABEL));
}

static bool is_owner(cuw_call *call, const cuw_owner *owner) {
    return cuw_api_not_null(call, owner, "the owner") &&
           (cuw_owners_name((uintptr_t)owner) ||
            cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT,
                            "%s was given an owner that was destroyed or never created",
                            call->name));
}

static bool are_cuda_flags(cuw_call *call, unsigned flags) {
    return flags < CUW_ZERO ||
           cuw_call_reject(
               call, CUW_KIND_BAD_ARGUMENT,
               "0x%x are not CUDA's flags; ours go to cuw_new_host, cuw_new_managed or cuw_alloc",
               flags);
}

static bool options_are_valid(cuw_call *call, const cuw_alloc_options *options) {
    if (!cuw_api_sized(call, &options->size, sizeof *options, "cuw_alloc_options") ||
        !cuw_api_has_no_unknown_members(call, &options->size, offsetof(cuw_alloc_options, reserved),
                                        "cuw_alloc_options"))
        return false;
    if (options->space < CUW_SPACE_PINNED || options->space > CUW_SPACE_MANAGED)
        return cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT,
                               "the space is %d; it must be pinned, device or managed",
                               options->space);
    if (options->alignment & (options->alignment - 1) || options->alignment > MAX_ALIGNMENT)
        return cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT,
                               "the alignment is %zu; it must be a power of two up to 1 GiB",
                               options->alignment);
    unsigned allowed = CUW_ZERO | CUW_KEEP | (options->space == CUW_SPACE_DEVICE ? CUW_ASYNC : 0);
    return cuw_api_flags(call, options->flags, allowed) &&
           are_cuda_flags(call, options->cuda_flags) &&
           (!options->owner || is_owner(call, options->owner));
}

/* Catches a device pointer that is passed in place of its address. The compiler silently converts a
 * void * to void **. */
static bool is_valid_result_address(cuw_call *call, void **ptr) {
    cuw_block block;
    bool on_device = cuw_blocks_containing((uintptr_t)ptr, &block) &&
                     block.space == CUW_SPACE_DEVICE && cuw_block_owns_addresses(&block);
    if (on_device)
        cuw_call_reject(call, CUW_KIND_WRONG_SPACE,
                        "%s was given a device pointer instead of that pointer's address",
                        call->name);
    return !on_device && cuw_api_not_null(call, ptr, "the address of the pointer");
}

static bool clear_result(cuw_call *call, void **ptr) {
    if (!is_valid_result_address(call, ptr))
        return false;
    *ptr = NULL;
    return !call->status;
}

static const cuw_alloc_options defaults = CUW_ALLOC_OPTIONS_INIT;

static cuw_allocation_arguments request_for(size_t bytes, const cuw_alloc_options *options,
                                            const cuw_site *site) {
    return (cuw_allocation_arguments){.memory = {.space = options->space,
                                                 .ordered = options->flags & CUW_ASYNC,
                                                 .cuda_flags = options->cuda_flags,
                                                 .stream = cuw_api_stream(options->stream, site)},
                                      .bytes = bytes,
                                      .alignment = options->alignment,
                                      .label = options->label
                                                   ? cuw_names_intern(options->label, CUW_MAX_LABEL)
                                                   : label_from(site),
                                      .owner = (uint32_t)(uintptr_t)options->owner,
                                      .zero = options->flags & CUW_ZERO,
                                      .kept = options->flags & CUW_KEEP};
}

cuw_status cuw_alloc_at(void **ptr, size_t bytes, const cuw_alloc_options *options,
                        const cuw_site *site) {
    cuw_call call;
    options = options ? options : &defaults;
    cuw_api_begin(&call, "allocation", site);
    if (clear_result(&call, ptr) && options_are_valid(&call, options)) {
        cuw_allocation_arguments request = request_for(bytes, options, site);
        *ptr = cuw_check_allocate(&call, &request);
    }
    return cuw_api_end(&call);
}

cuw_status cuw_malloc_pitch_at(void **ptr, size_t *pitch, size_t width, size_t height,
                               const cuw_site *site) {
    cuw_call call;
    cuw_api_begin(&call, "cuw_malloc_pitch", site);
    if (clear_result(&call, ptr) && cuw_api_not_null(&call, pitch, "the pitch")) {
        cuw_allocation_arguments request = {.memory = {CUW_SPACE_DEVICE},
                                            .label = label_from(site)};
        size_t rounded = cuw_allocation_rows(&request, width, height);
        *ptr = cuw_check_allocate(&call, &request);
        *pitch = *ptr ? rounded : 0;
    }
    return cuw_api_end(&call);
}

cuw_status cuw_realloc_at(void **ptr, size_t bytes, const cuw_alloc_options *options,
                          const cuw_site *site) {
    cuw_call call;
    options = options ? options : &defaults;
    if (cuw_api_begin(&call, "cuw_realloc", site) && is_valid_result_address(&call, ptr) &&
        options_are_valid(&call, options) &&
        cuw_api_flags(&call, options->flags, CUW_ZERO | CUW_KEEP)) {
        cuw_allocation_arguments request = request_for(bytes, options, site);
        *ptr = *ptr ? cuw_check_reallocate(&call, *ptr, &request)
                    : cuw_check_allocate(&call, &request);
    }
    return cuw_api_end(&call);
}

cuw_status cuw_host_register_at(void *ptr, size_t bytes, unsigned cuda_flags,
                                const cuw_site *site) {
    cuw_call call;
    cuw_use use = {.operation = "registration", .role = "range", .verb = "reaches"};
    use.operand = cuw_api_operand(cuw_region_linear((uintptr_t)ptr, bytes), CUW_SIDE_HOST, site, 0);
    cuw_address_info found;
    if (cuw_api_begin(&call, "cuw_host_register", site) && are_cuda_flags(&call, cuda_flags) &&
        cuw_check_use(&call, &use, (uintptr_t)ptr, &found)) {
        cuw_allocation_arguments request = {
            .memory = {.space = CUW_SPACE_PINNED, .registered = true, .cuda_flags = cuda_flags},
            .bytes = bytes,
            .label = label_from(site),
            .host = ptr};
        cuw_check_allocate(&call, &request);
    }
    return cuw_api_end(&call);
}

cuw_status cuw_free_at(void *ptr, cuw_release how, cuw_stream stream, const cuw_site *site) {
    static const char *const names[] = {"cuw_free", "cuw_free_host", "cuw_free_async",
                                        "cuw_host_unregister", "release"};
    cuw_call call;
    bool known = (size_t)how < CUW_COUNT(names);
    if (!cuw_api_begin(&call, known ? names[how] : "cuw_free_at", site)) {
        if (call.result == CUW_RESULT_UNLOADING)
            cuw_free_after_shutdown(&call, ptr);
        return cuw_api_end(&call);
    }
    if (!known)
        cuw_call_reject(&call, CUW_KIND_BAD_ARGUMENT, "%d is not a valid cuw_release", (int)how);
    else if (how != CUW_RELEASE_UNREGISTER || cuw_api_not_null(&call, ptr, "the pointer"))
        cuw_check_free(&call, &(cuw_free_arguments){
                                  .ptr = ptr, .how = how, .stream = cuw_api_stream(stream, site)});
    return cuw_api_end(&call);
}

cuw_status cuw_owner_create_at(cuw_owner **owner, const char *name, const cuw_site *site) {
    cuw_call call;
    cuw_api_begin(&call, "cuw_owner_create", site);
    if (clear_result(&call, (void **)owner)) {
        *owner = (cuw_owner *)(uintptr_t)cuw_owners_create(name);
        cuw_call_outcome(&call, *owner ? CUW_RESULT_OK : CUW_RESULT_NO_MEMORY);
    }
    return cuw_api_end(&call);
}

cuw_status cuw_owner_free_at(cuw_owner *owner, void *ptr, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_owner_free", site) && is_owner(&call, owner))
        cuw_check_free(&call, &(cuw_free_arguments){.ptr = ptr,
                                                    .how = CUW_RELEASE_ANY,
                                                    .owner = (uint32_t)(uintptr_t)owner});
    return cuw_api_end(&call);
}

/* Returns false if the call has been refused. */
static bool end_owner(cuw_call *call, cuw_owner *owner, cuw_leftovers leftovers) {
    if (!owner || !is_owner(call, owner) || !cuw_api_flags(call, leftovers, CUW_REPORT_LEFTOVERS))
        return false;
    cuw_owner_end(call, (uint32_t)(uintptr_t)owner, leftovers);
    return true;
}

cuw_status cuw_owner_destroy_at(cuw_owner *owner, cuw_leftovers leftovers, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_owner_destroy", site))
        end_owner(&call, owner, leftovers);
    return cuw_api_end(&call);
}

cuw_status cuw_pool_create_at(cuw_pool **pool, const char *name, const cuw_site *site) {
    return cuw_owner_create_at((cuw_owner **)pool, name, site);
}

cuw_status cuw_pool_carve_at(cuw_pool *pool, void *ptr, size_t bytes, size_t room,
                             const char *label, cuw_stream stream, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_pool_carve", site) && is_owner(&call, (cuw_owner *)pool))
        cuw_pools_carve(&call, &(cuw_sub_block){(uint32_t)(uintptr_t)pool, (uintptr_t)ptr, bytes,
                                                room, cuw_names_intern(label, CUW_MAX_LABEL),
                                                cuw_api_stream(stream, site)});
    return cuw_api_end(&call);
}

cuw_status cuw_pool_return_at(cuw_pool *pool, void *ptr, cuw_stream stream, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_pool_return", site) && is_owner(&call, (cuw_owner *)pool) && ptr)
        cuw_pools_return(&call, &(cuw_sub_block){.pool = (uint32_t)(uintptr_t)pool,
                                                 .base = (uintptr_t)ptr,
                                                 .stream = cuw_api_stream(stream, site)});
    return cuw_api_end(&call);
}

cuw_status cuw_pool_destroy_at(cuw_pool *pool, cuw_leftovers leftovers, const cuw_site *site) {
    cuw_call call;
    if (cuw_api_begin(&call, "cuw_pool_destroy", site) &&
        end_owner(&call, (cuw_owner *)pool, leftovers))
        cuw_pools_clear((uint32_t)(uintptr_t)pool);
    return cuw_api_end(&call);
}
