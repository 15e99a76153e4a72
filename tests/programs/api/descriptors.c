/* Programs that close or redirect their stderr. whole/reports/stderr_test.c runs these in a new
 * folder. */
#include "../scenario.h"
#include <cuwarden/cuwarden.h>
#include <fcntl.h>
#include <unistd.h>

static void work(bool bug) {
    void *block;
    cuw_malloc(&block, 8);
    cuw_memset(block, 0, bug ? 9 : 8);
    cuw_free(block);
}

static void open_data_as_descriptor_2(void) {
    close(STDERR_FILENO);
    REQUIRE(open("data", O_WRONLY | O_CREAT, 0666) == STDERR_FILENO);
    REQUIRE(write(STDERR_FILENO, "results\n", 8) == 8);
}

SCENARIO(closes_before_the_first_call) {
    open_data_as_descriptor_2();
    work(bug);
}

SCENARIO(closes_after_the_first_call) {
    work(false);
    open_data_as_descriptor_2();
    work(bug);
}

SCENARIO(closes_every_descriptor) {
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    open_data_as_descriptor_2();
    work(bug);
}

/* The reader of stderr creates the file "ended" once it has seen the end of the pipe. */
SCENARIO(waits_for_its_reader) {
    work(false);
    open_data_as_descriptor_2();
    for (int tries = 0; access("ended", F_OK); tries++) {
        if (tries == 2000)
            exit(4);
        usleep(10000);
    }
    work(bug);
}

SCENARIO(redirects_with_dup2) {
    REQUIRE(dup2(open("messages", O_WRONLY | O_CREAT, 0666), STDERR_FILENO) == STDERR_FILENO);
    work(bug);
}

SCENARIO(redirects_with_freopen) {
    REQUIRE(freopen("messages", "w", stderr));
    work(bug);
}

SCENARIO(silences_a_library) {
    REQUIRE(freopen("/dev/null", "w", stderr));
    work(bug);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
