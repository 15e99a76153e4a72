/* Rough treatment, under which nothing may hang, crash in our code or lose a finding. */
#include "../scenario.h"
#include <cuwarden/cuwarden.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_long rounds;

static void overrun(void) {
    void *block;
    if (cuw_malloc(&block, 100))
        return;
    cuw_memset(block, 0, 101);
    cuw_free(block);
}

static void *churn(void *unused) {
    for (;; rounds++)
        overrun();
    return unused;
}

static void start_churning(void) {
    pthread_t thread;
    overrun();
    for (int i = 0; i < 4; i++)
        REQUIRE(!pthread_create(&thread, NULL, churn, NULL) && !pthread_detach(thread));
    while (rounds < 200)
        usleep(1000);
}

SCENARIO(exits) {
    start_churning();
    exit(0);
}

SCENARIO(aborts) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start_churning();
    abort();
}

SCENARIO(is_killed) {
    start_churning();
    raise(SIGKILL);
}

/* Without a GPU the child can go on using the API. With one, CUDA forbids that. */
SCENARIO(forks) {
    start_churning();
    bool may_use = !strcmp(cuw_backend_name(), "host");
    for (int i = 0; i < 30; i++) {
        int status;
        if (!fork()) {
            if (may_use)
                overrun();
            exit(0);
        }
        REQUIRE(wait(&status) > 0 && WIFEXITED(status) &&
                WEXITSTATUS(status) == (may_use ? 23 : 0));
    }
}

SCENARIO(a_million_findings) {
    for (int i = 0; i < 1000000; i++)
        cuw_memset(NULL, 0, 1);
}

/* A limit on the size of files does what a full disk would. */
SCENARIO(the_log_fills_up) {
    signal(SIGXFSZ, SIG_IGN);
    cuw_memset(NULL, 0, 1);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, 1});
    overrun();
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

SCENARIO(memory_stays_flat) {
    long early = 0;
    for (int i = 0; i < 300000; i++) {
        void *block;
        REQUIRE(!cuw_malloc(&block, 1 + (size_t)i % 4 * 512) && !cuw_memset(block, 0, 1) &&
                !cuw_free(block));
        early = i == 50000 ? peak_kib() : early;
    }
    REQUIRE(peak_kib() - early < 1024);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
