/* `cuwarden run`: turns flags into an environment, runs the program, and judges the outcome. */
#include "base/files.h"
#include "base/options.h"
#include "child.h"
#include "command.h"
#include "device/core_dump.h"
#include "report/severities.h"
#include "report/status_file.h"
#include "report/suppressions.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    bool dry;         /* the simulator stands in for CUDA */
    cuw_text options; /* for the children's environment */
    cuw_text error;
} run_plan;

/* Applies an option here, and passes it on. */
static void set(run_plan *plan, const char *key, const char *value) {
    if (!cuw_options_set(&cuw_options, key, value, &plan->error) || !value)
        command_fail(EXIT_USAGE, "%s; see cuwarden --help", plan->error.data);
    cuw_text_add(&plan->options, ":%s='", key);
    for (const char *at = value; *at; at++)
        cuw_text_add(&plan->options, "%.1s%s", at, *at == '\'' ? "'" : "");
    cuw_text_add(&plan->options, "'");
}

/* Returns the program and its arguments. */
static char **read_flags(run_plan *plan, char **arguments) {
    for (; *arguments && **arguments == '-'; arguments++) {
        char *key = *arguments + strspn(*arguments, "-"), *equals = strchr(key, '=');
        if (!strcmp(*arguments, "--"))
            return arguments + 1;
        if (!strcmp(key, "help") || !strcmp(key, "h"))
            command_help();
        if (equals)
            *equals = '\0';
        if (!strcmp(key, "dry") && !equals)
            plan->dry = true;
        else if (equals || cuw_options_is_switch(key))
            set(plan, key, equals ? equals + 1 : "1");
        else
            set(plan, key, arguments[1] ? *++arguments : NULL);
    }
    return arguments;
}

/* Children may change their working folder, and should not each find the same mistake. */
static void settle_paths(run_plan *plan) {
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

static void settle_backend(run_plan *plan) {
    if (cuw_options.cpu && (plan->dry || cuw_options.exact))
        command_fail(EXIT_USAGE, "--cpu cannot be used with %s",
                     plan->dry ? "--dry, which skips kernels"
                               : "--exact, whose checks it has already");
    plan->dry |= cuw_options.cpu;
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

static void prepend(const char *variable, const char *value) {
    const char *old = getenv(variable);
    char *joined;
    if (asprintf(&joined, "%s%s%s", value, old && *old ? ":" : "", old ? old : "") < 0 ||
        setenv(variable, joined, true))
        command_fail(EXIT_CANNOT_RUN, "out of memory");
    free(joined);
}

/* The libraries lie at a fixed place relative to the command, so the tree can be moved. */
static void preload(const char *relative, bool search_beside, char library[PATH_MAX]) {
    char self[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        command_fail(EXIT_CANNOT_RUN, "cannot find /proc/self/exe: %s", strerror(errno));
    snprintf(path, sizeof path, "%s/../lib/cuwarden/%s", dirname(self), relative);
    if (!realpath(path, library))
        command_fail(EXIT_CANNOT_RUN,
                     "%s is missing; cuwarden run needs a build with the CUDA toolkit", path);
    if (strchr(library, ':'))
        command_fail(EXIT_CANNOT_RUN, "the loader cannot use a path with a colon: %s", library);
    bool has_space = strchr(library, ' '); /* which would split LD_PRELOAD */
    prepend("LD_PRELOAD", has_space ? strrchr(library, '/') + 1 : library);
    if (has_space || search_beside)
        prepend("LD_LIBRARY_PATH", dirname(memcpy(path, library, PATH_MAX)));
}

static void offer_as_tool(const char *library, const char *variable) {
    const char *chosen = getenv(variable);
    setenv(variable, library, chosen && !*chosen);
}

typedef struct {
    size_t started, failed, ended;
} process_counts;

static process_counts read_status_file(int fd) {
    process_counts seen = {0};
    char events[4096];
    for (ssize_t count; (count = read(fd, events, sizeof events)) > 0;) {
        for (const char *event = events; event < events + count; event++) {
            seen.started += *event == CUW_PROCESS_STARTED;
            seen.failed += *event == CUW_PROCESS_FAILED;
            seen.ended += *event == CUW_PROCESS_ENDED;
        }
    }
    return seen;
}

/* The driver then writes a small dump at a kernel's fault, in which cuda-gdb finds the line. */
static void ask_for_dumps(const char *folder) {
    char pattern[PATH_MAX + 8];
    snprintf(pattern, sizeof pattern, "%s/%%p", folder);
    if (getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") || system("command -v cuda-gdb >/dev/null"))
        return;
    setenv(CUW_DUMPS_VARIABLE, folder, true);
    setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1", true);
    setenv("CUDA_COREDUMP_FILE", pattern, true);
    setenv(
        "CUDA_COREDUMP_GENERATION_FLAGS",
        "skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory,skip_abort",
        true);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

/* Runs the program with a status file of its own, which then counts for any run around this one
 * too. */
static process_counts run_counted(const run_plan *plan, char **program, int *status) {
    const char *temporary = getenv("TMPDIR"), *outer = getenv(CUW_STATUS_FILE_VARIABLE);
    char folder[PATH_MAX], path[PATH_MAX + 8];
    snprintf(folder, sizeof folder, "%s/cuwarden-XXXXXX",
             temporary && *temporary == '/' ? temporary : P_tmpdir);
    snprintf(path, sizeof path, "%s/status", mkdtemp(folder) ? folder : "");
    int fd = access(folder, F_OK) ? -1 : open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || setenv(CUW_STATUS_FILE_VARIABLE, path, true))
        command_fail(EXIT_CANNOT_RUN, "cannot create %s: %s", folder, strerror(errno));
    if (cuw_options.fence && cuw_options.fault_line && !plan->dry)
        ask_for_dumps(folder);
    *status = child_run(program);
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    process_counts seen = read_status_file(fd);
    if (outer && !setenv(CUW_STATUS_FILE_VARIABLE, outer, true) && seen.started) {
        cuw_status_file_add(CUW_PROCESS_STARTED);
        cuw_status_file_add(CUW_PROCESS_ENDED);
    }
    if (outer && seen.failed)
        cuw_status_file_add(CUW_PROCESS_FAILED);
    return seen;
}

static int verdict(const run_plan *plan, process_counts seen, int status) {
    bool never_ran = WIFEXITED(status) && (WEXITSTATUS(status) == EXIT_NOT_FOUND ||
                                           WEXITSTATUS(status) == EXIT_CANNOT_RUN);
    if (!seen.started && !never_ran)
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
    return seen.failed ? (int)cuw_options.exitcode : seen.started ? 0 : EXIT_UNCHECKED;
}

int command_run(char **arguments) {
    static char options[2 * CUW_MAX_OPTIONS_LENGTH], error[2 * PATH_MAX];
    run_plan plan = {false, cuw_text_over(options, sizeof options),
                     cuw_text_over(error, sizeof error)};
    const char *inherited = getenv(CUW_OPTIONS_VARIABLE);
    cuw_options_reset(&cuw_options);
    if (inherited && !cuw_options_parse(&cuw_options, inherited, &plan.error))
        command_fail(EXIT_USAGE, CUW_OPTIONS_VARIABLE ": %s", error);
    cuw_text_add(&plan.options, "%s", inherited ? inherited : "");
    char **program = read_flags(&plan, arguments);
    if (!*program)
        command_fail(EXIT_USAGE, "run needs a program; see cuwarden --help");
    if (!cuw_severities_load(&plan.error))
        command_fail(EXIT_USAGE, "%s", error);
    settle_paths(&plan);
    settle_backend(&plan);

    setenv(CUW_OPTIONS_VARIABLE, options, true);

    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
    char library[PATH_MAX];
    if (plan.dry)
        preload("dry/libcudart.so", true, library);
    preload("libcuwarden-preload.so", false, library);
    offer_as_tool(library, "NVTX_INJECTION64_PATH");
    offer_as_tool(library, "KOKKOS_TOOLS_LIBS");
    int status;
    process_counts seen = run_counted(&plan, program, &status);
    return verdict(&plan, seen, status);
}
