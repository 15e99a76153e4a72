/* Fills and verifies ranges that hold a repeated word. Plain C, shared with the kernel. */
#ifndef CUW_DEVICE_JOBS_H
#define CUW_DEVICE_JOBS_H

#include <stddef.h>
#include <stdint.h>

/* In a new block: a NaN both as float and as double. */
#define CUW_WORD_UNWRITTEN 0x7ffbad11U
/* Fewer bytes of it in a row may be a struct's padding. */
enum { CUW_UNWRITTEN_RUN = 32 };
/* In red zones and freed blocks. It is a tiny number and no NaN, so that a stray += changes it. */
#define CUW_WORD_GUARD 0x0badf1eaU

enum {
    CUW_JOB_FILL,
    CUW_JOB_VERIFY, /* also mends what it finds, so that each corruption is found once */
    CUW_JOB_ERASE   /* turns the word into zero; only the simulator is asked to */
};

/* The word lies at addresses that are multiples of four, wherever the range starts. */
typedef struct {
    uintptr_t start;
    size_t bytes;
    uint32_t word;
    uint32_t action;
} cuw_job;

typedef struct {
    uintptr_t first, last; /* the outermost wrong bytes; 0 if there is none */
    uint32_t found;        /* the word that holds the first */
} cuw_corruption;

/* The most jobs in one check, and in one that runs in the program's stream. */
enum { CUW_CHECK_JOBS = 4096, CUW_QUEUED_JOBS = 120 };

typedef struct cuw_pending_check cuw_pending_check;

#endif
