/* What CUDA does, unchecked. Running this on both backends keeps the host's honest. */
#include "device/guard.h"
#include "device/pattern.h"
#include "support/test.h"

static const cuw_memory device = {CUW_SPACE_DEVICE}, pinned = {CUW_SPACE_PINNED},
                        ordered = {CUW_SPACE_DEVICE, .ordered = true},
                        registered = {CUW_SPACE_PINNED, .registered = true};

static char *acquire(const cuw_memory *memory, size_t bytes) {
    void *ptr = NULL;
    ck_assert_int_eq(cuw_device->acquire(memory, bytes, &ptr), 0);
    return ptr;
}

static cuw_transfer linear(void *to, const void *from, size_t bytes) {
    return (cuw_transfer){
        .to = cuw_operand_of(cuw_region_linear((uintptr_t)to, bytes), CUW_SIDE_DEVICE),
        .from = cuw_operand_of(cuw_region_linear((uintptr_t)from, bytes), 0),
        .is_fill = !from,
        .stream = CUW_STREAM_LEGACY};
}

static cuw_result copy(void *to, const void *from, size_t bytes, cuw_direction direction) {
    cuw_transfer transfer = linear(to, from, bytes);
    cuw_transfer_set_direction(&transfer, direction);
    return cuw_device->transfer(&transfer);
}

static cuw_result fill(void *to, size_t bytes) {
    return copy(to, NULL, bytes, CUW_DEVICE_TO_DEVICE);
}

static cuw_attributes query(const void *ptr) {
    cuw_attributes attributes;
    ck_assert_int_eq(cuw_device->query((uintptr_t)ptr, &attributes), 0);
    return attributes;
}

TEST(cuda_refuses_one_byte_past_a_block) {
    char *d = acquire(&device, 1000), host[1001] = "";
    ck_assert_int_eq(copy(d, host, 1000, CUW_HOST_TO_DEVICE), 0);
    ck_assert_int_eq(copy(d, host, 1001, CUW_HOST_TO_DEVICE), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(fill(d + 1, 1000), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(cuw_device->release(&device, d), 0);
}

TEST(cuda_refuses_only_pageable_memory_as_the_device_side) {
    char *d = acquire(&device, 64), *p = acquire(&pinned, 64), host[64] = "";
    ck_assert_int_eq(copy(host, d, 64, CUW_HOST_TO_DEVICE), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(copy(host, host + 32, 32, CUW_HOST_TO_DEVICE), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(copy(d, host, 64, CUW_DEVICE_TO_DEVICE), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(fill(host, 64), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(copy(p, d, 64, CUW_HOST_TO_DEVICE), 0);
    ck_assert_int_eq(copy(d, d + 32, 32, CUW_DEVICE_TO_HOST), 0);
    ck_assert_int_eq(fill(p, 64), 0);
    ck_assert_int_eq(cuw_device->release(&device, d) | cuw_device->release(&pinned, p), 0);
}

TEST(cuda_refuses_wrong_frees) {
    char *d = acquire(&device, 64), *p = acquire(&pinned, 64), host[1];
    void *wrong[] = {d + 1, p, host};
    for (size_t i = 0; i < CUW_COUNT(wrong); i++)
        ck_assert_int_eq(cuw_device->release(&device, wrong[i]), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(cuw_device->release(&pinned, d), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(cuw_device->release(&registered, host), CUW_RESULT_NOT_REGISTERED);
    ck_assert_int_eq(cuw_device->release(&device, d) | cuw_device->release(&pinned, p), 0);
    ck_assert_int_eq(cuw_device->release(&device, d), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(cuw_device->release(&device, NULL) | cuw_device->release(&pinned, NULL), 0);
}

TEST(plain_and_ordered_frees_are_interchangeable) {
    ck_assert_int_eq(cuw_device->release(&device, acquire(&ordered, 64)), 0);
    ck_assert_int_eq(cuw_device->release(&ordered, acquire(&device, 64)), 0);
    ck_assert_int_eq(cuw_device->synchronize(), 0);
}

TEST(zero_bytes_give_null_and_too_many_fail) {
    void *ptr = NULL;
    ck_assert_ptr_null(acquire(&device, 0));
    ck_assert_int_eq(cuw_device->acquire(&device, (size_t)-64, &ptr), CUW_RESULT_NO_MEMORY);
}

TEST_CASES(the_query_gives_exact_bounds, 0, 3) {
    const cuw_memory *memory = (const cuw_memory *[]){&device, &pinned, &ordered}[_i];
    char *block = acquire(memory, 1000), host[1];
    cuw_attributes attributes = query(block + 999);
    ck_assert_int_eq(attributes.space, memory->space);
    ck_assert_uint_eq(attributes.base, (uintptr_t)block);
    ck_assert_uint_eq(attributes.bytes, 1000);
    ck_assert_uint_ne(attributes.id, 0);
    ck_assert_int_eq(query(host).space, CUW_SPACE_PAGEABLE);
    ck_assert_int_eq(cuw_device->release(memory, block) | cuw_device->synchronize(), 0);
    ck_assert_uint_ne(query(block).id, attributes.id);
}

TEST(a_freed_address_comes_back_with_a_new_id) {
    char *anchor = acquire(&device, 1000), *first = acquire(&device, 1000);
    uint64_t id = query(first).id;
    ck_assert_int_eq(cuw_device->release(&device, first), 0);
    char *second = acquire(&device, 1000);
    ck_assert_ptr_eq(second, first);
    ck_assert_uint_ne(query(second).id, id);
    ck_assert_int_eq(cuw_device->release(&device, second) | cuw_device->release(&device, anchor),
                     0);
}

TEST(a_copy_must_not_leave_registered_memory) {
    static _Alignas(4096) char host[4 * 4096];
    char *d = acquire(&device, sizeof host);
    void *part = host + 4096 + 64;
    ck_assert_int_eq(cuw_device->acquire(&registered, 1000, &part), 0);
    ck_assert_int_eq(cuw_device->acquire(&registered, 1000, &part), CUW_RESULT_ALREADY_REGISTERED);
    ck_assert_int_eq(copy(d, part, 1000, CUW_HOST_TO_DEVICE), 0);
    ck_assert_int_eq(copy(d, part, 1001, CUW_HOST_TO_DEVICE), CUW_RESULT_INVALID_VALUE);
    ck_assert_int_eq(copy(d, host, sizeof host, CUW_HOST_TO_DEVICE), 0);
    ck_assert_int_eq(query((char *)part + 1000).space, CUW_SPACE_PAGEABLE);
    ck_assert_int_eq(cuw_device->release(&registered, part) | cuw_device->release(&device, d), 0);
}

TEST_NEEDING(untouched_memory_costs_no_ram, HOST_BACKEND | NO_SANITIZER) {
    char *d = acquire(&device, 7 * CUW_GIB), last = 1;
    ck_assert_int_eq(fill(d, 7 * CUW_GIB), 0);
    ck_assert_int_eq(copy(&last, d + 7 * CUW_GIB - 1, 1, CUW_DEVICE_TO_HOST), 0);
    ck_assert_int_eq(last, 0);
    char line[128];
    FILE *statm = fopen("/proc/self/statm", "r");
    ck_assert(statm && fgets(line, sizeof line, statm) && !fclose(statm));
    ck_assert_int_lt(strtol(strchr(line, ' '), NULL, 10), 16384);
}

/* Ranges with odd ends, each with one stray byte inside or just beside it. */
TEST_CASES(a_check_finds_exactly_the_stray_bytes, 0, 2) {
    enum { STRIDE = 6000, WORD = 0x04030201 };
    char *block = acquire(&device, (size_t)STRIDE * CUW_QUEUED_JOBS), stray = 9;
    uint64_t seed = 3;
    for (int round = 0; round < 30; round++) {
        cuw_job jobs[CUW_QUEUED_JOBS];
        cuw_corruption corruption[CUW_QUEUED_JOBS] = {{0}};
        uintptr_t hits[CUW_QUEUED_JOBS];
        size_t count = 1 + test_random(&seed, CUW_QUEUED_JOBS);
        for (size_t i = 0; i < count; i++)
            jobs[i] = (cuw_job){(uintptr_t)block + i * STRIDE + 1 + test_random(&seed, 40),
                                1 + test_random(&seed, i % 2 ? 40 : 5000), WORD, CUW_JOB_FILL};
        ck_assert_int_eq(
            cuw_device->guard->run_jobs(cuw_device->context(), jobs, count, corruption), 0);
        for (size_t i = 0; i < count; i++) {
            jobs[i].action = CUW_JOB_VERIFY;
            hits[i] = jobs[i].start - 1 + test_random(&seed, jobs[i].bytes + 2);
            ck_assert_int_eq(copy((void *)hits[i], &stray, 1, CUW_HOST_TO_DEVICE), 0);
        }
        cuw_pending_check *check;
        uint32_t context = cuw_device->context();
        ck_assert_int_eq(_i ? cuw_device->guard->queue_quick_check(context, CUW_STREAM_LEGACY, jobs,
                                                                   count, &check)
                            : cuw_device->guard->queue_check(context, CUW_STREAM_LEGACY, NULL, jobs,
                                                             count, &check),
                         0);
        ck_assert_int_eq(cuw_device->guard->collect(check, true, corruption), 0);
        for (size_t i = 0; i < count; i++) {
            uintptr_t wanted = hits[i] - jobs[i].start < jobs[i].bytes ? hits[i] : 0;
            ck_assert(corruption[i].first == wanted && corruption[i].last == wanted);
        }
    }
    ck_assert_int_eq(cuw_device->release(&device, block), 0);
}

TEST(a_verification_finds_a_stray_byte_and_mends_it) {
    enum { BYTES = 40000, WORD = 0x04030201 };
    static unsigned char seen[BYTES];
    char *block = acquire(&device, BYTES), stray = 9;
    uint64_t seed = 5;
    for (int round = 0; round < 30; round++) {
        size_t from = test_random(&seed, 40),
               bytes = 1 + test_random(&seed, round % 2 ? 40 : 39000);
        char *hit = block + from + test_random(&seed, bytes);
        cuw_job all = {(uintptr_t)block, BYTES, WORD, CUW_JOB_FILL},
                part = {all.start + from, bytes, WORD, CUW_JOB_VERIFY};
        cuw_corruption found = {0};
        ck_assert(!cuw_device->guard->run_jobs(cuw_device->context(), &all, 1, &found));
        ck_assert(!copy(hit, &stray, 1, CUW_HOST_TO_DEVICE) && !cuw_device->synchronize());
        ck_assert(!cuw_device->guard->run_jobs(cuw_device->context(), &part, 1, &found));
        ck_assert(found.first == (uintptr_t)hit && found.last == found.first);
        ck_assert(!copy(seen, block, BYTES, CUW_DEVICE_TO_HOST));
        size_t wrong = 0;
        for (size_t i = 0; i < BYTES; i++)
            wrong += seen[i] != cuw_pattern_byte(WORD, i);
        ck_assert_uint_eq(wrong, 0);
    }
    ck_assert_int_eq(cuw_device->release(&device, block), 0);
}

TEST_NEEDING(a_check_places_a_stray_byte_past_16_gib, GPU | WHOLE_CARD) {
    const size_t bytes = 17 * CUW_GIB;
    char *block = acquire(&device, bytes), stray[] = {9, 8};
    cuw_job job = {(uintptr_t)block, bytes, 0x04030201, CUW_JOB_FILL};
    cuw_corruption found = {0};
    ck_assert(!cuw_device->guard->run_jobs(cuw_device->context(), &job, 1, &found));
    ck_assert(!copy(block + bytes - 7, stray, 2, CUW_HOST_TO_DEVICE) && !cuw_device->synchronize());
    job.action = CUW_JOB_VERIFY;
    ck_assert(!cuw_device->guard->run_jobs(cuw_device->context(), &job, 1, &found));
    ck_assert(found.first == job.start + bytes - 7 && found.found == 0x04080901);
    ck_assert_int_eq(cuw_device->release(&device, block), 0);
}
