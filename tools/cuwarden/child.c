/* Starts the program as a child process, and forwards signals to it. */
#include "child.h"
#include "command.h"
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t set_of(int signal_number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    return only;
}

static _Noreturn void exec_program(char **arguments, const sigset_t *mask, sighandler_t on_child) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* SIGKILL is the one signal that we cannot forward. */
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(arguments[0], arguments);
    command_fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
                 arguments[0], strerror(errno));
}

/* A signal that was sent to the whole process group or job has reached the program already, and
 * must not be forwarded. The witness is an idle process that identifies such signals, because it
 * receives them too. Returns a socket that is connected to the witness. */
static int start_witness(void) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        command_fail(EXIT_CANNOT_RUN, "cannot make a socket pair: %s", strerror(errno));
    if (fork()) {
        close(sockets[1]);
        return sockets[0];
    }
    close(sockets[0]);
    for (char number; read(sockets[1], &number, 1) == 1;) {
        sigset_t only = set_of(number);
        number = (char)(sigtimedwait(&only, NULL, &(struct timespec){.tv_nsec = 20000000}) > 0);
        send(sockets[1], &number, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool was_sent_to_all(int witness, int signal_number) {
    char message = (char)signal_number;
    return send(witness, &message, 1, MSG_NOSIGNAL) == 1 && read(witness, &message, 1) == 1 &&
           message;
}

int child_run(char **arguments) {
    sigset_t passed, original;
    sigfillset(&passed);
    sigdelset(&passed, SIGTSTP); /* Job control must stop this process too. */
    sigdelset(&passed, SIGTTIN);
    sigdelset(&passed, SIGTTOU);
    sigprocmask(SIG_BLOCK, &passed, &original);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    int witness = start_witness();
    pid_t child = fork();
    if (child < 0)
        command_fail(EXIT_CANNOT_RUN, "cannot start a process: %s", strerror(errno));
    if (!child)
        exec_program(arguments, &original, on_child);
    int status;
    while (waitpid(child, &status, WNOHANG) != child) {
        siginfo_t info;
        if (sigwaitinfo(&passed, &info) > 0 && (info.si_signo != SIGCHLD || info.si_code <= 0) &&
            !was_sent_to_all(witness, info.si_signo) && info.si_pid != child)
            kill(child, info.si_signo);
    }
    return status;
}

void child_die_alike(int signal_number) {
    sigset_t only = set_of(signal_number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(signal_number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    exit(128 + signal_number);
}
