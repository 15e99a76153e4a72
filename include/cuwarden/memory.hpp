/* Classes that own device and pinned memory. Include <cuwarden/cuwarden.hpp> rather than this
 * file. */
#ifndef CUWARDEN_MEMORY_HPP
#define CUWARDEN_MEMORY_HPP

#include "ranges.hpp"
#include <utility>

namespace cuw {
namespace detail {

/* An element count. It accepts only integers, so that a fill value cannot be mistaken for it. */
struct count {
    template <class N, std::enable_if_t<std::is_integral_v<N> && sizeof(N) != 1, int> = 0>
    count(N number) noexcept : value(static_cast<size_t>(number)) {}
    size_t value;
};

/* A block's label. It rejects all numbers, including a 0 that would convert to a null pointer. */
struct label {
    label() = default;
    label(const char *name) noexcept : text(name) {}
    template <class N, std::enable_if_t<std::is_arithmetic_v<N>, int> = 0> label(N) = delete;
    const char *text = nullptr;
};

inline void *allocate(cuw_space space, size_t bytes, size_t alignment, label name,
                      const cuw_site &at) {
    cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
    options.space = space;
    options.alignment = alignment > 256 ? alignment : 0;
    options.label = name.text;
    void *block = nullptr;
    check(cuw_alloc_at(&block, bytes, &options, &at), at);
    return block;
}

template <class T> T *allocate(cuw_space space, size_t size, label name, const cuw_site &at) {
    return static_cast<T *>(allocate(space, cuw_bytes(size, sizeof(T)), alignof(T), name, at));
}

/* Frees a block. A destructor cannot know its caller's line, so the deleter keeps the line where
 * the block was allocated. A failure is reported by the library and is not thrown. */
template <cuw_release How> struct deleter {
    void operator()(void *block) const noexcept { cuw_free_at(block, How, nullptr, &at); }
    cuw_site at = {sizeof(cuw_site), nullptr, 0, CUW_PER_THREAD_, nullptr, {SIZE_MAX, SIZE_MAX}};
};

template <class T, cuw_release How>
std::unique_ptr<T[], deleter<How>> make(cuw_space space, count size, label name,
                                        const cuw_site &at) {
    static_assert(std::is_trivially_copyable_v<T>, "no constructor or destructor would run");
    return {allocate<T>(space, size.value, name, at), deleter<How>{at}};
}

/* The base class of the allocators. Any allocator can free the blocks of another for the same
 * memory space. */
template <cuw_release How> struct origin {
    friend bool operator==(const origin &, const origin &) noexcept { return true; }
    friend bool operator!=(const origin &, const origin &) noexcept { return false; }
    label name;
    deleter<How> release;
};

} // namespace detail

template <class T> using unique_device = std::unique_ptr<T[], detail::deleter<CUW_RELEASE_DEVICE>>;
template <class T> using unique_pinned = std::unique_ptr<T[], detail::deleter<CUW_RELEASE_HOST>>;

template <class T>
unique_device<T> make_device(detail::count size, detail::label name = {},
                             const cuw_site &at = here()) {
    return detail::make<T, CUW_RELEASE_DEVICE>(CUW_SPACE_DEVICE, size, name, at);
}

template <class T>
unique_pinned<T> make_pinned(detail::count size, detail::label name = {},
                             const cuw_site &at = here()) {
    return detail::make<T, CUW_RELEASE_HOST>(CUW_SPACE_PINNED, size, name, at);
}

/* A device array that knows its size. It is empty once moved from, reset or released. */
template <class T> class device_buffer {
  public:
    device_buffer() = default;
    explicit device_buffer(detail::count size, detail::label name = {}, const cuw_site &at = here())
        : block_(make_device<T>(size, name, at)), size_(size.value) {}

    T *data() noexcept { return block_.get(); }
    const T *data() const noexcept { return block_.get(); }
    size_t size() const noexcept { return block_ ? size_ : 0; }
    void reset(const cuw_site &at = here()) {
        check(cuw_free_at(block_.release(), CUW_RELEASE_DEVICE, nullptr, &at), at);
    }
    /* Gives up ownership of the block, which the caller must free. */
    [[nodiscard]] T *release() noexcept { return block_.release(); }

  private:
    unique_device<T> block_;
    size_t size_ = 0;
};

/* Owns a cuw_mirror. It is empty once moved from or reset. */
template <class T> class mirror {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 256);

  public:
    mirror() = default;
    explicit mirror(detail::count size, detail::label name = {}, cuw_stream stream = nullptr,
                    const cuw_site &at = here())
        : made_(at) {
        cuw_site named = at;
        named.expression = name.text;
        check(cuw_mirror_create_at(&both_, size.value, sizeof(T), 0, stream, &named), at);
        if constexpr (detail::is_number<T>)
            both_.type = detail::type_of<T>();
    }
    mirror(mirror &&other) noexcept : both_(std::exchange(other.both_, {})), made_(other.made_) {}
    mirror &operator=(mirror &&other) noexcept {
        mirror taken(std::move(other));
        std::swap(both_, taken.both_);
        std::swap(made_, taken.made_);
        return *this;
    }
    ~mirror() { cuw_mirror_destroy_at(&both_, &made_); }

    span<T> host() noexcept { return {static_cast<T *>(both_.host), size()}; }
    span<const T> host() const noexcept { return {static_cast<const T *>(both_.host), size()}; }
    span<T> device() noexcept { return {static_cast<T *>(both_.device), size()}; }
    span<const T> device() const noexcept { return {static_cast<const T *>(both_.device), size()}; }
    size_t size() const noexcept { return both_.count; }
    cuw_stream stream() const noexcept { return both_.stream; }

    /* These wait for the stream unless given CUW_ASYNC. */
    void upload(size_t first = 0, size_t count = CUW_TO_END, unsigned flags = 0,
                const cuw_site &at = here()) {
        check(cuw_mirror_apply_(&both_, CUW_HOST_TO_DEVICE, -1, first, count, flags, &at), at);
    }
    void download(size_t first = 0, size_t count = CUW_TO_END, unsigned flags = 0,
                  const cuw_site &at = here()) {
        check(cuw_mirror_apply_(&both_, CUW_DEVICE_TO_HOST, -1, first, count, flags, &at), at);
    }
    void expect_equal(const cuw_site &at = here()) const {
        check(cuw_mirror_expect_equal_at(&both_, &at), at);
    }
    void reset(const cuw_site &at = here()) { check(cuw_mirror_destroy_at(&both_, &at), at); }

  private:
    cuw_mirror both_ = {};
    cuw_site made_ = here(nullptr, 0);
};

/* An allocator of pinned memory for standard containers. The label is not copied, and must outlive
 * the container. */
template <class T> class pinned_allocator : public detail::origin<CUW_RELEASE_HOST> {
  public:
    using value_type = T;
    using is_always_equal = std::true_type;

    pinned_allocator() = default;
    explicit pinned_allocator(const char *label, const cuw_site &at = here()) noexcept {
        name = label;
        release.at = at;
    }
    template <class U>
    pinned_allocator(const pinned_allocator<U> &other) noexcept : origin(other) {}

    T *allocate(size_t size) {
        return detail::allocate<T>(CUW_SPACE_PINNED, size, name, release.at);
    }
    void deallocate(T *block, size_t) noexcept { release(block); }
};

} // namespace cuw

#endif
