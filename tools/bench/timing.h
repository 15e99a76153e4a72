/* Times a statement, for the benchmarks. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SAMPLES = 5 };

#define MUST(call)                                                            \
    do {                                                                      \
        if (call) {                                                           \
            fprintf(stderr, "%s:%d: %s failed\n", __FILE__, __LINE__, #call); \
            exit(1);                                                          \
        }                                                                     \
    } while (0)

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first sample warms up, and does not count. */
static inline double median(double samples[1 + SAMPLES]) {
    qsort(samples + 1, SAMPLES, sizeof *samples, by_value);
    return samples[1 + SAMPLES / 2];
}

/* Executes the statement `runs` times, and sets `result` to the mean seconds for one run. */
#define SAMPLE(result, runs, statement)              \
    do {                                             \
        double start = seconds_now();                \
        for (int run = 0; run < (runs); run++) {     \
            statement;                               \
        }                                            \
        (result) = (seconds_now() - start) / (runs); \
    } while (0)

/* Like SAMPLE, but takes the median of several samples. */
#define TIME(result, runs, statement)                     \
    do {                                                  \
        double samples[1 + SAMPLES];                      \
        for (int sample = 0; sample <= SAMPLES; sample++) \
            SAMPLE(samples[sample], runs, statement);     \
        (result) = median(samples);                       \
    } while (0)

#endif
