/* A mirrored buffer: a device block, a pinned host copy, and the stream that moves data between
 * them. It is built on the rest of the API, so it is the same with and without CUW_DISABLE. Include
 * <cuwarden/cuwarden.h> rather than this file. */
#ifndef CUWARDEN_MIRROR_H
#define CUWARDEN_MIRROR_H

/* Read the fields; do not set them. The library never sees this struct. */
typedef struct cuw_mirror {
    void *device;
    void *host; /* Null if the mirror was created with CUW_NO_TWIN. */
    size_t count;
    size_t element_size;
    cuw_stream stream; /* The caller owns the stream, which must outlive the mirror. */
    cuw_type type;     /* The element type for comparisons; CUW_UINT8 compares bytes. */
} cuw_mirror;

/* A flag for cuw_mirror_create, which also takes CUW_KEEP: allocate no host copy. */
#define CUW_NO_TWIN 0x1000000U
#define CUW_TO_END (SIZE_MAX / 2) /* A count that means "from `first` to the last element". */

#ifdef __cplusplus
#define CUW_CHARS_(pointer) static_cast<char *>(pointer)
#else
#define CUW_CHARS_(pointer) ((char *)(pointer))
#endif

static inline cuw_status cuw_mirror_destroy_at(cuw_mirror *mirror, const cuw_site *site) {
    if (!mirror)
        return CUW_OK;
    const cuw_mirror empty = {NULL, NULL, 0, 0, NULL, CUW_UINT8};
    const cuw_status host = cuw_free_at(mirror->host, CUW_RELEASE_HOST, NULL, site);
    const cuw_status device = cuw_free_at(mirror->device, CUW_RELEASE_DEVICE, NULL, site);
    *mirror = empty;
    return device != CUW_OK ? device : host;
}

/* Allocates the device block and the host copy, and fills both with zeroes before it returns. */
static inline cuw_status cuw_mirror_create_at(cuw_mirror *mirror, size_t count, size_t element_size,
                                              unsigned flags, cuw_stream stream,
                                              const cuw_site *site) {
    const cuw_mirror fresh = {NULL, NULL, count, element_size, stream, CUW_UINT8};
    const size_t bytes = cuw_bytes(count, element_size);
    cuw_alloc_options options =
        cuw_options_(CUW_SPACE_DEVICE, (flags & ~CUW_NO_TWIN) | CUW_ZERO, 0, stream, NULL, 0);
    if (!mirror)
        return cuw_alloc_at(NULL, bytes, &options, site);
    *mirror = fresh;
    cuw_status status = cuw_alloc_at(&mirror->device, bytes, &options, site);
    options.space = CUW_SPACE_PINNED;
    if (status == CUW_OK && !(flags & CUW_NO_TWIN))
        status = cuw_alloc_at(&mirror->host, bytes, &options, site);
    if (status == CUW_OK && mirror->host)
        status = cuw_pair_at(mirror->host, mirror->device, bytes, site);
    if (status != CUW_OK)
        cuw_mirror_destroy_at(mirror, site);
    return status;
}

static inline cuw_status cuw_mirror_create_typed_at(cuw_mirror *mirror, size_t count, cuw_type type,
                                                    unsigned flags, cuw_stream stream,
                                                    const cuw_site *site) {
    const cuw_status status =
        cuw_mirror_create_at(mirror, count, cuw_type_bytes_(type), flags, stream, site);
    if (status == CUW_OK)
        mirror->type = type;
    return status;
}

/* If `value` is negative, copies the elements in `direction`. Otherwise fills the elements on the
 * destination side of `direction` with that byte. */
static inline cuw_status cuw_mirror_apply_(const cuw_mirror *mirror, cuw_direction direction,
                                           int value, size_t first, size_t count, unsigned flags,
                                           const cuw_site *site) {
    if (!mirror || !mirror->element_size)
        return cuw_check_range_at(NULL, 0, sizeof *mirror, CUW_SIDE_HOST, site);
    if (count == CUW_TO_END)
        count = first <= mirror->count ? mirror->count - first : 1;
    const size_t offset = cuw_bytes(first, mirror->element_size);
    const size_t bytes = cuw_bytes(count, mirror->element_size);
    const int up = direction == CUW_HOST_TO_DEVICE;
    cuw_status status = cuw_check_range_at(mirror->device, offset, bytes, CUW_SIDE_DEVICE, site);
    if (status != CUW_OK || !bytes)
        return status;
    char *device = CUW_CHARS_(mirror->device) + offset;
    char *host = mirror->host ? CUW_CHARS_(mirror->host) + offset : NULL;
    char *to = up ? device : host;
    status = value >= 0 ? cuw_memset_at(to, value, bytes, flags | CUW_ASYNC, mirror->stream, site)
                        : cuw_memcpy_at(to, up ? host : device, bytes, CUW_INT_(direction),
                                        flags | CUW_ASYNC, mirror->stream, site);
    if (status != CUW_OK || (flags & CUW_ASYNC))
        return status;
    return cuw_stream_synchronize_at(mirror->stream, site);
}

static inline cuw_status cuw_mirror_expect_equal_at(const cuw_mirror *mirror,
                                                    const cuw_site *site) {
    if (!mirror || !mirror->element_size)
        return cuw_check_range_at(NULL, 0, sizeof *mirror, CUW_SIDE_HOST, site);
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(mirror->type);
    options.flags = CUW_EXPECT | CUW_HOST_AND_DEVICE | CUW_NAN_MATCHES | CUW_SIGNED_ZERO;
    const cuw_status status = cuw_stream_synchronize_at(mirror->stream, site);
    if (status != CUW_OK)
        return status;
    return cuw_compare_values_at(
        mirror->host, mirror->device,
        mirror->count * mirror->element_size / cuw_type_bytes_(mirror->type), &options, NULL, site);
}

#define cuw_mirror_create(mirror, count, element_size, flags, stream) \
    cuw_mirror_create_at(mirror, count, element_size, flags, stream, CUW_SITE_NAMED_(#mirror))
#define cuw_mirror_create_typed(mirror, count, type, flags, stream) \
    cuw_mirror_create_typed_at(mirror, count, type, flags, stream, CUW_SITE_NAMED_(#mirror))
#define cuw_mirror_destroy(mirror) cuw_mirror_destroy_at(mirror, CUW_HERE)

/* `first` and `count` are in elements. These wait for the stream unless given CUW_ASYNC. */
#define cuw_mirror_upload(mirror, first, count, flags) \
    cuw_mirror_apply_(mirror, CUW_HOST_TO_DEVICE, -1, first, count, flags, CUW_HERE)
#define cuw_mirror_download(mirror, first, count, flags) \
    cuw_mirror_apply_(mirror, CUW_DEVICE_TO_HOST, -1, first, count, flags, CUW_HERE)
#define cuw_mirror_fill_device(mirror, byte, first, count, flags) \
    cuw_mirror_apply_(mirror, CUW_HOST_TO_DEVICE, 0xff & (byte), first, count, flags, CUW_HERE)
#define cuw_mirror_fill_host(mirror, byte, first, count, flags) \
    cuw_mirror_apply_(mirror, CUW_DEVICE_TO_HOST, 0xff & (byte), first, count, flags, CUW_HERE)

/* Waits for the stream, then expects both sides to hold the same values. A NaN matches any NaN. */
#define cuw_mirror_expect_equal(mirror) cuw_mirror_expect_equal_at(mirror, CUW_HERE)

#endif
