/* Usage: series VALUE STEPS [ENDING]
 * Passes steps of a 2 by 3 array to the golden series "field". Element i of step s is
 * VALUE + 10 * s + i. whole/programs/golden_series_test.c runs this. */
#include <cuwarden/cuwarden.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void pass_step(double first) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_DOUBLE);
    double field[6];
    options.shape[0] = 3;
    for (int i = 0; i < 6; i++)
        field[i] = first + i;
    cuw_expect_golden("field", field, 6, &options);
}

static void run_a_child(void) {
    if (!fork()) {
        cuw_backend_name(); /* which makes the child a checked process too */
        exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv) {
    const char *ending = argc > 3 ? argv[3] : "";
    for (int step = 0; argc > 2 && step < strtol(argv[2], NULL, 10); step++) {
        pass_step(strtod(argv[1], NULL) + 10 * step);
        if (!strcmp(ending, "chdir") && !step && chdir("elsewhere"))
            return 2;
    }
    if (!strcmp(ending, "bad_step")) {
        cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_DOUBLE);
        cuw_expect_golden("field", NULL, 6, &options);
    }
    if (!strcmp(ending, "child_exits"))
        run_a_child();
    if (!strcmp(ending, "crash") || !strcmp(ending, "child_exits"))
        raise(SIGKILL);
    return !strcmp(ending, "fail");
}
