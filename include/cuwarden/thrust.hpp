/* An allocator of device memory for Thrust's containers. Compile with nvcc. */
#ifndef CUWARDEN_THRUST_HPP
#define CUWARDEN_THRUST_HPP

#include "cuwarden.hpp"
#include <thrust/device_ptr.h>
#include <thrust/device_reference.h>

namespace cuw {

/* The label is not copied, and must outlive the container. */
template <class T> class device_allocator : public detail::origin<CUW_RELEASE_DEVICE> {
  public:
    using value_type = T;
    using pointer = thrust::device_ptr<T>;
    using const_pointer = thrust::device_ptr<const T>;
    using reference = thrust::device_reference<T>;
    using const_reference = thrust::device_reference<const T>;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    using is_always_equal = std::true_type;
    template <class U> struct rebind { using other = device_allocator<U>; };

    device_allocator() = default;
    explicit device_allocator(const char *label, const cuw_site &at = here()) noexcept {
        name = label;
        release.at = at;
    }
    template <class U>
    device_allocator(const device_allocator<U> &other) noexcept : origin(other) {}

    pointer allocate(size_t size) {
        return pointer(detail::allocate<T>(CUW_SPACE_DEVICE, size, name, release.at));
    }
    void deallocate(pointer block, size_t) noexcept { release(block.get()); }
};

} // namespace cuw

#endif
