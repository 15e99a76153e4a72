/* The C++ API's scenarios with Thrust. */
#include "../scenario.h"
#include <cuwarden/thrust.hpp>
#include <thrust/device_vector.h>

using allocator = cuw::device_allocator<int>;

static bool is_labelled(const void *block, const char *label) {
    cuw_pointer_info info = CUW_POINTER_INFO_INIT;
    cuw::check(cuw_query(block, &info));
    return info.state == CUW_STATE_LIVE && info.space == CUW_SPACE_DEVICE &&
           !strcmp(info.label, label);
}

SCENARIO(without_kernels) {
    allocator rebound = cuw::device_allocator<char>("keys");
    const auto block = rebound.allocate(10);
    REQUIRE(is_labelled(block.get(), "keys") && rebound == allocator());
    allocator().deallocate(block, 10);
}

SCENARIO(with_kernels) {
    thrust::device_vector<int, allocator> keys(100, 3, allocator("keys")), plain;
    keys.resize(1000, 4);
    plain = keys;
    REQUIRE(is_labelled(keys.data().get(), "keys") && plain[99] == 3 && plain[100] == 4);
    cuw::expect_equal(cuw::span(keys.data().get(), 1000), cuw::span(plain.data().get(), 1000));
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
