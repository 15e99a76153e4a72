/* Runs whole programs and reads what they leave behind. */
#ifndef TESTS_SUPPORT_SHELL_H
#define TESTS_SUPPORT_SHELL_H

#include "support/test.h"
#include <jansson.h>

typedef struct {
    int status;         /* as the shell gives it */
    const char *output; /* stdout and stderr */
    json_t *records;    /* of every log in $WORK/logs; each line must be valid JSON */
    int logs;
} outcome;

/* Runs a shell command from the top of the checkout, with an empty folder in $WORK, the build in
 * $BUILD and the backend under test in $BACKEND. The outcome is valid until the next call. */
outcome shell(const char *format, ...) CUW_PRINTF(1, 2);

/* The nth record of a type, counting from 0, or null. */
json_t *record_of(const outcome *ran, const char *type, int nth);
/* The first finding of a kind, or null. */
json_t *finding_of(const outcome *ran, const char *kind);
/* A member; the string is empty, and the number -1, if it is missing. */
const char *text_of(const json_t *object, const char *key);
long long number_of(const json_t *object, const char *key);
/* The innermost frame of one of a finding's stacks. */
json_t *top_frame(const json_t *finding, const char *role);

/* Looks for the text in the output; or, after SUMMARY_HAS, in the log's first summary. */
void assert_says(const outcome *ran, const char *text);
#define SUMMARY_HAS "summary has "

#define ASSERT_STATUS(ran, wanted)                                                           \
    ck_assert_msg((ran).status == (wanted), "exit status %d, not %d: %.3000s", (ran).status, \
                  wanted, (ran).output)

#endif
