/* The C++ API's scenarios. */
#include "../scenario.h"
#include <cuwarden/cuwarden.hpp>
#include <limits>
#include <list>
#include <vector>

using buffer = cuw::device_buffer<int>;
template <class T> using pinned_vector = std::vector<T, cuw::pinned_allocator<T>>;

static_assert(std::is_constructible_v<buffer, int, const char *>);
static_assert(!std::is_constructible_v<buffer, int, int> &&
              !std::is_constructible_v<buffer, float>);
static_assert(!std::is_constructible_v<cuw::mirror<int>, int, int>);
static_assert(!std::is_convertible_v<int, buffer> && !std::is_copy_constructible_v<buffer>);
static_assert(!std::is_copy_constructible_v<cuw::mirror<int>>);
static_assert(std::is_nothrow_move_assignable_v<buffer>);
static_assert(std::is_nothrow_copy_constructible_v<cuw::error>);

#ifdef CUW_DISABLE
constexpr bool checked = false;
#else
constexpr bool checked = true;
#endif

static bool live_blocks_are(uint64_t blocks) {
    cuw_stats stats = CUW_STATS_INIT;
    cuw::check(cuw_get_stats(CUW_ALL_SPACES, &stats));
    return !checked || stats.live_blocks == blocks;
}

template <class Body> static cuw::error thrown_by(Body body) {
    try {
        body();
    } catch (const cuw::error &error) {
        return error;
    }
    fputs("nothing was thrown\n", stderr);
    exit(3);
}

static bool names_line(const cuw::error &error, int line) {
    return std::string(error.what()).find(__FILE__ ":" + std::to_string(line) + ": ") == 0;
}

SCENARIO(move_assignment_frees_the_old_block) {
    buffer a(10), b(20);
    cuw::mirror<int> c(10), d(20);
    auto e = cuw::make_device<int>(10);
    auto f = cuw::make_pinned<int>(10);
    REQUIRE(live_blocks_are(8));
    a = std::move(b);
    c = std::move(d);
    e = cuw::make_device<int>(20);
    f = cuw::make_pinned<int>(20);
    /* NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move) */
    REQUIRE(live_blocks_are(5) && b.size() == 0 && d.size() == 0);
    auto &same = c;
    c = std::move(same);
    /* NOLINTNEXTLINE(clang-analyzer-cplusplus.Move) */
    REQUIRE(live_blocks_are(5) && a.size() == 20 && c.size() == 20);
}

SCENARIO(explicit_release_frees_once) {
    buffer a(10), b(10);
    cuw::mirror<int> c(10);
    a.reset();
    a.reset();
    c.reset();
    int *raw = b.release();
    REQUIRE(live_blocks_are(1) && !a.size() && !b.size() && !b.data() && !c.size());
    cuw::check(cuw_free(raw));
}

SCENARIO(mirrors_and_golden_files_have_types) {
    cuw::mirror<double> field(4);
    std::vector<double> twin(4);
    field.host().data()[2] = 0.25;
    cuw::expect_golden("field", field.host());
    cuw::declare_pair(twin, field.device());
    try {
        field.expect_equal();
    } catch (const cuw::error &) {
        puts("caught");
    }
}

SCENARIO(copies_and_fills) {
    buffer device(1001);
    cuw::fill(device, 7);
    cuw::fill(cuw::slice(device, 998, 3), -1);
    pinned_vector<int> stage(1001);
    cuw::copy_async(stage, device, nullptr);
    cuw::check(cuw_device_synchronize());
    REQUIRE(std::count(stage.begin(), stage.end(), 7) == 998 && stage[998] == -1);
    cuw::mirror<int> both(1001);
    cuw::copy(both.host(), stage);
    both.upload();
    both.expect_equal();
    cuw::fill(both.device(), 2);
    both.download(1, 1);
    int start[3] = {};
    cuw::copy(start, cuw::slice(both.host(), 0, 3));
    REQUIRE(start[0] == 7 && start[1] == 2 && start[2] == 7);
}

SCENARIO(counts_beyond_the_size_throw) {
    buffer device(10);
    std::vector<int> host(11);
    REQUIRE(names_line(thrown_by([&] { cuw::copy(device, host); }), __LINE__));
    REQUIRE(thrown_by([&] { cuw::compare(device, host); }).status() == CUW_ERROR_BAD_SIZE);
    REQUIRE(thrown_by([&] { cuw::slice(device, 8, 3); }).status() == CUW_ERROR_OUT_OF_BOUNDS);
    REQUIRE(thrown_by([&] { cuw::slice(device, 2, SIZE_MAX); }).finding() == nullptr);
    REQUIRE(cuw::slice(device, 10, 0).size() == 0);
}

SCENARIO(comparisons) {
    std::vector<std::complex<double>> host(100, {1, 2});
    cuw::device_buffer<std::complex<double>> device(host.size());
    cuw::copy(device, host);
    host[40] += std::complex<double>(0, 1e-6);
    const cuw_compare_result result = cuw::compare(host, device);
    REQUIRE(result.mismatches == 1 && result.first.index == 40 && result.first.b.real[1] == 2);
    cuw::expect_equal(host, device, {1e-5});
    REQUIRE(!cuw::find_nonfinite(device));
    cuw::fill(cuw::slice(device, 63, 2), {0, std::numeric_limits<double>::infinity()});
    REQUIRE(cuw::find_nonfinite(device) == 63U);
    const short a[] = {1, -2}, b[] = {1, 2};
    REQUIRE(cuw::compare(a, b).first.a.integer == -2);
}

SCENARIO(containers_are_pinned) {
    std::list<int, cuw::pinned_allocator<int>> nodes({1, 2}, cuw::pinned_allocator<int>("nodes"));
    cuw_pointer_info info = CUW_POINTER_INFO_INIT;
    cuw::check(cuw_query(&nodes.back(), &info));
    REQUIRE(live_blocks_are(2) && info.space == CUW_SPACE_PINNED);
    REQUIRE(!checked || !strcmp(info.label, "nodes"));
}

SCENARIO(exceptions_keep_their_finding) {
    cuw::mirror<int> both(10, "field");
    const int line = __LINE__ + 1;
    const cuw::error first = thrown_by([&] { both.upload(5, 6); });
    both.host().data()[3] = 1;
    const cuw::error second = thrown_by([&] { cuw::expect_equal(both.host(), both.device()); });
    REQUIRE(thrown_by([] { const buffer negative(-1); }).status() == CUW_ERROR_BAD_SIZE);
    REQUIRE(first.status() == CUW_ERROR_OUT_OF_BOUNDS && second.status() == CUW_ERROR_MISMATCH);
    REQUIRE(names_line(first, line) && first.finding()->line == line);
    REQUIRE(!strcmp(first.finding()->kind, "out-of-bounds"));
    REQUIRE(!strcmp(first.finding()->label, "field") && strstr(second.what(), "index 3"));
    puts("all caught");
}

SCENARIO(a_destructor_reports_and_does_not_throw) {
    {
        buffer device(10);
        cuw_free(device.data());
    }
    puts("survived");
}

/* These print the line that the report must name. */
SCENARIO(leaked_buffer) {
    printf("line %d\n", buffer(10, "lost").release() ? __LINE__ : 0);
}

SCENARIO(leaked_vector) {
    using pinned = cuw::pinned_allocator<int>;
    static const void *volatile lost;
    lost = new pinned_vector<int>(9, pinned("lost")), printf("line %d\n", __LINE__);
    REQUIRE(lost);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
