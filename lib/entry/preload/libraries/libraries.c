/* The prefix, file names and status codes of each of the five math libraries. */
#include "entry/preload/libraries/library.h"

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

const library library_blas = {
    "cublas",
    FILES("libcublas.so.13", "libcublas.so.12"),
    1,
    7,
    15,
    13,
    "CUBLAS_STATUS_",
    "NOT_INITIALIZED=1 ALLOC_FAILED=3 INVALID_VALUE=7 ARCH_MISMATCH=8 MAPPING_ERROR=11 "
    "EXECUTION_FAILED=13 INTERNAL_ERROR=14 NOT_SUPPORTED=15 "};

const library library_fft = {
    "cufft",
    FILES("libcufft.so.12", "libcufft.so.11"),
    1,
    4,
    16,
    6,
    "CUFFT_",
    "INVALID_PLAN=1 ALLOC_FAILED=2 INVALID_TYPE=3 INVALID_VALUE=4 INTERNAL_ERROR=5 EXEC_FAILED=6 "
    "SETUP_FAILED=7 INVALID_SIZE=8 UNALIGNED_DATA=9 INVALID_DEVICE=11 NO_WORKSPACE=13 "
    "NOT_IMPLEMENTED=14 NOT_SUPPORTED=16 ",
    .has_numbered_handles = true};

const library library_random = {
    "curand",
    FILES("libcurand.so.10"),
    101,
    201,
    103,
    201,
    "CURAND_STATUS_",
    "VERSION_MISMATCH=100 NOT_INITIALIZED=101 ALLOCATION_FAILED=102 TYPE_ERROR=103 "
    "OUT_OF_RANGE=104 "
    "LENGTH_NOT_MULTIPLE=105 DOUBLE_PRECISION_REQUIRED=106 LAUNCH_FAILURE=201 "
    "PREEXISTING_FAILURE=202 INITIALIZATION_FAILED=203 ARCH_MISMATCH=204 INTERNAL_ERROR=999 ",
    .has_real_handles = true};

#define SHARED_STATUSES                                                                 \
    "NOT_INITIALIZED=1 ALLOC_FAILED=2 INVALID_VALUE=3 ARCH_MISMATCH=4 MAPPING_ERROR=5 " \
    "EXECUTION_FAILED=6 INTERNAL_ERROR=7 MATRIX_TYPE_NOT_SUPPORTED=8 "

const library library_solver = {"cusolver",
                                FILES("libcusolver.so.12", "libcusolver.so.11"),
                                1,
                                3,
                                9,
                                6,
                                "CUSOLVER_STATUS_",
                                SHARED_STATUSES
                                "NOT_SUPPORTED=9 ZERO_PIVOT=10 INVALID_WORKSPACE=31 "};

const library library_sparse = {"cusparse",
                                FILES("libcusparse.so.12"),
                                1,
                                3,
                                10,
                                6,
                                "CUSPARSE_STATUS_",
                                SHARED_STATUSES
                                "ZERO_PIVOT=9 NOT_SUPPORTED=10 INSUFFICIENT_RESOURCES=11 "};
