/* Describes a cuFFT transform, for the checks and for its computation on the host. */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_FFT_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_FFT_H

#include "entry/preload/libraries/library.h"

enum { FFT_HIGHEST_RANK = 3 };

/* This has the layout of fftw_iodim64. The strides are in elements, for the input and the
 * output. */
typedef struct {
    ptrdiff_t length, strides[2];
} fft_dimension;

/* One transform. The struct must have no padding, because it is compared with memcmp. */
typedef struct {
    fft_dimension dimensions[FFT_HIGHEST_RANK], batch; /* The last dimension is the innermost. */
    int rank, direction;
    bool is_double, is_real[2], is_in_place, is_aligned, unused[3];
} fft_transform;

/* Defined in fft_host.c. The arguments are an fft_transform, and the first two operands are its
 * input and output. */
cuw_library_computation fft_compute;

/* Stops checking the transforms of the call's plan. This is for functions without a row, which may
 * give the plan callbacks or several GPUs. */
void fft_forget_layout(const library_call *call);

#endif
