/* Frees, owners, leaks within a run, and blocks shared with plain CUDA. */
#include "device/device.h"
#include "support/test.h"

static const cuw_memory plain_device = {CUW_SPACE_DEVICE};

TEST(wrong_frees_are_refused) {
    char *device, *pinned, host[1];
    ASSERT_OK(cuw_new(&device, 64));
    ASSERT_OK(cuw_new_host(&pinned, 64));
    ASSERT_FAILS(cuw_free(device + 16), "invalid-free", "offset 16 of \"device\"");
    ASSERT_FAILS(cuw_free(host), "invalid-free", "not allocated");
    ASSERT_FAILS(cuw_free_host(host), "invalid-free", "not allocated");
    ASSERT_FAILS(cuw_free(pinned), "mismatched-free", "pinned memory");
    ASSERT_FAILS(cuw_free_async(pinned, NULL), "mismatched-free", "pinned memory");
    ASSERT_FAILS(cuw_host_unregister(pinned), "mismatched-free", "pinned memory");
    ASSERT_FAILS(cuw_free_host(device), "mismatched-free", "device memory");
    ASSERT_OK(cuw_free(device));
    ASSERT_OK(cuw_free_host(pinned));
    ASSERT_FAILS(cuw_free(device), "double-free", "\"device\"");
    ASSERT_FAILS(cuw_free_host(pinned), "double-free", "\"pinned\"");
}

TEST(a_stale_pointer_does_not_meet_a_new_block) {
    char *old, *fresh;
    ASSERT_OK(cuw_new(&old, 64));
    ASSERT_OK(cuw_free(old));
    ASSERT_OK(cuw_new(&fresh, 64));
    ASSERT_FAILS(cuw_memset(old + 8, 0, 8), "use-after-free", "\"old\" at offset 8");
    ASSERT_FAILS(cuw_free(old), "double-free", "\"old\"");
    ASSERT_OK(cuw_free(fresh));
}

TEST(a_block_too_large_for_the_quarantine_stays_known) {
    char *large;
    ASSERT_OK(cuw_new(&large, 512 * CUW_MIB));
    ASSERT_OK(cuw_free(large));
    ASSERT_FAILS(cuw_memset(large, 0, 8), "use-after-free", "\"large\"");
}

TEST(a_block_from_plain_cuda_is_checked_and_passed_on) {
    void *foreign;
    char host[101] = "";
    ck_assert_int_eq(cuw_device->acquire(&plain_device, 100, &foreign), 0);
    ck_assert_int_eq(test_query(foreign).state, CUW_STATE_FOREIGN);
    ASSERT_OK(cuw_memcpy(foreign, host, 100, CUW_HOST_TO_DEVICE));
    ASSERT_FAILS(cuw_memcpy(foreign, host, 101, CUW_HOST_TO_DEVICE), "out-of-bounds", "100-byte");
    ASSERT_FAILS(cuw_memcpy_2d(foreign, 34, host, 33, 33, 3, CUW_INFER), "out-of-bounds", "1 byte");
    ASSERT_FAILS(cuw_free((char *)foreign + 1), "invalid-free", "offset 1");
    ASSERT_FAILS(cuw_free_host(foreign), "mismatched-free", "device memory");
    ASSERT_OK(cuw_free(foreign));
    ck_assert_int_eq(test_query(foreign).state, CUW_STATE_UNKNOWN);
}

TEST(a_block_freed_by_plain_cuda_is_no_leak) {
    void *ours, *theirs;
    cuw_checkpoint before = cuw_checkpoint_now();
    ASSERT_OK(cuw_malloc(&ours, 10));
    ck_assert_int_eq(cuw_device->release(&plain_device, ours), 0);
    ck_assert_int_eq(cuw_device->acquire(&plain_device, 500, &theirs), 0);
    ASSERT_OK(cuw_memset(theirs, 0, 500));
    ASSERT_OK(cuw_free(theirs));
    ASSERT_OK(cuw_malloc(&ours, 10));
    ck_assert_int_eq(cuw_device->release(&plain_device, ours), 0);
    ASSERT_OK(cuw_check_leaks(before, cuw_checkpoint_now()));
    ASSERT_FAILS(cuw_free(ours), "double-free", "\"ours\"");
}

TEST(leaks_between_checkpoints_are_grouped_largest_first) {
    char *earlier, *small[3], *large, *kept, *later;
    ASSERT_OK(cuw_new(&earlier, 1));
    cuw_checkpoint from = cuw_checkpoint_now();
    for (volatile int i = 0; i < 3; i++)
        ASSERT_OK(cuw_new(&small[i], 10));
    ASSERT_OK(cuw_new_host(&large, 100));
    ASSERT_OK(cuw_new(&kept, 1000));
    ASSERT_OK(cuw_keep(kept + 5));
    cuw_checkpoint to = cuw_checkpoint_now();
    ASSERT_OK(cuw_new(&later, 1));
    ASSERT_FAILS(cuw_check_leaks(from, to), "leak", "100 bytes in 1 pinned block \"large\"");
    const cuw_finding *second = findings_take();
    ck_assert(second->bytes == 30 && second->blocks == 3);
    ASSERT_FAILS(cuw_check_leaks(to, from), "bad-argument", "later");
    void *all[] = {earlier, small[0], small[1], small[2], large, kept, later};
    for (size_t i = 0; i < CUW_COUNT(all); i++)
        ASSERT_OK(cuw_free_at(all[i], CUW_RELEASE_ANY, NULL, NULL));
    ASSERT_OK(cuw_check_leaks(from, to));
}

TEST(an_owner_refuses_what_is_not_its_own) {
    cuw_owner *mesh, *solver;
    void *nodes, *edges, *loose;
    ASSERT_OK(cuw_owner_create(&mesh, "mesh"));
    ASSERT_OK(cuw_owner_create(&solver, "solver"));
    ASSERT_OK(cuw_owner_malloc(mesh, &nodes, 10));
    ASSERT_OK(cuw_owner_malloc(mesh, &edges, 10));
    ASSERT_OK(cuw_malloc(&loose, 10));
    ASSERT_OK(cuw_realloc(&edges, 20, 0));
    ASSERT_FAILS(cuw_owner_free(solver, nodes), "wrong-owner", "belongs to owner \"mesh\"");
    ASSERT_FAILS(cuw_owner_free(mesh, loose), "wrong-owner", "belongs to no owner");
    ASSERT_OK(cuw_owner_free(mesh, nodes));
    ASSERT_OK(cuw_owner_destroy(solver, CUW_REPORT_LEFTOVERS));
    ASSERT_OK(cuw_owner_destroy(mesh, CUW_FREE_LEFTOVERS));
    ck_assert_int_eq(test_query(edges).state, CUW_STATE_FREED);
    ASSERT_FAILS(cuw_owner_malloc(mesh, &nodes, 10), "bad-argument", "destroyed");
    ASSERT_OK(cuw_free(loose));
}

TEST(an_owner_can_report_its_leftovers) {
    cuw_owner *mesh;
    void *nodes;
    cuw_checkpoint before = cuw_checkpoint_now();
    ASSERT_OK(cuw_owner_create(&mesh, "mesh"));
    ASSERT_OK(cuw_owner_malloc(mesh, &nodes, 10));
    ASSERT_FAILS(cuw_owner_destroy(mesh, CUW_REPORT_LEFTOVERS), "leak", "end of owner \"mesh\"");
    ASSERT_OK(cuw_check_leaks(before, cuw_checkpoint_now()));
    ASSERT_OK(cuw_free(nodes));
}
