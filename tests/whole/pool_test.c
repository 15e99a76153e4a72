/* Sub-blocks in kernels, and the annotations that declare and name them. */
#include "whole/twins.h"

static const twins in_kernels[] = {
    {"sub_block_overruns_its_neighbour", "kernel-overflow", "just past the end of \"middle\"", 23},
    {"sub_block_underruns_its_neighbour", "kernel-overflow", "before the start of \"middle\"", 23},
    {"sub_block_overruns_into_the_arena", "kernel-overflow", "just past the end of \"right\"", 23},
    {"loaded_pointer_leaves_its_sub_block", "kernel-overflow", "at offset 0 of \"middle\"", 23},
    {"kernel_uses_a_returned_sub_block", "use-after-free", "of \"middle\", after it was freed", 23},
    {"inner_sub_block_is_overrun", "kernel-overflow", "just past the end of \"flux\"", 23},
    {"inner_sub_block_is_reused_in_another_stream", "stream-race", "writes \"new\"", 23},
    {"empty_sub_blocks_come_and_go", "invalid-free", "arena", 23},
    {"sub_block_is_returned_during_a_capture", NULL, "errors 0"},
};

TEST_CASES(sub_blocks_need_no_room_between_them, NEEDS_RUN, CUW_COUNT(in_kernels)) {
    check_twins(layers_command(true), &in_kernels[_i]);
}

static const twins annotated[] = {
    {"region_is_resized", "out-of-bounds", "1 byte past the end of \"spectrum\"", 23},
    {"region_is_empty_for_a_while", "out-of-bounds", "1 byte past the end of a 200-byte", 23},
    {"region_is_returned_during_a_capture", "use-after-free", "fill of 1 byte", 23},
    {"region_is_used_after_a_reset", "use-after-free", "\"wide\" at offset 0", 23},
    {"region_is_unregistered_twice", "double-free", "already taken back", 23},
    {"region_outlives_the_region_around_it", "leak", "\"flux\" still live when its arena", 23},
    {"plain_block_is_named", "out-of-bounds", "1 byte past the end of \"mesh\"", 23},
};

TEST_CASES(nvtx_declares_pools, NEEDS_RUN | NVTX_MEMORY, CUW_COUNT(annotated)) {
    check_twins(layers_command(false), &annotated[_i]);
}

static const twins view = {
    "view_is_overrun", "kernel-overflow",
    "in kernel \"advect <x>\", thread (0,0,0) of block (0,0,0) writes 4 bytes, "
    "4 bytes before the start of \"density\"",
    23};

TEST_NEEDING(kokkos_names_views_and_kernels, NEEDS_RUN) {
    outcome ran = check_twins(layers_command(true), &view);
    ASSERT_HAS(ran.output, "fences 0");
}

TEST_CASES(the_users_kokkos_tool_keeps_working, NEEDS_RUN, 2) {
    char command[1024];
    snprintf(command, sizeof command,
             "$CC -shared -fPIC tests/programs/kokkos_tool.c -o $WORK/tool.so; %s=$WORK/tool.so %s",
             _i ? "KOKKOS_TOOLS_LIBS" : "KOKKOS_PROFILE_LIBRARY", layers_command(true));
    outcome ran = check_twins(command, &view);
    ASSERT_HAS(ran.output, "fences 1\nthe tool begins advect <x>\nthe tool ends 41");
}
