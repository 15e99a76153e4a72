/* What is no plain block: arrays, mappings, graphs' nodes, and handles. */
#include "whole/twins.h"

static const twins everywhere[] = {
    {"array_copy_overruns_the_host", "out-of-bounds", "past the end of a 64-byte heap block", 23},
    {"array_copy_leaves_its_row", "out-of-bounds",
     "8 bytes of a row from offset 10 of a CUDA array that has 16", 23},
    {"array_leaks", "leak", "64 bytes in 1 device block \"CUDA array\"", 23},
    {"array_is_freed_twice", "double-free", "\"CUDA array\", which is already freed", 23},
    {"fill_node_overruns", "out-of-bounds", "writes 4 bytes past the end", 23},
    {"copy_node_is_moved_to_a_new_block", "use-after-free", "freed at:", 23},
    {"copy_node_races_with_a_stream", "stream-race", "that reads it", 23},
    {"allocation_node_leaks", "leak", "3000 bytes in 1 ", 23},
    {"fixed_set_of_handles_is_kept", NULL, "errors 0"},
};

TEST_CASES(arrays_and_nodes_are_checked_like_blocks, NEEDS_RUN, 2 * CUW_COUNT(everywhere)) {
    check_twins((_i % 2 ? gpu_command : runtime_command)(""), &everywhere[_i / 2]);
}

static const twins mapped[] = {
    {"fill_leaves_the_mappings", "out-of-bounds", "1 byte past the end of a 4194304-byte mapped",
     23},
    {"mapping_is_used_after_it_is_unmapped", "use-after-free", "mapped block at offset 0", 23},
    {"mapping_leaks", "leak", "2097152 bytes in 1 mapped block", 23},
};

TEST_CASES(mappings_that_touch_are_one_block, NEEDS_RUN, 2 * CUW_COUNT(mapped)) {
    check_twins(gpu_command(_i % 2 ? "--exact" : ""), &mapped[_i / 2]);
}

TEST_NEEDING(handles_that_pile_up_are_a_warning, NEEDS_RUN) {
    outcome ran = check_twins(
        runtime_command(""), &(twins){"handles_are_made_in_each_step", "leak",
                                      "WARNING: cuwarden: leak: 20 streams from one call path", 0});
    ASSERT_HAS(ran.output, "20 events");
    ASSERT_HAS(ran.output, "20 graphs");
    ASSERT_HAS(ran.output, "20 executable graphs");
    ck_assert_int_eq(number_of(record_of(&ran, "summary", 0), "warnings"), 4);
}
