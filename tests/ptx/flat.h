/* Runs PTX on the executor, with the host's own memory as the global one. */
#ifndef TESTS_PTX_FLAT_H
#define TESTS_PTX_FLAT_H

#include "ptx/execute/execute.h"
#include "ptx/execute/lanes/lanes.h"
#include "support/test.h"
#include <stdio.h>

static char flat_words[1024], flat_output[4096];
static unsigned flat_line, flat_watches;
static struct cuw_tracer *flat_tracer;
static struct cuw_value_watcher *flat_value_watcher;
static size_t flat_stack_limit;
static uint64_t flat_instructions; /* of the latest run */
static unsigned flat_cluster;      /* its blocks, or 0 */
static cuw_texture flat_texture;   /* has the handle 1, and as a surface the handle 2 */

static inline cuw_access_verdict flat_admit(cuw_observer *self, cuw_worker *worker,
                                            const cuw_thread_access *access, cuw_window *window) {
    (void)self, (void)worker;
    *window = (cuw_window){access->space_start,
                           access->space == CUW_PTX_GLOBAL ? 1UL << 48 : access->space_bytes, 0,
                           1UL << 62};
    return access->address - window->start + access->bytes <= window->bytes ? CUW_CARRY_OUT
                                                                            : CUW_END_KERNEL;
}

static inline void flat_stopped(cuw_observer *self, const cuw_thread_place *place, cuw_stop cause,
                                const char *words) {
    (void)self, (void)cause;
    snprintf(flat_words, sizeof flat_words, "%s", words);
    flat_line = place->module->locations[place->site->location].line;
}

static inline void flat_print(const char *text, size_t bytes) {
    strncat(flat_output, text, cuw_min(bytes, sizeof flat_output - strlen(flat_output) - 1));
}

static inline void flat_progress(cuw_span kernel, uint64_t launch, double fraction) {
    (void)kernel, (void)launch, (void)fraction;
}

static inline bool flat_find_texture(uint64_t handle, bool is_surface, cuw_texture *texture) {
    *texture = flat_texture;
    return handle == 1U + is_surface;
}

static inline void flat_spins(void) {}

/* Returns the processor's best table for 0, and for 1 and 2 the lesser ones that it can run. */
static inline const cuw_lane_table *flat_lane_table(const cuw_lane_table *best, int rank) {
#ifdef __x86_64__
    if (rank == 1 && best == &cuw_lanes_avx512)
        return &cuw_lanes_avx2;
#endif
    return rank ? &cuw_lanes_baseline : best;
}

static inline cuw_program *flat_load(const char *text) {
    char error[CUW_PROGRAM_ERROR_BYTES];
    cuw_program *program = cuw_program_load(text, 90, flat_watches, error);
    ck_assert_msg(program, "%s", error);
    return program;
}

static inline cuw_stop flat_run(cuw_program *program, const char *name, unsigned blocks,
                                unsigned threads, void *first, void *second) {
    static const cuw_services services = {flat_print, .find_texture = flat_find_texture,
                                          flat_progress, flat_spins};
    void *parameters[] = {first, second, NULL};
    flat_instructions = 0;
    cuw_execution launch = {cuw_program_find_kernel(program, name),
                            {blocks, 1, 1},
                            {threads, 1, 1},
                            .parameters = parameters,
                            .observer = &(cuw_observer){flat_admit, flat_stopped},
                            &services,
                            flat_tracer,
                            flat_value_watcher,
                            .stack_limit = flat_stack_limit,
                            {flat_cluster, !!flat_cluster, !!flat_cluster}};
    ck_assert_ptr_nonnull(launch.kernel);
    return cuw_execute(&launch, &flat_instructions);
}

#endif
