/* The four types of number that the libraries compute with. */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_NUMBERS_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_NUMBERS_H

#include "base/base.h"
#include <complex.h>
#include <library_types.h>

/* In the order of the BLAS letters S, D, C and Z. So `type % 2` is the real type of the same
 * precision. */
typedef enum {
    NUMBER_FLOAT,
    NUMBER_DOUBLE,
    NUMBER_COMPLEX,
    NUMBER_DOUBLE_COMPLEX,
    NUMBER_OTHER
} number_type;

static inline bool number_is_complex(number_type type) {
    return type == NUMBER_COMPLEX || type == NUMBER_DOUBLE_COMPLEX;
}

/* Returns the size of a real number, or of one part of a complex one; or 0 for NUMBER_OTHER. */
static inline uint8_t number_part_bytes(number_type type) {
    return type == NUMBER_OTHER ? 0 : type % 2 ? sizeof(double) : sizeof(float);
}

static inline size_t number_bytes(number_type type) {
    return (size_t)number_part_bytes(type) << number_is_complex(type);
}

static inline number_type number_type_of(int64_t data_type) {
    return data_type == CUDA_R_32F   ? NUMBER_FLOAT
           : data_type == CUDA_R_64F ? NUMBER_DOUBLE
           : data_type == CUDA_C_32F ? NUMBER_COMPLEX
           : data_type == CUDA_C_64F ? NUMBER_DOUBLE_COMPLEX
                                     : NUMBER_OTHER;
}

/* Returns the size of a cudaDataType. An unknown type counts as one byte. */
static inline size_t number_data_bytes(int64_t data_type) {
    if (data_type == CUDA_R_16F || data_type == CUDA_R_16BF || data_type == CUDA_C_8I)
        return 2;
    if (data_type == CUDA_C_16F || data_type == CUDA_C_16BF || data_type == CUDA_R_32I)
        return 4;
    return cuw_max(number_bytes(number_type_of(data_type)), 1);
}

static inline double complex number_get(number_type type, uintptr_t array, int64_t index) {
    switch (type) {
    case NUMBER_FLOAT:
        return ((const float *)array)[index];
    case NUMBER_DOUBLE:
        return ((const double *)array)[index];
    case NUMBER_COMPLEX:
        return ((const float complex *)array)[index];
    default:
        return ((const double complex *)array)[index];
    }
}

static inline void number_set(number_type type, uintptr_t array, int64_t index,
                              double complex value) {
    if (type == NUMBER_FLOAT)
        ((float *)array)[index] = (float)creal(value);
    else if (type == NUMBER_DOUBLE)
        ((double *)array)[index] = creal(value);
    else if (type == NUMBER_COMPLEX)
        ((float complex *)array)[index] = (float complex)value;
    else
        ((double complex *)array)[index] = value;
}

/* Multiplies real types as real numbers, because C's complex product would turn a real infinity
 * into a NaN, and is slow. */
static inline double complex number_product(number_type type, double complex a, double complex b) {
    return number_is_complex(type) ? a * b : creal(a) * creal(b);
}

#endif
