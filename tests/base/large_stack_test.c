/* Which addresses are taken for the thread's own frames, and so are not probed. */
#include "base/threads/large_stack.h"
#include "support/test.h"
#include <pthread.h>

static void ask_elsewhere(void *variable) {
    *(bool *)variable = cuw_stack_holds((uintptr_t)variable, 1);
}

static void *ask(void *other_threads) {
    bool variable = true;
    uintptr_t own = (uintptr_t)&variable;
    ck_assert(!cuw_stack_is_short());
    ck_assert(cuw_stack_holds(own, 1));
    ck_assert(!cuw_stack_holds(own, CUW_GIB) && !cuw_stack_holds(own, SIZE_MAX));
    ck_assert(!cuw_stack_holds(own - 64 * CUW_KIB, 1));
    ck_assert(!cuw_stack_holds((uintptr_t)other_threads, 1));
    cuw_on_large_stack(ask_elsewhere, &variable);
    ck_assert(!variable);
    return NULL;
}

TEST_NEEDING(only_the_frames_in_use_count_as_the_stack, NO_SANITIZER) {
    pthread_t thread;
    char variable = 0;
    ck_assert(!pthread_create(&thread, NULL, ask, &variable));
    pthread_join(thread, NULL);
}
