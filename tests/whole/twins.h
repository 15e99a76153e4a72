/* A scenario with one fault, and its corrected twin. */
#ifndef TESTS_WHOLE_TWINS_H
#define TESTS_WHOLE_TWINS_H

#include "support/shell.h"

typedef struct {
    const char *scenario;
    const char *kind; /* null if the scenario has no fault */
    const char *text;
    int status; /* of the faulty run */
} twins;

/* `command` goes before the scenario's name, and logs to $WORK/logs. */
static inline void check_twins(const char *command, const twins *pair) {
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
    ASSERT_HAS(ran.output, pair->text);
}

#define RUN "$BUILD/bin/cuwarden run --log-dir $WORK/logs "
#define NEEDS_RUN (TOOLKIT | NO_SANITIZER)

/* Runs the runtime's scenarios on the GPU if that is under test, and else dry. */
static inline const char *runtime_command(void) {
    return test_on_gpu() ? RUN "$BUILD/tests/runtime" : RUN "--dry $BUILD/tests/runtime-shared";
}

#endif
