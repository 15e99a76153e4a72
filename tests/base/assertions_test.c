/* Each kind of assertion ends the process that breaks it. */
#include "base/locks.h"
#include "base/threads/inner_locks.h"
#include "registry/blocks.h"
#include "support/test.h"
#include "sync/clocks.h"
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void take_locks_out_of_order(void) {
    cuw_lock(CUW_LOCK_REPORT);
    cuw_lock(CUW_LOCK_ORDER);
}

static void take_inner_locks_out_of_order(void) {
    cuw_inner_lock_note(CUW_INNER_SHADOW_PAGES, true);
    cuw_inner_lock_note(CUW_INNER_PROGRAM, true);
}

static void take_an_early_lock_under_an_inner_one(void) {
    cuw_inner_lock_note(CUW_INNER_PROGRAM, true);
    cuw_lock(CUW_LOCK_ORDER);
}

static void read_clocks_unlocked(void) {
    cuw_clocks_done((cuw_epoch){0}, true);
}

static void add_block_larger_than_its_extent(void) {
    cuw_blocks_add(&(cuw_block){.base = 64, .start = 64, .bytes = 2, .extent = 1, .label = ""});
}

TEST_CASES(a_broken_invariant_aborts, HOST_BACKEND, 5) {
    void (*const breaks[])(void) = {take_locks_out_of_order, take_inner_locks_out_of_order,
                                    take_an_early_lock_under_an_inner_one, read_clocks_unlocked,
                                    add_block_larger_than_its_extent};
    int status;
    if (!fork()) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        close(STDERR_FILENO);
        breaks[_i]();
        _exit(0);
    }
    ck_assert(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}
