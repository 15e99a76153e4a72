/* A scenario with one fault, and its corrected twin. */
#ifndef TESTS_WHOLE_TWINS_H
#define TESTS_WHOLE_TWINS_H

#include "support/shell.h"

typedef struct {
    const char *scenario;
    const char *kind; /* null if the scenario has no fault */
    const char *text; /* for assert_says */
    int status;       /* of the faulty run */
} twins;

/* `command` goes before the scenario's name, and logs to $WORK/logs. */
static inline outcome check_twins(const char *command, const twins *pair) {
    outcome ran = shell("%s %s ok", command, pair->scenario);
    ASSERT_STATUS(ran, 0);
    ck_assert_msg(record_of(&ran, "summary", 0) && !record_of(&ran, "finding", 0), "%.3000s",
                  ran.output);
    if (pair->kind) {
        ran = shell("%s %s bug", command, pair->scenario);
        ASSERT_STATUS(ran, pair->status);
        char *stacks = json_dumps(json_object_get(finding_of(&ran, pair->kind), "stacks"), 0);
        ck_assert_msg(stacks && strstr(stacks, pair->scenario), "no %s in %s: %.3000s", pair->kind,
                      pair->scenario, ran.output);
        free(stacks);
    }
    assert_says(&ran, pair->text);
    return ran;
}

/* Returns "FILE:LINE" of the line in FILES.cu, under tests/programs, whose "at:" comment names the
 * scenario. A comment on a line of its own marks the next line of code. The test fails unless
 * exactly one line is marked. The caller frees the result. */
static inline char *marked_place(const char *scenario, const char *files) {
    const char *places = shell("awk '/\\/\\* at:.* %s[ ,]/ { marked = 1 } "
                               "marked && !/^ *\\/\\*/ { print FILENAME \":\" FNR; marked = 0 }' "
                               "$(find tests/programs -name '%s.cu')",
                               scenario, files)
                             .output;
    size_t length = strcspn(places, "\n");
    ck_assert_msg(length && !strcmp(places + length, "\n"),
                  "one line must be marked \"at: %s\", but these are: \"%s\"", scenario, places);
    return strndup(places, length);
}

/* If the scenario has a fault, one of the report's frames must also be at its marked line. */
static inline void check_twins_at_mark(const char *command, const twins *pair, const char *files) {
    if (!pair->kind) {
        check_twins(command, pair);
        return;
    }
    char *place = marked_place(pair->scenario, files), frame_end[256];
    snprintf(frame_end, sizeof frame_end, "%s\n", place);
    free(place);
    outcome ran = check_twins(command, pair);
    ASSERT_HAS(ran.output, frame_end);
}

#define RUN "$BUILD/bin/cuwarden run --log-dir $WORK/logs "
#define NEEDS_RUN (TOOLKIT | NO_SANITIZER)
/* Such a test also runs when the hooks and the simulated driver are built with a sanitizer. */
#define NEEDS_HOOKS TOOLKIT
/* as_gpu_command preloads the hooks into a shell, where the thread sanitizer cannot start. */
#define NEEDS_HOOKS_AS_GPU (NEEDS_HOOKS | NO_THREAD_SANITIZER)

/* Runs the runtime's scenarios on the GPU if that is under test, and else dry. */
static inline const char *runtime_command(const char *flags) {
    static char command[512];
    snprintf(command, sizeof command, RUN "%s %s", flags,
             test_on_gpu() ? "$BUILD/tests/runtime" : "--dry $BUILD/tests/runtime-shared");
    return command;
}

/* Runs the scenarios of pools and pairs, with kernels' accesses known or not. */
static inline const char *layers_command(bool sees_accesses) {
    static const char *const commands[2][2] = {
        {RUN "--dry $BUILD/tests/layers", RUN "--cpu $BUILD/tests/layers"},
        {RUN "$BUILD/tests/layers", RUN "--exact $BUILD/tests/layers"}};
    return commands[test_on_gpu()][sees_accesses];
}

/* Runs a test program on the simulator, which the checks take for a GPU. `cuwarden run` would
 * refuse some options without one, so those are given apart from the flags. */
static inline const char *as_gpu_command(const char *flags, const char *options,
                                         const char *program) {
    static char command[512];
    snprintf(command, sizeof command,
             RUN
             "--dry %s sh -c 'CUWARDEN_OPTIONS=$CUWARDEN_OPTIONS:%s "
             "LD_PRELOAD=$LD_PRELOAD:$BUILD/tests/as_gpu.so exec \"$0\" \"$@\"' $BUILD/tests/%s",
             flags, options, program);
    return command;
}

static inline const char *driver_command(const char *options) {
    return as_gpu_command("", options, "driver");
}

/* Runs the runtime's scenarios, with kernels that nothing observes: on the GPU if that is under
 * test, and else on the simulator in its place. */
static inline const char *gpu_command(const char *flags) {
    bool is_exact = !strcmp(flags, "--exact");
    return test_on_gpu()
               ? runtime_command(flags)
               : as_gpu_command(is_exact ? "" : flags, is_exact ? "exact=1" : "", "runtime-shared");
}

/* A pair that is run with some options, and text that the faulty run must not have. */
typedef struct {
    const char *options;
    twins pair;
    const char *absent;
} twins_with;

static inline void check_twins_with(const char *(*command)(const char *), const twins_with *row) {
    outcome ran = check_twins(command(row->options), &row->pair);
    if (row->absent)
        ASSERT_LACKS(ran.output, row->absent);
}

#endif
