/* `cuwarden run`: turns flags into an environment, runs the program, and picks the exit status. */
#include "base/options/options.h"
#include "base/text/files.h"
#include "child.h"
#include "command.h"
#include "environment.h"
#include "help.h"
#include "report/rules/severities.h"
#include "report/rules/suppressions.h"
#include "status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

typedef struct {
    bool dry;           /* The simulator stands in for CUDA. */
    bool in_outer_mode; /* This run is nested in another, and no flag has named a mode. */
    cuw_text options;   /* The value of CUWARDEN_OPTIONS for the child processes. */
    cuw_text error;
} run_plan;

/* Applies an option in this process, and passes it on to the child processes. */
static void set(run_plan *plan, const char *key, const char *value) {
    if (!cuw_options_set(&cuw_options, key, value, &plan->error) || !value)
        command_fail(EXIT_USAGE, "%s; see cuwarden run --help", plan->error.data);
    cuw_text_add(&plan->options, ":%s='", key);
    for (const char *at = value; *at; at++)
        cuw_text_add(&plan->options, "%.1s%s", at, *at == '\'' ? "'" : "");
    cuw_text_add(&plan->options, "'");
}

/* A nested run keeps the outer run's mode, unless it names its own. */
static void leave_outer_mode(run_plan *plan, const char *key) {
    if (!plan->in_outer_mode || (strcasecmp(key, "dry") != 0 && strcasecmp(key, "cpu") != 0 &&
                                 strcasecmp(key, "exact") != 0 && strcasecmp(key, "backend") != 0))
        return;
    plan->in_outer_mode = false;
    set(plan, "backend", "auto");
    set(plan, "cpu", "0");
    set(plan, "exact", "0");
}

/* Returns the program and its arguments. */
static char **read_flags(run_plan *plan, char **arguments) {
    for (; *arguments && **arguments == '-'; arguments++) {
        char *key = *arguments + strspn(*arguments, "-"), *equals = strchr(key, '=');
        if (!strcmp(*arguments, "--"))
            return arguments + 1;
        if (!strcmp(key, "help") || !strcmp(key, "h"))
            help_run();
        if (equals)
            *equals = '\0';
        leave_outer_mode(plan, key);
        if (!strcmp(key, "dry") && !equals)
            plan->dry = true;
        else if (equals || cuw_options_is_switch(key))
            set(plan, key, equals ? equals + 1 : "1");
        else
            set(plan, key, arguments[1] ? *++arguments : NULL);
    }
    return arguments;
}

/* Checks the paths and makes them absolute. Child processes may change their working folder, and
 * should not each report the same mistake. */
static void resolve_paths(run_plan *plan) {
    char path[PATH_MAX];
    memcpy(path, cuw_options.log_dir, sizeof path);
    if (*path && !cuw_files_make_folder(path))
        command_fail(EXIT_USAGE, "cannot write logs to %s: %s", path, strerror(errno));
    if (*path)
        set(plan, "log_dir", path);
    if (*cuw_options.suppressions && !cuw_suppressions_load(cuw_options.suppressions, &plan->error))
        command_fail(EXIT_USAGE, "%s", plan->error.data);
    if (*cuw_options.suppressions && realpath(cuw_options.suppressions, path))
        set(plan, "suppressions", path);
}

static void choose_backend(run_plan *plan) {
    if (cuw_options.coverage && !cuw_options.cpu)
        command_fail(EXIT_USAGE, "--coverage needs --cpu");
    if (cuw_options.cpu && (plan->dry || cuw_options.exact))
        command_fail(EXIT_USAGE, "--cpu cannot be used with %s",
                     plan->dry ? "--dry, which skips kernels"
                               : "--exact, because it already makes those checks");
    plan->dry |=
        cuw_options.cpu || (plan->in_outer_mode && cuw_options.backend == CUW_BACKEND_HOST);
    if (cuw_options.backend == (plan->dry ? CUW_BACKEND_CUDA : CUW_BACKEND_HOST))
        command_fail(EXIT_USAGE, "%s",
                     plan->dry ? "--dry and --cpu cannot use backend=cuda"
                               : "backend=host needs --dry or --cpu");
    if (plan->dry && cuw_options.exact)
        command_fail(EXIT_USAGE, "--exact needs a GPU, since a dry run skips kernels; try --cpu");
    set(plan, "backend", plan->dry ? "host" : "cuda");
    if (plan->options.length > CUW_MAX_OPTIONS_LENGTH)
        command_fail(EXIT_USAGE, "the options are longer than %d bytes", CUW_MAX_OPTIONS_LENGTH);
}

static int verdict(const run_plan *plan, process_counts seen, int status) {
    bool never_ran = WIFEXITED(status) && (WEXITSTATUS(status) == EXIT_NOT_FOUND ||
                                           WEXITSTATUS(status) == EXIT_CANNOT_RUN);
    bool used_cuda = seen.started || seen.found_gpu;
    if (used_cuda && !seen.started)
        cuw_say("the program only queried devices, so there was nothing to check");
    if (!used_cuda && !never_ran)
        cuw_say(
            "no process used CUDA, so nothing was checked. %s, or the program is setuid, clears "
            "LD_PRELOAD, or starts its work on other hosts (put cuwarden run after mpirun or srun)",
            plan->dry ? "Perhaps it ended before its first CUDA call"
                      : "Perhaps there is no GPU or driver here (try --cpu or --dry)");
    if (seen.ended < seen.started)
        cuw_say("%zu of %zu processes were not checked for leaks: killed, ended by _exit or exec, "
                "or still running",
                seen.started - seen.ended, seen.started);
    if (WIFSIGNALED(status))
        child_die_alike(WTERMSIG(status));
    if (WEXITSTATUS(status))
        return WEXITSTATUS(status);
    if (seen.failed)
        cuw_say("a process of this run reported an error");
    return seen.failed ? (int)cuw_options.exitcode : used_cuda ? 0 : EXIT_UNCHECKED;
}

int command_run(char **arguments) {
    static char options[2 * CUW_MAX_OPTIONS_LENGTH], error[2 * PATH_MAX];
    run_plan plan = {false, status_is_nested(), cuw_text_over(options, sizeof options),
                     cuw_text_over(error, sizeof error)};
    const char *inherited = getenv(CUW_OPTIONS_VARIABLE);
    cuw_options_reset(&cuw_options);
    if (inherited && !cuw_options_parse(&cuw_options, inherited, &plan.error))
        command_fail(EXIT_USAGE, CUW_OPTIONS_VARIABLE ": %s", error);
    cuw_text_add(&plan.options, "%s", inherited ? inherited : "");
    char **program = read_flags(&plan, arguments);
    if (!*program)
        command_fail(EXIT_USAGE, "run needs a program; see cuwarden run --help");
    if (!cuw_severities_load(&plan.error))
        command_fail(EXIT_USAGE, "%s", error);
    resolve_paths(&plan);
    choose_backend(&plan);

    setenv(CUW_OPTIONS_VARIABLE, options, true);
    environment_preload(plan.dry);
    status_file file;
    status_open(&file);
    if (cuw_options.fence && cuw_options.fault_line && !plan.dry)
        environment_ask_for_dumps(file.folder);
    int status = child_run(program);
    return verdict(&plan, status_close(&file), status);
}
