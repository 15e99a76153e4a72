#include "base/text/names.h"
#include "stack/depot.h"
#include "support/test.h"
#include <alloca.h>

TEST(equal_stacks_and_names_are_stored_once) {
    const cuw_stack *stacks[2];
    for (volatile int i = 0; i < 2; i++)
        stacks[i] = cuw_depot_capture("a.c", 1);
    ck_assert_ptr_eq(stacks[0], stacks[1]);
    ck_assert_ptr_ne(stacks[0], cuw_depot_capture("a.c", 1));
    ck_assert_ptr_eq(cuw_names_intern("abc", 9), cuw_names_intern("abcd", 3));
    ck_assert_str_eq(cuw_names_intern("a\xc3\xa9", 2), "a");
}

static const cuw_stack *volatile captured;

/* Captures at the same depth whoever calls it, and leaves the stack that it skips untouched. */
__attribute__((noinline)) static void capture_at(uintptr_t depth) {
    void *volatile array = alloca((uintptr_t)__builtin_frame_address(0) - depth);
    captured = cuw_depot_capture("a.c", array != NULL);
    array = NULL;
}

__attribute__((noinline)) static void capture_through_a_large_frame(uintptr_t depth) {
    volatile char frame[1024];
    frame[0] = 0;
    capture_at(depth);
    frame[0]++;
}

__attribute__((noinline)) static void choose(int which, uintptr_t depth) {
    static void (*volatile const callees[])(uintptr_t) = {capture_through_a_large_frame,
                                                          capture_at};
    callees[which](depth);
    captured = captured;
}

/* The second stack has all the return addresses of the first where they were, some as left-overs.
 */
TEST_NEEDING(a_frame_that_grows_does_not_pass_for_another_stack, NO_SANITIZER) {
    uintptr_t depth = (uintptr_t)__builtin_frame_address(0) - 8192;
    int depths[2];
    for (volatile int i = 0; i < 2; i++) {
        choose(i, depth);
        depths[i] = captured->depth;
    }
    ck_assert_int_eq(depths[0], depths[1] + 1);
}
