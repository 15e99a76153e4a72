/* What programs that use the API do around it: signals, threads, descriptors and libraries. */
#include "../scenario.h"
#include <cuwarden/cuwarden.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void misuse(void) {
    cuw_memset(NULL, 0, 1);
}

SCENARIO(forked_child_is_terminated) {
    int status, ready[2];
    cuw_backend_name();
    REQUIRE(!pipe(ready));
    pid_t child = fork();
    if (!child) {
        if (bug) /* it then has a list of its own to print */
            cuw_backend_name();
        REQUIRE(write(ready[1], "", 1) == 1);
        for (int i = 0; i < 100; i++)
            usleep(100000);
        _exit(0);
    }
    REQUIRE(read(ready[0], &status, 1) == 1 && !kill(child, SIGTERM) && wait(&status) == child);
    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

static void *report_while_cancelled(void *unused) {
    pthread_cancel(pthread_self());
    misuse();
    pthread_testcancel();
    return unused;
}

SCENARIO(cancelled_thread_reports) {
    pthread_t thread;
    void *result;
    cuw_backend_name();
    REQUIRE(!pthread_create(&thread, NULL, report_while_cancelled, NULL));
    REQUIRE(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    misuse();
}

static sigjmp_buf escape;

static void leave(const cuw_finding *finding, void *calls) {
    (void)finding;
    ++*(int *)calls;
    misuse();
    siglongjmp(escape, 1);
}

/* Each finding comes from deeper in the stack than the one before. */
SCENARIO(handler_leaves_by_longjmp) {
    static int calls;
    cuw_set_handler(leave, &calls);
    if (!sigsetjmp(escape, 0))
        misuse();
    if (!sigsetjmp(escape, 0)) {
        volatile char *deeper = __builtin_alloca(100000);
        *deeper = 0;
        misuse();
    }
    REQUIRE(calls == 2);
}

SCENARIO(child_has_no_descriptors) {
    if (!fork()) {
        if (bug)
            cuw_backend_name();
        REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}));
        while (open("/dev/null", O_RDONLY) >= 0)
            continue;
        misuse();
        REQUIRE(waitpid(-1, NULL, WNOHANG) < 0 && fcntl(0, F_GETFD) >= 0);
        exit(0);
    }
    wait(NULL);
}

SCENARIO(libraries_take_turns) {
    void *addresses[2];
    for (volatile int i = 0; i < 2; i++) {
        void *library = dlopen(getenv(i ? "SECOND" : "FIRST"), RTLD_NOW);
        REQUIRE(library && (addresses[i] = dlsym(library, "run")));
        ((void (*)(void))(uintptr_t)addresses[i])();
        REQUIRE(i || !dlclose(library));
    }
    REQUIRE(addresses[0] == addresses[1]);
}

/* A fault may interrupt malloc or the loader, so our handler must call neither. */
static volatile bool in_handler;
void *__libc_malloc(size_t bytes), *__libc_calloc(size_t count, size_t size);

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t bytes) {
    if (in_handler)
        _exit(4);
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t size) {
    if (in_handler)
        _exit(4);
    return __libc_calloc(count, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void recover(int number) {
    in_handler = false;
    siglongjmp(escape, number);
}

SCENARIO(fault_on_a_small_signal_stack) {
    static char memory[2][8192];
    char *block;
    REQUIRE(!sigaltstack(&(stack_t){memory[1], 0, sizeof memory[1]}, NULL));
    REQUIRE(!sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK},
                       NULL));
    REQUIRE(!cuw_malloc(&block, 100));
    if (!sigsetjmp(escape, 1)) {
        in_handler = true;
        *(volatile char *)block = 1;
    }
    stack_t now;
    REQUIRE(!sigaltstack(NULL, &now) && now.ss_sp == memory[1] && !now.ss_flags);
    for (size_t i = 0; i < sizeof memory[0]; i++)
        REQUIRE(!memory[0][i]);
    REQUIRE(!cuw_free(block));
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
