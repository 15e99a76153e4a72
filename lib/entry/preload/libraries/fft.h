/* The transforms of cuFFT. */
#ifndef CUW_ENTRY_PRELOAD_LIBRARIES_FFT_H
#define CUW_ENTRY_PRELOAD_LIBRARIES_FFT_H

#include "entry/preload/libraries/library.h"

enum { FFT_HIGHEST_RANK = 3 };

/* It has the members of FFTW's iodim64. The strides count elements of the input and of the output.
 */
typedef struct {
    ptrdiff_t length, strides[2];
} fft_dimension;

/* One transform. It has no padding, since it is compared as bytes. */
typedef struct {
    fft_dimension dimensions[FFT_HIGHEST_RANK], batch; /* The last dimension is the innermost. */
    int rank, direction;
    bool is_double, is_real[2], is_in_place, is_aligned, unused[3];
} fft_transform;

/* fft_host.c. The arguments are an fft_transform, and the first operands its input and output. */
cuw_library_computation fft_compute;

/* A call that is not in the table may give a plan callbacks or several GPUs. Its transforms are
 * then no longer checked. */
void fft_forget_layout(const library_call *call);

#endif
