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

/* Sets `result` to the seconds that one run takes: the median of some samples, after one to warm
 * up. */
#define TIME(result, runs, statement)                           \
    do {                                                        \
        double samples[1 + SAMPLES];                            \
        for (int sample = 0; sample <= SAMPLES; sample++) {     \
            double start = seconds_now();                       \
            for (int run = 0; run < (runs); run++) {            \
                statement;                                      \
            }                                                   \
            samples[sample] = (seconds_now() - start) / (runs); \
        }                                                       \
        qsort(samples + 1, SAMPLES, sizeof *samples, by_value); \
        (result) = samples[1 + SAMPLES / 2];                    \
    } while (0)

#endif
