/* What the API does over a whole process. whole/programs/process_test.c runs these. */
#include "../scenario.h"
#include <cuwarden/cuwarden.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static float *make_velocity(void) {
    float *velocity;
    REQUIRE(!cuw_new(&velocity, 1000));
    return velocity;
}

static void drop(float *block) {
    cuw_free(block);
}

SCENARIO(overrun) {
    float *block = make_velocity();
    for (int i = 0; i < 40; i++)
        cuw_memset(block, 0, bug ? 8000 : 4000);
    drop(block);
    puts("reached the end");
}

SCENARIO(stale) {
    float *block = make_velocity();
    drop(block);
    cuw_zero(block, 1);
}

SCENARIO(leaks) {
    void *small, *large, *kept;
    for (int i = 0; i < 3; i++)
        cuw_malloc_host(&small, 10);
    cuw_malloc(&large, 1000);
    cuw_malloc(&kept, 5000);
    cuw_keep(kept);
}

SCENARIO(own_status) {
    make_velocity();
    exit(5);
}

SCENARIO(warning) {
    void *block;
    REQUIRE(cuw_malloc(&block, (size_t)1 << 42) == CUW_ERROR_OUT_OF_MEMORY);
}

static float *for_handler, *for_destructor;

static void free_in_handler(void) {
    REQUIRE(!cuw_free(for_handler));
}

__attribute__((destructor)) static void free_in_destructor(void) {
    if (for_destructor)
        REQUIRE(!cuw_free(for_destructor));
}

SCENARIO(late_frees) {
    atexit(free_in_handler);
    for_handler = make_velocity();
    for_destructor = make_velocity();
}

SCENARIO(forks) {
    make_velocity();
    if (!fork())
        exit(0);
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
}

SCENARIO(child_leaks) {
    float *block = make_velocity();
    if (!fork()) {
        void *childs;
        cuw_malloc(&childs, 7);
        exit(0);
    }
    int status;
    REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == 23);
    drop(block);
}

SCENARIO(reset) {
    float *block = make_velocity();
    if (!bug)
        drop(block);
    REQUIRE(!cuw_device_reset());
    if (bug)
        cuw_zero(block, 1);
    drop(make_velocity());
}

SCENARIO(killed) {
    cuw_memset(make_velocity(), 0, 4001);
    raise(SIGKILL);
}

static void abort_job(const cuw_finding *finding, void *status) {
    printf("handler: %s in %s\n", finding->kind, finding->function);
    fflush(stdout);
    cuw_free(&status); /* a finding in the handler must not call it again */
    _exit(*(int *)status);
}

SCENARIO(handler) {
    static int status = 9;
    cuw_set_handler(abort_job, &status);
    cuw_memset(make_velocity(), 0, 4001);
}

static int leaks_are_expected(const cuw_finding *finding, void *unused) {
    (void)unused;
    return !strcmp(finding->kind, "leak");
}

SCENARIO(expected) {
    cuw_set_filter(leaks_are_expected, NULL);
    make_velocity();
}

SCENARIO(hostile_label) {
    void *block;
    cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
    options.label = "<b a=\"1\">&'%s\\\033[2J\n\xff]]>";
    cuw_alloc(&block, 1, &options);
}

SCENARIO(short_heap_block) {
    volatile size_t bytes = bug ? 3996 : 4000;
    float *block = make_velocity(), *host = malloc(bytes);
    cuw_zero(block, 1000);
    cuw_copy(host, block, 1000, CUW_DEVICE_TO_HOST);
    drop(block);
    free(host);
}

SCENARIO(noted_waits) {
    cuw_stream first, second;
    cuw_mirror field;
    REQUIRE(!cuw_stream_create(&first) && !cuw_stream_create(&second));
    REQUIRE(!cuw_mirror_create(&field, 100, 1, 0, first));
    cuw_memset_async(field.device, 1, 100, second);
    if (!bug)
        cuw_note_wait(first, second);
    cuw_mirror_download(&field, 0, CUW_TO_END, CUW_ASYNC);
    if (!bug)
        cuw_note_wait(CUW_THE_HOST, first);
    *(volatile char *)field.host = 0;
    cuw_mirror_destroy(&field);
}

/* The set-up is as long as the growth, but over before the work begins. */
SCENARIO(grows) {
    float *tables[20], *history[100] = {0};
    for (int i = 0; i < 20; i++)
        REQUIRE(!cuw_new(&tables[i], 1) && !cuw_zero(tables[i], 1));
    for (int step = 0; step < 100; step++) {
        float **saved = &history[bug ? step : 0];
        REQUIRE(!cuw_free(*saved) && !cuw_new(saved, 100) && !cuw_zero(*saved, 100));
    }
    for (int i = 0; i < 120; i++)
        drop(i < 100 ? history[i] : tables[i - 100]);
}

SCENARIO(two_labels) {
    cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
    for (int i = 0; i < 2; i++) {
        void *block;
        options.label = i ? "new" : "old";
        cuw_alloc(&block, 10, &options);
    }
}

SCENARIO(peaks) {
    void *early, *large, *late;
    float *block = make_velocity();
    cuw_malloc(&early, 500);
    cuw_free(early);
    printf("large: %s\n", cuw_status_string(cuw_malloc(&large, 9000)));
    cuw_free(large);
    cuw_malloc(&late, 6000);
    cuw_free(late);
    drop(block);
}

SCENARIO(signalled) {
    make_velocity();
    raise(SIGTERM);
    for (int i = 0; i < 600; i++)
        usleep(100000);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
