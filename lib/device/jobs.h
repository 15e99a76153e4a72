/* Describes jobs that fill or verify ranges holding a repeated 32-bit word. The check kernel
 * includes this header too, so it must stay plain C. */
#ifndef CUW_DEVICE_JOBS_H
#define CUW_DEVICE_JOBS_H

#include <stddef.h>
#include <stdint.h>

/* The pattern of a new block. It is a NaN both as a float and as a double. */
#define CUW_WORD_UNWRITTEN 0x7ffbad11U
/* The shortest run of that pattern, in bytes, that counts as unwritten. A shorter run may be a
 * struct's padding. */
enum { CUW_UNWRITTEN_RUN = 32 };
/* The pattern of red zones and freed blocks. As a float it is tiny and not a NaN, so that a stray
 * += changes it. */
#define CUW_WORD_GUARD 0x0badf1eaU

enum {
    CUW_JOB_FILL,
    CUW_JOB_VERIFY, /* Also restores the pattern, so that each corruption is found only once. */
    CUW_JOB_ERASE   /* Replaces each matching word with zero. Only the simulator gets this job. */
};

/* The pattern is aligned to addresses that are multiples of four, not to `start`. */
typedef struct {
    uintptr_t start;
    size_t bytes;
    uint32_t word;
    uint32_t action;
} cuw_job;

typedef struct {
    uintptr_t first, last; /* The addresses of the first and last wrong bytes, or 0. */
    uint32_t found;        /* The value of the word that contains the first wrong byte. */
} cuw_corruption;

/* The maximum number of jobs in any check, and in a check that is queued in the program's
 * stream. */
enum { CUW_CHECK_JOBS = 4096, CUW_QUEUED_JOBS = 120 };

typedef struct cuw_pending_check cuw_pending_check;

#endif
