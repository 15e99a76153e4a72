/* Programs that are built with -rdc, and bounds in called functions and on the device's heap. */
#include "whole/twins.h"

static const struct {
    twins pair;
    const char *mark;
} faults[] = {
    {{"block_in_a_function", "kernel-overflow", "just past the end of a 32-byte device", 23},
     "put"},
    {{"another_block_in_a_function", "kernel-overflow", "at offset 4 of", 23}, "put"},
    {{"shared_array_in_a_function", "kernel-overflow", "32-byte shared array \"left\"", 23}, "put"},
    {{"dynamic_shared_in_a_function", "kernel-overflow", "32 bytes of dynamic shared", 23}, "put"},
    {{"local_array_in_a_function", "kernel-overflow", "bytes of local memory", 23}, "put"},
    {{"variable_in_a_function", "kernel-overflow", "32-byte device variable \"table\"", 23}, "put"},
    {{"constant_in_a_function", "kernel-overflow", "16-byte constant array \"weights\"", 23},
     "get"},
    {{"heap_block_of_an_earlier_kernel", "kernel-overflow",
      "thread (50,0,0) of block (0,0,0) reads 4 bytes just past the end of its 8004 bytes", 23},
     "get"},
    {{"heap_block_is_freed_by_an_earlier_kernel", "use-after-free", "the device's malloc", 23},
     "get"},
    {{"heap_block_is_freed_by_a_function", "use-after-free", "the device's malloc", 23},
     "free_and_write"},
    {{"heap_block_is_an_argument", "kernel-overflow", "the end of its 164 bytes", 23}, "put"},
    {{"object_is_deleted_by_its_base", "use-after-free", "the device's malloc", 23},
     "delete_and_write"},
    {{"heap_block_is_freed_twice", "invalid-free", "which is no live block", 23}, "release"},
    {{"another_heap_block", "kernel-overflow", "its 164 bytes of memory from the device's", 23},
     "put"}};

static const char *const habits[] = {"names_keep_their_meaning", "array_that_starts_at_one",
                                     "heap_block_that_starts_at_one",
                                     "atomic_load_of_the_last_byte"};

/* The second program's library is compiled with -G. */
static const char *command(const char *flags, bool is_mixed) {
    static char text[512];
    const char *program = is_mixed ? "units-mixed" : "units";
    if (!test_on_gpu())
        return as_gpu_command(flags, "exact=1", program);
    snprintf(text, sizeof text, RUN "--exact %s $BUILD/tests/%s", flags, program);
    return text;
}

TEST_CASES(bounds_follow_a_pointer_into_another_unit, NEEDS_HOOKS_AS_GPU, 2 * CUW_COUNT(faults)) {
    char *place = marked_place(faults[_i / 2].mark, "units*");
    outcome ran = check_twins(command("--replay=0", _i % 2), &faults[_i / 2].pair);
    ASSERT_HAS(ran.output, place);
    free(place);
}

TEST_NEEDING(bounds_follow_a_pointer_in_a_struct, NEEDS_HOOKS_AS_GPU) {
    check_twins(command("--replay=0", false),
                &(twins){"shared_array_in_a_struct", "kernel-overflow", "array \"left\"", 23});
}

TEST_CASES(linked_units_behave_as_before, NEEDS_HOOKS_AS_GPU, 2 * CUW_COUNT(habits)) {
    outcome ran =
        check_twins(command("", _i % 2), &(twins){habits[_i / 2], NULL, " in every access"});
    ASSERT_LACKS(ran.output, "without usable PTX");
    ASSERT_LACKS(ran.output, "device heap");
}

TEST_NEEDING(units_keep_their_own_string_literals, NEEDS_HOOKS_AS_GPU) {
    ASSERT_HAS(shell("%s names_keep_their_meaning", command("", false)).output,
               "user 7\nlibrary 5\n");
}

/* The kernel that is left out allocates at addresses which the map may know as freed. */
TEST_NEEDING(a_heap_that_an_unchecked_kernel_uses_is_counted, NEEDS_HOOKS_AS_GPU) {
    outcome ran = shell(
        "%s heap_block_is_freed_by_an_earlier_kernel bug",
        test_on_gpu() ? command("--replay=0 --exact-skip='free_rows*'", false)
                      : as_gpu_command("--replay=0", "exact=1:exact_skip=free_rows", "units"));
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "1 device heap whose blocks could not all be recorded");
}

TEST_CASES(a_replay_follows_calls_into_another_unit, NEEDS_HOOKS_AS_GPU, 2) {
    char text[256];
    snprintf(text, sizeof text, RUN "$BUILD/tests/units%s", _i ? "-mixed" : "");
    check_twins(
        test_on_gpu() ? text : as_gpu_command("", "", _i ? "units-mixed" : "units"),
        &(twins){"shared_array_in_a_struct", "kernel-overflow", "shared array \"left\"", 23});
}
