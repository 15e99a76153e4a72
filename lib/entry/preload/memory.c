/* Hooks of the calls that make, end and describe blocks. */
#include "checkers/redzone/quarantine.h"
#include "entry/preload/hook.h"
#include "ops/appearance.h"
#include "ops/capacity.h"
#include "ops/free.h"
#include "ops/reset.h"
#include "ops/sharing.h"
#include "registry/kernels.h"
#include "runtime/start.h"

static cuw_result acquire(const void *arguments, size_t bytes, void **ptr) {
    hooked changed = *(const hooked *)arguments;
    changed.words[0] = (uintptr_t)ptr;
    changed.words[1] = bytes;
    return hook_forward(&changed);
}

static void allocate(hooked *hook, unsigned cuda_flags, uintptr_t pool) {
    void **result = (void **)hook->words[0];
    cuw_allocation_arguments request = {
        .memory = {(cuw_space)hook->detail, hook->has_stream, false, cuda_flags, hook->stream},
        .bytes = hook->words[1],
        .pool = pool,
        .acquire = acquire,
        .arguments = hook};
    if (!result || !request.bytes) {
        hook_watch(hook);
        return;
    }
    void *ptr = cuw_check_allocate(&hook->call, &request);
    *result = ptr;
}

void hook_allocate(hooked *hook) {
    allocate(hook, 0, 0);
}

void hook_allocate_from_pool(hooked *hook) {
    allocate(hook, 0, hook->words[2]);
}

void hook_allocate_with_flags(hooked *hook) {
    allocate(hook, (unsigned)hook->words[2], 0);
}

/* The driver's pitched block is a plain one with its rows rounded up. */
void hook_allocate_pitched(hooked *hook) {
    void **result = (void **)hook->words[0];
    size_t *pitch = (size_t *)hook->words[1];
    unsigned element = (unsigned)hook->words[4];
    cuw_allocation_arguments request = {
        .memory = {CUW_SPACE_DEVICE}, .acquire = acquire, .arguments = hook};
    size_t rounded = cuw_allocation_rows(&request, hook->words[2], hook->words[3]);
    if (!result || !pitch || !request.bytes || (element != 4 && element != 8 && element != 16)) {
        hook_watch(hook);
        return;
    }
    hook->real = hook_driver_function("cuMemAlloc_v2");
    *result = cuw_check_allocate(&hook->call, &request);
    if (*result)
        *pitch = rounded;
}

static cuw_result register_range(const void *arguments, size_t bytes, void **ptr) {
    (void)bytes, (void)ptr; /* a registration is never padded */
    return hook_forward(arguments);
}

void hook_register(hooked *hook) {
    cuw_allocation_arguments request = {.memory = {.space = CUW_SPACE_PINNED,
                                                   .registered = true,
                                                   .cuda_flags = (unsigned)hook->words[2]},
                                        .bytes = hook->words[1],
                                        .host = (void *)hook->words[0],
                                        .acquire = register_range,
                                        .arguments = hook};
    cuw_check_allocate(&hook->call, &request);
}

static cuw_result release(const void *arguments, void *ptr) {
    hooked changed = *(const hooked *)arguments;
    changed.words[0] = (uintptr_t)ptr;
    return hook_forward(&changed);
}

void hook_release(hooked *hook) {
    cuw_check_free(&hook->call, &(cuw_free_arguments){.ptr = (void *)hook->words[0],
                                                      .how = (cuw_release)hook->detail,
                                                      .stream = hook->stream,
                                                      .release = release,
                                                      .arguments = hook});
}

/* A pool must not count what the quarantine holds. */
void hook_pool(hooked *hook) {
    cuw_quarantine_drain_pools();
    hook_watch(hook);
}

void hook_reset(hooked *hook) {
    cuw_kernels_forget_handles();
    cuw_check_reset(&hook->call, HOOK_REAL(hook));
}

void hook_memory_info(hooked *hook) {
    cuw_check_memory_info(&hook->call, HOOK_REAL(hook), (size_t *)hook->words[0],
                          (size_t *)hook->words[1]);
}

void hook_total_memory(hooked *hook) {
    cuw_start_options();
    if (!(hook->call.result = hook_forward(hook)))
        cuw_capacity_shrink((size_t *)hook->words[0]);
}

/* Asks the driver about the address in one of the words, or, if the program should not find that
 * one known, about an address that is not. Returns the block that the answer must name. */
static cuw_appearance ask_about(hooked *hook, int word) {
    static const char unknown;
    cuw_appearance seen = cuw_check_appearance(hook->words[word]);
    if (seen.hidden)
        hook->words[word] = (uintptr_t)&unknown;
    hook->call.result = hook_forward(hook);
    return seen.hidden || hook->call.result ? (cuw_appearance){0} : seen;
}

static void correct(uintptr_t answer, size_t value) {
    if (answer && value)
        *(size_t *)answer = value;
}

static void correct_attribute(int attribute, uintptr_t answer, cuw_appearance seen) {
    enum { RANGE_START = 11, RANGE_SIZE = 12 };
    correct(answer, attribute == RANGE_START  ? seen.base
                    : attribute == RANGE_SIZE ? seen.bytes
                                              : 0);
}

void hook_address_range(hooked *hook) {
    cuw_appearance seen = ask_about(hook, 2);
    correct(hook->words[0], seen.base);
    correct(hook->words[1], seen.bytes);
}

void hook_attribute(hooked *hook) {
    correct_attribute((int)hook->words[1], hook->words[0], ask_about(hook, 2));
}

void hook_attributes(hooked *hook) {
    cuw_appearance seen = ask_about(hook, 3);
    for (unsigned i = 0; seen.base && i < (unsigned)hook->words[0]; i++)
        correct_attribute(((const int *)hook->words[1])[i], ((const uintptr_t *)hook->words[2])[i],
                          seen);
}

void hook_device_pointer(hooked *hook) {
    cuw_check_mapped(hook->words[1]);
    ask_about(hook, 1);
}

void hook_export(hooked *hook) {
    if (cuw_check_export(&hook->call, hook->words[1]))
        hook_watch(hook);
}

void hook_import(hooked *hook) {
    if (cuw_call_outcome(&hook->call, hook_forward(hook)))
        cuw_check_import(&hook->call, *(const uintptr_t *)hook->words[0]);
}

void hook_close_import(hooked *hook) {
    hook_may_wait(hook);
    if (!hook->call.result)
        cuw_check_import_closed(&hook->call, hook->words[0]);
}
