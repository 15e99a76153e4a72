/* Typed copies, fills and comparisons. A range is whatever std::data and std::size accept, in any
 * space. Include <cuwarden/cuwarden.hpp> rather than this file. */
#ifndef CUWARDEN_RANGES_HPP
#define CUWARDEN_RANGES_HPP

#include "error.hpp"
#include <algorithm>
#include <complex>
#include <iterator>
#include <optional>
#include <type_traits>

namespace cuw {

/* A view of elements that it does not own. They may be in device memory, so it has no
 * operator[]. */
template <class T> class span {
  public:
    span(T *data, size_t size) noexcept : data_(data), size_(size) {}
    T *data() const noexcept { return data_; }
    size_t size() const noexcept { return size_; }

  private:
    T *data_;
    size_t size_;
};

namespace detail {

template <class Range>
using pointee = std::remove_pointer_t<decltype(std::data(std::declval<Range &>()))>;
template <class Range> using element = std::remove_cv_t<pointee<Range>>;

template <class T> size_t bytes_of(size_t count) noexcept {
    static_assert(std::is_trivially_copyable_v<T>, "the element type must be trivially copyable");
    return cuw_bytes(count, sizeof(T));
}

template <class T>
constexpr bool is_number = std::is_same_v<T, float> || std::is_same_v<T, double> ||
                           std::is_same_v<T, std::complex<float>> ||
                           std::is_same_v<T, std::complex<double>> ||
                           (std::is_integral_v<T> && sizeof(T) <= 8);

template <class T> constexpr cuw_type type_of() {
    static_assert(is_number<T>, "only numbers can be compared");
    if constexpr (std::is_same_v<T, float>) {
        return CUW_FLOAT;
    } else if constexpr (std::is_same_v<T, double>) {
        return CUW_DOUBLE;
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
        return CUW_COMPLEX_FLOAT;
    } else if constexpr (std::is_same_v<T, std::complex<double>>) {
        return CUW_COMPLEX_DOUBLE;
    } else {
        constexpr bool sign = std::is_signed_v<T>;
        return sizeof(T) == 1   ? (sign ? CUW_INT8 : CUW_UINT8)
               : sizeof(T) == 2 ? (sign ? CUW_INT16 : CUW_UINT16)
               : sizeof(T) == 4 ? (sign ? CUW_INT32 : CUW_UINT32)
                                : (sign ? CUW_INT64 : CUW_UINT64);
    }
}

/* Returns the size of two ranges, which must have the same size and element type. */
template <class A, class B> size_t common_size(const A &a, const B &b, const cuw_site &at) {
    static_assert(std::is_same_v<element<const A>, element<const B>>, "element types must match");
    if (std::size(a) != std::size(b))
        throw error(CUW_ERROR_BAD_SIZE,
                    "the ranges have " + std::to_string(std::size(a)) + " and " +
                        std::to_string(std::size(b)) + " elements",
                    at);
    return std::size(a);
}

template <class T>
void transfer(T *to, const T *from, size_t count, unsigned flags, cuw_stream stream,
              const cuw_site &at) {
    check(cuw_memcpy_at(to, from, bytes_of<T>(count), CUW_INFER, flags, stream, &at), at);
}

} // namespace detail

template <class Range>
span<detail::pointee<Range>> slice(Range &&range, size_t first, size_t count,
                                   const cuw_site &at = here()) {
    const size_t size = std::size(range);
    if (first > size || count > size - first)
        throw error(CUW_ERROR_OUT_OF_BOUNDS,
                    std::to_string(count) + " elements from " + std::to_string(first) +
                        " do not fit in " + std::to_string(size),
                    at);
    return {std::data(range) + first, count};
}

template <class To, class From> void copy(To &&to, const From &from, const cuw_site &at = here()) {
    const size_t count = detail::common_size(to, from, at);
    detail::transfer(std::data(to), std::data(from), count, 0, nullptr, at);
}

template <class To, class From>
void copy_async(To &&to, const From &from, cuw_stream stream, const cuw_site &at = here()) {
    const size_t count = detail::common_size(to, from, at);
    detail::transfer(std::data(to), std::data(from), count, CUW_ASYNC, stream, at);
}

/* Doubles the filled part with each copy, and so needs neither a kernel nor a host array. */
template <class Range>
void fill(Range &&range, const detail::element<Range> &value, const cuw_site &at = here()) {
    auto *data = std::data(range);
    const size_t size = std::size(range);
    const detail::element<Range> seed = value; /* `value` may refer to an element of the range. */
    detail::transfer(data, &seed, size ? 1 : 0, 0, nullptr, at);
    for (size_t done = 1; done < size; done *= 2)
        detail::transfer(data + done, data, std::min(done, size - done), 0, nullptr, at);
    check(cuw_stream_synchronize_at(nullptr, &at), at);
}

/* The fields of cuw_compare_options that cannot be derived from a range. By default, values must be
 * equal. */
struct comparison {
    double absolute = 0;
    double relative = 0;
    uint64_t ulps = 0;
    unsigned flags = 0;
    cuw_stream stream = nullptr;
    size_t shape[2] = {0, 0};
};

namespace detail {

template <class T> cuw_compare_options options_for(const comparison &how) noexcept {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(type_of<T>());
    options.flags = how.flags;
    options.absolute = how.absolute;
    options.relative = how.relative;
    options.ulps = how.ulps;
    options.stream = how.stream;
    std::copy_n(how.shape, 2, options.shape);
    return options;
}

} // namespace detail

template <class A, class B>
cuw_compare_result compare(const A &a, const B &b, const comparison &how = {},
                           const cuw_site &at = here()) {
    const size_t count = detail::common_size(a, b, at);
    const cuw_compare_options options = detail::options_for<detail::element<const A>>(how);
    cuw_compare_result result = CUW_COMPARE_RESULT_INIT;
    check(cuw_compare_values_at(std::data(a), std::data(b), count, &options, &result, &at), at);
    return result;
}

template <class A, class B>
void expect_equal(const A &a, const B &b, comparison how = {}, const cuw_site &at = here()) {
    how.flags |= CUW_EXPECT;
    cuw::compare(a, b, how, at);
}

template <class Range>
void expect_golden(const char *name, const Range &range, const comparison &how = {},
                   const cuw_site &at = here()) {
    const cuw_compare_options options = detail::options_for<detail::element<const Range>>(how);
    check(cuw_expect_golden_at(name, std::data(range), std::size(range), &options, &at), at);
}

/* Declares the two ranges to be copies of the same data; see cuw_pair_at. */
template <class Host, class Device>
void declare_pair(const Host &host, const Device &device, const cuw_site &at = here()) {
    const size_t bytes =
        detail::bytes_of<detail::element<const Host>>(detail::common_size(host, device, at));
    check(cuw_pair_at(std::data(host), std::data(device), bytes, &at), at);
}

template <class Range>
std::optional<size_t> find_nonfinite(const Range &range, const comparison &how = {},
                                     const cuw_site &at = here()) {
    using type = detail::element<const Range>;
    static_assert(!std::is_integral_v<type>, "integers are always finite");
    const cuw_compare_options options = detail::options_for<type>(how);
    size_t index = 0;
    check(cuw_find_nonfinite_at(std::data(range), std::size(range), &options, &index, &at), at);
    return index < std::size(range) ? std::optional(index) : std::nullopt;
}

} // namespace cuw

#endif
