/* Usage: suites host|cuda [PATTERN]
 * Runs the tests whose file or name holds the pattern, on several processes. */
#include "support/test.h"
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_CASES = 8192, MAX_WORKERS = 8, TIME_LIMIT_SECONDS = 120 };

static struct {
    const TTest *test;
    int needs, number;
} cases[MAX_CASES];
static int case_count;
static bool on_gpu;

/* Shared between the workers. */
static struct { atomic_int next, started, passed, skipped; } * tally;

void test_register(const TTest *test, int needs, int count) {
    if (case_count + count > MAX_CASES)
        abort();
    for (int number = 0; number < count; number++)
        cases[case_count++] = (__typeof__(*cases)){test, needs, number};
}

bool test_on_gpu(void) {
    return on_gpu;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

static bool is_installed(const char *program) {
    char path[4096];
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, folder, program);
        if (!access(path, X_OK))
            return true;
        folder += length;
    }
    return false;
}

static bool has_mpi(const char *name) {
    const char *built = getenv("MPIS");
    return built && strstr(built, name);
}

static int met_needs(void) {
    const char *sanitizers = getenv("SANITIZE");
    return (is_installed("clang++") ? CLANG : 0) | (is_installed("gfortran") ? FORTRAN : 0) |
           (is_installed("chromium") ? CHROMIUM : 0) | (is_installed("xmllint") ? XMLLINT : 0) |
           (is_installed("compute-sanitizer") ? COMPUTE_SANITIZER : 0) |
           (is_installed("ompi_info") ? MPIRUN : 0) | WHOLE_CARD | (on_gpu ? GPU : HOST_BACKEND) |
           (has_mpi("openmpi") ? OPEN_MPI : 0) | (has_mpi("mpich") ? MPICH : 0) |
           (has_mpi("abi") ? MPI_ABI : 0) | (is_set("NVTX_MEMORY") ? NVTX_MEMORY : 0) |
           (is_set("NVCC") ? TOOLKIT : 0) | (is_set("CUDA_13") ? CUDA_13 : 0) |
           (is_set("MATH_LIBRARIES") ? MATH_LIBRARIES : 0) |
           (is_set("SANITIZE") ? 0 : NO_SANITIZER) |
           (sanitizers && strstr(sanitizers, "thread") ? 0 : NO_THREAD_SANITIZER) |
           (!on_gpu || is_set("CUW_TEST_OPT_IN") ? OPT_IN_ON_GPU : 0);
}

static bool run_case(int index) {
    const TTest *test = cases[index].test;
    Suite *suite = suite_create(test->file);
    TCase *group = tcase_create(test->name);
    tcase_add_checked_fixture(group, findings_start, findings_stop);
    tcase_add_loop_test(group, test, cases[index].number, cases[index].number + 1);
    tcase_set_timeout(group, TIME_LIMIT_SECONDS);
    suite_add_tcase(suite, group);
    SRunner *runner = srunner_create(suite);
    /* Starting CUDA for each test would take longer than the tests. */
    srunner_set_fork_status(runner, on_gpu ? CK_NOFORK : CK_FORK);
    srunner_run_all(runner, CK_SILENT);
    bool passed = srunner_ntests_run(runner) == 1 && !srunner_ntests_failed(runner);
    if (!passed)
        srunner_print(runner, CK_NORMAL);
    fflush(stdout);
    srunner_free(runner);
    return passed;
}

static void work(const char *pattern, int card) {
    for (int i; (i = tally->next++) < case_count;) {
        const TTest *test = cases[i].test;
        if ((cases[i].needs & WHOLE_CARD) != card ||
            (!strstr(test->file, pattern) && !strstr(test->name, pattern)))
            continue;
        if (cases[i].needs & ~met_needs()) {
            tally->skipped++;
        } else {
            tally->started++;
            tally->passed += run_case(i);
        }
    }
}

static bool wait_for_all(void) {
    bool clean = true;
    for (int status; wait(&status) > 0;) {
        clean &= status == 0;
        if (status)
            printf("a test process ended with wait status 0x%x\n", status);
    }
    return clean;
}

static bool run_workers(const char *pattern, int card, int workers) {
    tally->next = 0;
    fflush(stdout);
    while (workers--)
        if (!fork()) {
            work(pattern, card);
            exit(0);
        }
    return wait_for_all();
}

static bool has_gpu(void) {
    if (!fork())
        exit(strcmp(cuw_backend_name(), "cuda") != 0);
    return wait_for_all();
}

int main(int argc, char **argv) {
    const char *pattern = argc > 2 ? argv[2] : "";
    on_gpu = argc > 1 && !strcmp(argv[1], "cuda");
    setenv("CUWARDEN_OPTIONS", on_gpu ? "backend=cuda:summary=0" : "backend=host:summary=0", 1);
    setenv("BACKEND", on_gpu ? "cuda" : "host", 1);
    if (!on_gpu)
        unsetenv("CUDA_VISIBLE_DEVICES"); /* Some tests need both simulated devices. */
    if (on_gpu && !has_gpu()) {
        puts("the GPU tests need a GPU");
        return 1;
    }
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cpu_set_t cpus;
    if (tally == MAP_FAILED || sched_getaffinity(0, sizeof cpus, &cpus))
        return 1;
    bool clean = run_workers(pattern, 0, (int)cuw_min((size_t)CPU_COUNT(&cpus), MAX_WORKERS));
    clean &= run_workers(pattern, WHOLE_CARD, 1);
    int failed = tally->started - tally->passed;
    printf("%d passed, %d failed, %d skipped\n", tally->passed, failed, tally->skipped);
    return !clean || failed || !tally->passed;
}
