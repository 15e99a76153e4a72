/* Checks an array on the device against the CPU's result, from C++. */
#include <cstdio>
#include <cuwarden/cuwarden.hpp>
#include <vector>

int main() try {
    std::vector<double> reference(1000, 1.0);
    cuw::device_buffer<double> pressure(reference.size(), "pressure");
    cuw::fill(pressure, 1.0 + 1e-14); /* in place of a kernel */

    cuw::comparison close;
    close.relative = 1e-12;
    cuw::expect_equal(reference, pressure, close);

    cuw::fill(cuw::slice(pressure, 500, 2), 1.5);
    const cuw_compare_result result = cuw::compare(reference, pressure, close);
    std::printf("%zu differ, first at %zu\n", size_t{result.mismatches},
                size_t{result.first.index});
    return 0;
} catch (const cuw::error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
