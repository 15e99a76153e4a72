/* The compile-time half of the API's macros: call sites, object sizes and type checks. Names that
 * end in an underscore are not part of the API. */
#ifndef CUWARDEN_SITE_H
#define CUWARDEN_SITE_H

#include "../types.h"

/* Returns count * element_size. On overflow it returns SIZE_MAX, which every call refuses. */
static inline size_t cuw_bytes(size_t count, size_t element_size) {
    return element_size && count > SIZE_MAX / element_size ? SIZE_MAX : count * element_size;
}

/* Declares a function that is always inlined, in both host and device code. */
#ifdef __CUDACC__
#define CUW_RULE_ static __host__ __device__ __forceinline__
#else
#define CUW_RULE_ static inline __attribute__((always_inline))
#endif

CUW_RULE_ size_t cuw_type_bytes_(cuw_type type) {
    return type < CUW_FLOAT             ? 1U << type / 2
           : type == CUW_FLOAT          ? 4U
           : type == CUW_COMPLEX_DOUBLE ? 16U
                                        : 8U;
}

static inline cuw_alloc_options cuw_options_(cuw_space space, unsigned flags, size_t alignment,
                                             cuw_stream stream, cuw_owner *owner,
                                             unsigned cuda_flags) {
    cuw_alloc_options options = {
        sizeof(cuw_alloc_options), space, flags, alignment, stream, NULL, owner, cuda_flags, 0};
    return options;
}

/* Returns the closest cudaError_t to a status. `behind` is the error that CUDA returned, or 0. */
static inline int cuw_nearest_code_(cuw_status status, int behind) {
    if (status == CUW_ERROR_KERNEL_FAULT || status == CUW_ERROR_CUDA)
        return behind ? behind : status == CUW_ERROR_CUDA ? 999 : 700;
    return status == CUW_OK ? 0 : status == CUW_ERROR_OUT_OF_MEMORY ? 2 : 1;
}

#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
#define CUW_PER_THREAD_ 1
#else
#define CUW_PER_THREAD_ 0
#endif

#if defined(__has_builtin) && !defined(__CUDACC__)
#if __has_builtin(__builtin_dynamic_object_size)
#define CUW_ROOM_(pointer) __builtin_dynamic_object_size(pointer, 0)
#endif
#endif
#ifndef CUW_ROOM_
#define CUW_ROOM_(pointer) __builtin_object_size(pointer, 0)
#endif

#ifdef __cplusplus
extern "C++" {
template <class T> inline void **cuw_out_(T **pointer) {
    return static_cast<void **>(const_cast<void *>(static_cast<const void *>(pointer)));
}
inline void **cuw_out_(void **pointer) {
    return pointer;
}
template <class T> inline const T *cuw_address_(const T &temporary) {
    return &temporary;
}
template <class T> char cuw_same_element_type_(const volatile T *, const volatile T *);
}
#define CUW_OUT_(pointer) cuw_out_(pointer)
#define CUW_TEMPORARY_(type, ...) cuw_address_(type{__VA_ARGS__})
#define CUW_OPTIONS_(...) cuw_address_(cuw_options_(__VA_ARGS__))
#define CUW_INT_(value) static_cast<int>(value)
#define CUW_ELEMENT_(pointer) sizeof(*(pointer))
#define CUW_SAME_TYPE_(a, b) static_cast<void>(sizeof(cuw_same_element_type_(a, b)))
#else
/* CUW_OUT_ accepts the address of any pointer, but rejects the pointer itself at compile time.
 * __builtin_classify_type returns 5 for a pointer type. */
#define CUW_POINTEE_(pointer) \
    *__extension__ _Generic((pointer), void * : (void **)0, default : (pointer))
#define CUW_OUT_(pointer)                                                                        \
    ((void)sizeof(struct {                                                                       \
         int pass_the_address_of_a_pointer : __builtin_classify_type(CUW_POINTEE_(pointer)) == 5 \
             ? 1                                                                                 \
             : -1;                                                                               \
     }),                                                                                         \
     (void **)(pointer))
#define CUW_TEMPORARY_(type, ...) (&(const type){__VA_ARGS__})
#define CUW_OPTIONS_(...) ((const cuw_alloc_options[]){cuw_options_(__VA_ARGS__)})
#define CUW_INT_(value) ((int)(value))
#define CUW_ELEMENT_(pointer)                                                                      \
    ((void)sizeof(struct {                                                                         \
         int void_has_no_element_size : __builtin_types_compatible_p(__typeof__(*(pointer)), void) \
                                        ? -1                                                       \
                                        : 1;                                                       \
     }),                                                                                           \
     sizeof(*(pointer)))
#define CUW_SAME_TYPE_(a, b)                                                   \
    (void)sizeof(struct {                                                      \
        int element_types_must_match                                           \
            : __builtin_types_compatible_p(__typeof__(*(a)), __typeof__(*(b))) \
              ? 1                                                              \
              : -1;                                                            \
    })
#endif

#define CUW_SITE_WITH_(expression, first, second)                                               \
    CUW_TEMPORARY_(cuw_site, sizeof(cuw_site), __FILE__, __LINE__, CUW_PER_THREAD_, expression, \
                   {first, second})
#define CUW_SITE_NAMED_(expression) CUW_SITE_WITH_(expression, SIZE_MAX, SIZE_MAX)
#define CUW_SITE_ONE_(a) CUW_SITE_WITH_(NULL, CUW_ROOM_(a), SIZE_MAX)
#define CUW_SITE_TWO_(a, b) CUW_SITE_WITH_(NULL, CUW_ROOM_(a), CUW_ROOM_(b))

/* The current line, for the _at functions. */
#define CUW_HERE CUW_SITE_NAMED_(NULL)

/* These pick arguments out of __VA_ARGS__, to make a macro's last argument optional. */
#define CUW_FIRST_(first, ...) first
#define CUW_SECOND_(first, second, ...) second

#endif
