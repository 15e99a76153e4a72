#include "child.h"
#include "command.h"
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become(char **arguments, const sigset_t *mask, sighandler_t on_child) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(arguments[0], arguments);
    command_fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
                 arguments[0], strerror(errno));
}

int child_run(char **arguments) {
    sigset_t passed, original;
    sigfillset(&passed);
    sigdelset(&passed, SIGTSTP); /* job control must stop this process too */
    sigdelset(&passed, SIGTTIN);
    sigdelset(&passed, SIGTTOU);
    sigprocmask(SIG_BLOCK, &passed, &original);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child < 0)
        command_fail(EXIT_CANNOT_RUN, "cannot start a process: %s", strerror(errno));
    if (!child)
        become(arguments, &original, on_child);
    int status;
    while (waitpid(child, &status, WNOHANG) != child) {
        siginfo_t info;
        /* What the terminal sends reaches the whole process group by itself. */
        if (sigwaitinfo(&passed, &info) > 0 && info.si_code <= 0 && info.si_pid != child)
            kill(child, info.si_signo);
    }
    return status;
}

void child_die_alike(int signal_number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(signal_number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    exit(128 + signal_number);
}
