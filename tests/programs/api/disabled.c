/* Computes the same with and without -DCUW_DISABLE, as C and as C++. */
#include "../scenario.h"
#include <cuwarden/cuwarden.h>

static void blocks(void) {
    int host[4] = {1, 2, 3, 4}, back[8], *device, *pinned;
    size_t first;
    REQUIRE(!cuw_malloc_aligned(&device, sizeof host, 65536) && (uintptr_t)device % 65536 == 0);
    REQUIRE(!cuw_copy(device, host, 4, CUW_HOST_TO_DEVICE));
    REQUIRE(!cuw_realloc(&device, sizeof back, CUW_ZERO) && (uintptr_t)device % 65536 == 0);
    REQUIRE(!cuw_copy(back, device, 8, CUW_DEVICE_TO_HOST) && back[3] == 4 && back[7] == 0);
    REQUIRE(!cuw_compare(device, host, sizeof host, &first) && first == sizeof host);
    host[2] = 0;
    REQUIRE(!cuw_compare_host_device(host, device, sizeof host, &first) && first == 8);
    REQUIRE(!cuw_new_host(&pinned, 2, CUW_ZERO));
    pinned[1] = 6;
    REQUIRE(!cuw_realloc(&pinned, 4096, 0) && pinned[0] == 0 && pinned[1] == 6);
    REQUIRE(!cuw_free(device) && !cuw_free_host(pinned));
}

static void values(void) {
    float host[3] = {1, 2.5F, 3}, *device;
    size_t index;
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_FLOAT);
    cuw_compare_result result = CUW_COMPARE_RESULT_INIT;
    options.absolute = 0.25;
    REQUIRE(!cuw_new(&device, 3) && !cuw_copy(device, host, 3, CUW_HOST_TO_DEVICE));
    host[0] = 1.25F;
    host[1] = 2;
    REQUIRE(!cuw_compare_values(host, device, 3, &options, &result) && result.mismatches == 1);
    REQUIRE(result.worst.index == 1 && result.worst.b.real[0] == 2.5);
    REQUIRE(!cuw_memset(device + 2, 0xff, 4));
    REQUIRE(!cuw_find_nonfinite(device, 3, &options, &index) && index == 2 && !cuw_free(device));
}

static void owners_and_mirrors(void) {
    cuw_owner *owner;
    cuw_mirror field;
    cuw_pointer_info info = CUW_POINTER_INFO_INIT;
    void *owned;
    REQUIRE(!cuw_owner_create(&owner, "owner") && !cuw_owner_malloc(owner, &owned, 8));
    REQUIRE(!cuw_query(owned, &info) && info.space == CUW_SPACE_DEVICE && info.bytes == 8);
    REQUIRE(!cuw_owner_destroy(owner, CUW_FREE_LEFTOVERS));
    REQUIRE(!cuw_query(owned, &info) && info.state != CUW_STATE_LIVE &&
            info.state != CUW_STATE_FOREIGN);
    REQUIRE(!cuw_mirror_create(&field, 4, 1, 0, NULL));
    REQUIRE(!cuw_mirror_fill_device(&field, 9, 1, CUW_TO_END, 0));
    REQUIRE(!cuw_mirror_download(&field, 0, 4, 0) && !memcmp(field.host, "\0\t\t\t", 4));
    REQUIRE(!cuw_mirror_expect_equal(&field) && !cuw_mirror_destroy(&field));
}

int main(void) {
    blocks();
    values();
    owners_and_mirrors();
    REQUIRE(cuw_get_last_status() == CUW_OK && cuw_cuda_code(CUW_OK) == 0);
    return 0;
}
