/* Our own work must be in order with the program's. The simulator runs each piece of work as late
 * as CUDA may, and parts of its table are replaced to make calls fail or stall. */
#include "allocator/quarantine.h"
#include "base/options/options.h"
#include "base/reach.h"
#include "device/guard.h"
#include "device/sim/queues.h"
#include "ops/wait.h"
#include "report/summary.h"
#include "support/test.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static cuw_backend backend;
static cuw_guard_table guard;

static void take_over_backend(void) {
    guard = cuw_sim_guard;
    backend = cuw_sim_backend;
    backend.guard = &guard;
    cuw_device = &backend;
}

static cuw_stream new_stream(void) {
    cuw_stream stream;
    ASSERT_OK(cuw_stream_create_with_flags(&stream, CUW_STREAM_NON_BLOCKING));
    return stream;
}

static uint64_t id_of(const void *block) {
    uint64_t id;
    cuw_device->identify((uintptr_t)block, &id);
    return id;
}

TEST_CASES(a_free_waits_for_the_work_that_still_uses_the_block, HOST_BACKEND, 2) {
    char *block;
    cuw_queues_defer();
    ASSERT_OK(_i ? cuw_malloc_host(&block, 100) : cuw_malloc(&block, 100));
    ASSERT_OK(cuw_memset_async(block, 1, 100, new_stream()));
    ASSERT_OK(cuw_free_at(block, CUW_RELEASE_ANY, NULL, NULL));
    ASSERT_OK(cuw_check_zones());
}

static cuw_result refuse_release(const cuw_memory *memory, void *ptr) {
    (void)memory, (void)ptr;
    return CUW_RESULT_INVALID_DEVICE;
}

TEST_CASES(a_block_is_live_again_after_a_free_that_cuda_refused, HOST_BACKEND, 2) {
    static char host[100];
    char *block = host;
    ASSERT_OK(_i ? cuw_host_register(host, sizeof host, 0) : cuw_malloc(&block, CUW_GIB));
    take_over_backend();
    backend.release = refuse_release;
    cuw_release how = _i ? CUW_RELEASE_UNREGISTER : CUW_RELEASE_DEVICE;
    ASSERT_FAILS(cuw_free_at(block, how, NULL, NULL), "cuda-error", "status 101");
    ck_assert_int_eq(test_query(block).state, CUW_STATE_LIVE);
    backend.release = cuw_sim_backend.release;
    ASSERT_OK(cuw_free_at(block, how, NULL, NULL));
}

TEST_NEEDING(the_quarantine_keeps_a_block_that_a_queued_check_will_touch, HOST_BACKEND) {
    cuw_stream stalled = new_stream();
    char *block;
    cuw_queues_defer();
    ASSERT_OK(cuw_malloc_async(&block, 100, stalled));
    ASSERT_OK(cuw_stream_synchronize(stalled));
    uint64_t id = id_of(block);
    ASSERT_OK(cuw_free_async(block, stalled));
    cuw_quarantine_drain_pools();
    ck_assert_uint_eq(id_of(block), id);
    ASSERT_OK(cuw_stream_synchronize(stalled));
    cuw_quarantine_drain_pools();
    ck_assert_uint_eq(id_of(block), 0);
}

TEST_NEEDING(a_check_follows_the_arming_in_another_stream, HOST_BACKEND) {
    cuw_stream first = new_stream(), second = new_stream();
    char *block;
    cuw_queues_defer();
    ASSERT_OK(cuw_malloc_async(&block, 100, first));
    ASSERT_OK(cuw_free_async(block, second));
    ASSERT_OK(cuw_stream_synchronize(second));
    ck_assert_int_eq(findings_held(), 0);
}

static sem_t gate, arrived;

static void wait_at_gate(void *unused) {
    (void)unused;
    sem_post(&arrived);
    sem_wait(&gate);
}

static cuw_stream gated_stream(void) {
    cuw_stream stream = new_stream();
    ck_assert(!cuw_queues_add_host_function(stream, wait_at_gate, NULL, 0));
    return stream;
}

TEST_NEEDING(no_check_waits_for_a_device_that_may_wait_for_the_host, HOST_BACKEND) {
    char *block;
    cuw_stream stream = gated_stream();
    cuw_order_host_function(stream);
    ASSERT_OK(cuw_malloc(&block, 100));
    ck_assert_uint_eq(cuw_counted(CUW_COUNT_UNGUARDED), 1);
    sem_post(&gate);
    ASSERT_OK(cuw_free(block));
    ck_assert(!cuw_malloc(&block, 100) && !cuw_free(block));
    ck_assert_uint_eq(cuw_counted(CUW_COUNT_UNGUARDED), 1);
}

TEST_NEEDING(a_loop_of_large_blocks_stops_asking_cuda_for_more, HOST_BACKEND) {
    uint64_t newest = 0;
    for (int i = 0; i < 100; i++) {
        char *block;
        ASSERT_OK(cuw_malloc(&block, 16 * CUW_MIB));
        newest = cuw_max(newest, id_of(block));
        ASSERT_OK(cuw_free(block));
    }
    ck_assert_uint_lt(newest, 20);
}

TEST_NEEDING(a_drained_quarantine_holds_no_memory_of_a_stream_ordered_loop, HOST_BACKEND) {
    cuw_stream stream = new_stream();
    size_t free_before, free_after, total;
    cuw_device->memory_info(&free_before, &total);
    for (int i = 0; i < 200; i++) {
        char *block;
        ASSERT_OK(cuw_malloc_async(&block, CUW_MIB, stream));
        ASSERT_OK(cuw_free_async(block, stream));
        ASSERT_OK(cuw_stream_synchronize(stream));
    }
    cuw_quarantine_drain();
    cuw_device->memory_info(&free_after, &total);
    ck_assert_uint_eq(free_after, free_before);
}

static cuw_result stall_in_jobs(uint32_t context, const cuw_job *jobs, size_t count,
                                cuw_corruption *found) {
    guard.run_jobs = cuw_sim_guard.run_jobs;
    wait_at_gate(NULL);
    return cuw_sim_guard.run_jobs(context, jobs, count, found);
}

static void *check_zones(void *unused) {
    cuw_check_zones();
    return unused;
}

/* Returns once a check of all blocks is under way, which ends when the gate opens. */
static pthread_t start_stalled_check(void) {
    pthread_t thread;
    take_over_backend();
    guard.run_jobs = stall_in_jobs;
    ck_assert(!pthread_create(&thread, NULL, check_zones, NULL) && !sem_wait(&arrived));
    return thread;
}

static atomic_bool gate_opened;

static void *open_gate_later(void *unused) {
    usleep(200000);
    gate_opened = true;
    sem_post(&gate);
    return unused;
}

static cuw_result fail_to_wait(uint32_t context) {
    (void)context;
    return CUW_RESULT_NO_MEMORY;
}

TEST_NEEDING(a_block_is_not_released_under_a_running_check, HOST_BACKEND) {
    char *block;
    ASSERT_OK(cuw_malloc(&block, 100));
    pthread_t checker = start_stalled_check(), opener;
    guard.wait_like_free = fail_to_wait; /* so that the free makes no check of its own */
    ck_assert(!pthread_create(&opener, NULL, open_gate_later, NULL));
    ASSERT_OK(cuw_free(block));
    ck_assert(gate_opened);
    ck_assert(!pthread_join(checker, NULL) && !pthread_join(opener, NULL));
    cuw_device = &cuw_sim_backend;
}

TEST_NEEDING(a_fork_does_not_wait_for_the_device, HOST_BACKEND | NO_SANITIZER) {
    char *block;
    int status;
    ASSERT_OK(cuw_malloc(&block, 100));
    pthread_t checker = start_stalled_check();
    if (!fork()) {
        cuw_device = &cuw_sim_backend;
        _exit(cuw_malloc(&block, 100) || cuw_free(block));
    }
    ck_assert(wait(&status) > 0 && status == 0);
    ck_assert(!sem_post(&gate) && !pthread_join(checker, NULL));
    cuw_device = &cuw_sim_backend;
    ASSERT_OK(cuw_free(block));
}

static bool always(void) {
    return true;
}

TEST_CASES(pages_are_not_protected_where_the_gpu_uses_the_hosts_tables, HOST_BACKEND, 2) {
    char *device, *pinned;
    ck_assert(!cuw_new(&device, 100) && !cuw_new_host(&pinned, 100));
    take_over_backend();
    backend.shares_page_tables = _i ? always : backend.shares_page_tables;
    cuw_options.races = CUW_RACES_ON;
    ASSERT_OK(cuw_copy_async(device, pinned, 100, CUW_HOST_TO_DEVICE, new_stream()));
    ck_assert_uint_eq(cuw_reach((uintptr_t)pinned, 1, true), _i);
    ck_assert_uint_eq(cuw_counted(CUW_COUNT_UNWATCHED), _i);
    ck_assert(!cuw_free(device) && !cuw_free_host(pinned));
}

TEST_NEEDING(a_pool_does_not_hide_a_race_on_memory_that_it_reuses, HOST_BACKEND) {
    cuw_stream streams[] = {new_stream(), new_stream()};
    cuw_pool *pool;
    char *arena;
    cuw_options.races = CUW_RACES_ON;
    ck_assert(!cuw_new(&arena, 4096) && !cuw_pool_create(&pool, "pool"));
    for (int use = 0; use < 3; use++) {
        char *sub_block = arena + (use == 1 ? 1024 : 0);
        ASSERT_OK(cuw_pool_carve(pool, sub_block, 100 + use, 0, "flux", streams[use > 0]));
        ASSERT_OK(cuw_memset_async(sub_block, 0, 100, streams[use > 0]));
        ASSERT_OK(cuw_pool_return(pool, sub_block, streams[use > 0]));
        ck_assert_int_eq(findings_held(), use == 2);
    }
    ASSERT_FOUND("stream-race", "writes \"flux\"");
    ck_assert(!cuw_pool_destroy(pool, CUW_REPORT_LEFTOVERS) && !cuw_free(arena));
}

TEST_NEEDING(deferred_work_keeps_the_order_of_streams, HOST_BACKEND) {
    cuw_stream blocking, other = new_stream();
    char *block, host[3], pageable = 1;
    cuw_queues_defer();
    ck_assert(!cuw_stream_create(&blocking) && !cuw_new(&block, 3) && !cuw_zero(block, 3) &&
              !cuw_device_synchronize());
    ASSERT_OK(cuw_copy_async(block, &pageable, 1, CUW_HOST_TO_DEVICE, blocking));
    pageable = 9;
    ASSERT_OK(cuw_memset_async(block + 1, 2, 1, other));
    ASSERT_OK(cuw_memset(block + 2, 3, 1));
    ASSERT_OK(cuw_copy(host, block, 3, CUW_DEVICE_TO_HOST));
    ck_assert_mem_eq(host, "\1\0\3", 3);
    ck_assert(!cuw_stream_synchronize(other) && !cuw_copy(host, block, 3, CUW_DEVICE_TO_HOST));
    ck_assert_mem_eq(host, "\1\2\3", 3);
    ASSERT_OK(cuw_free(block));
}
