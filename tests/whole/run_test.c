/* Unmodified programs under `cuwarden run`. */
#include "whole/twins.h"

static const twins everywhere[] = {
    {"wrong_direction_goes_ahead", "wrong-direction", "device-to-host copy", 23},
    {"pageable_as_device_is_refused", "wrong-direction", "pageable host memory", 23},
    {"overrun_gets_cudas_status", "out-of-bounds", "1 byte past the end of a 3000-byte", 23},
    {"peer_overrun", "out-of-bounds", "reads 1 byte past", 23},
    {"fill_2d_overrun", "out-of-bounds", "31 rows of 10 bytes", 23},
    {"copy_3d_offset_overrun", "out-of-bounds", "reads 256 bytes past", 23},
    {"batch_overrun", "out-of-bounds", "copy of 3001 bytes", 23},
    {"variable_overrun", "out-of-bounds", "100-byte", 23},
    {"heap_interior_overrun", "out-of-bounds", "1-byte heap block", 23},
    {"every_allocator_overrun", "out-of-bounds", "512-byte heap block", 23},
    {"usable_size_is_usable", NULL, "errors 0"},
    {"new_still_throws", NULL, "errors 0"},
    {"download_to_read_only", "wrong-space", "read-only", 23},
    {"upload_across_a_hole", "out-of-bounds", "only 4096 bytes", 23},
    {"mapped_memory_as_device", NULL, "errors 0"},
    {"stale_pinned_pointer", "use-after-free", "freed at:", 23},
    {"address_kept_across_reset", "use-after-free", "a device reset took it", 23},
    {"ordered_block_survives_reset", "leak", "still live at exit", 23},
    {"pool_block_leaks", "leak", "1 stream-ordered block", 23},
    {"pinned_given_to_delete", "mismatched-free", "cudaFreeHost", 23},
    {"registered_block_reallocated", "mismatched-free", "still registered", 23},
    {"host_writes_device_memory", "wrong-space", "which is device memory", 128 + 11},
    {"own_handler_gets_the_signal", "wrong-space", "#0 own_handler_gets_the_signal", 23},
};

TEST_CASES(run_finds_the_fault_and_spares_its_twin, NEEDS_RUN, CUW_COUNT(everywhere)) {
    check_twins(runtime_command(""), &everywhere[_i]);
}

static const twins measuring[] = {{"freed_memory_looks_freed", NULL, "errors 0"},
                                  {"sizes_itself_to_the_card", NULL, "errors 0"}};

TEST_CASES(free_memory_is_as_the_program_left_it, NEEDS_RUN | WHOLE_CARD, CUW_COUNT(measuring)) {
    check_twins(runtime_command(""), &measuring[_i]);
}

TEST_NEEDING(a_card_can_be_made_smaller, NEEDS_RUN) {
    check_twins(runtime_command("--card-size 64M"),
                &(twins){"sees_a_small_card", NULL, "1048576 bytes in 1 block"});
}

TEST_NEEDING(run_checks_managed_memory, NEEDS_RUN | OPT_IN_ON_GPU) {
    check_twins(runtime_command(""), &(twins){"managed_memory", "out-of-bounds", "managed", 23});
}

static const twins on_gpu[] = {
    {"imported_block_after_close", "use-after-free", "opened at:", 23},
    {"graph_block_outlives_its_graph", NULL, "errors 0"},
    {"chosen_pool_serves", NULL, "errors 0"},
};

TEST_CASES(run_covers_what_only_a_gpu_has, NEEDS_RUN | GPU, CUW_COUNT(on_gpu)) {
    check_twins(runtime_command(""), &on_gpu[_i]);
}

TEST_CASES(a_shared_runtime_with_per_thread_streams_is_hooked, NEEDS_RUN | GPU, 5) {
    check_twins(RUN "$BUILD/tests/runtime-shared", &everywhere[_i + 2]);
}

static const twins handles[] = {{"blas_handle_leaks", "leak", "cublasCreate", 23},
                                {"fft_plan_leaks", "leak", "cufftPlan1d", 23},
                                {"library_keeps_its_tables", "leak", "curandCreateGenerator", 23}};

TEST_CASES(only_a_librarys_handles_leak, NEEDS_RUN | GPU | MATH_LIBRARIES, CUW_COUNT(handles)) {
    check_twins(RUN "$BUILD/tests/libraries", &handles[_i]);
}

static const char *const allocators[] = {"libjemalloc.so.2 -B$DEPS_LIB", "libasan.so"};

TEST_CASES(the_heap_is_watched_beside_another_allocator, NEEDS_RUN | HOST_BACKEND,
           CUW_COUNT(allocators)) {
    char command[512];
    snprintf(command, sizeof command,
             "ASAN_OPTIONS=detect_leaks=0 " RUN "--dry sh -c 'LD_PRELOAD=$LD_PRELOAD:$($CC "
             "-print-file-name=%s) exec \"$0\" \"$@\"' $BUILD/tests/runtime-shared",
             allocators[_i]);
    check_twins(command, &(twins){"every_allocator_overrun", "out-of-bounds", "512-byte", 23});
    ASSERT_LACKS(shell("%s usable_size_is_usable", command).output, "cannot be preloaded");
}

static const twins hooked[] = {
    {"looked_up", "out-of-bounds", "copy of 1001 bytes", 23},
    {"looked_up_per_thread", "out-of-bounds", "copy of 1001 bytes", 23},
    {"looked_up_unknown_version", NULL, "this form of cuMemcpyHtoD"},
    {"other_lookups_are_untouched", NULL, "errors 0"},
    {"word_fill", "out-of-bounds", "fill of 1004 bytes", 23},
    {"pitched_fill", "out-of-bounds", "2 bytes past", 23},
    {"offset_2d_copy", "out-of-bounds", "1 byte past", 23},
    {"peer_copy", "out-of-bounds", "reads 1 byte past", 23},
    {"freed_twice", "double-free", "cuMemFree", 23},
    {"live_at_reset", "leak", "at a device reset", 23},
    {"copy_with_attributes", "out-of-bounds", "copy of 1001 bytes", 23},
    {"volume_copy_with_attributes", "out-of-bounds", "11 layers of", 23},
    {"newer_host_function_orders_work", "stream-race", "that writes it", 23},
    {"counted_calls", NULL, SUMMARY_HAS "{\"cuStreamAttachMemAsync\":2}"},
};

TEST_CASES(the_hooks_check_a_program_that_uses_the_driver, NEEDS_HOOKS_AS_GPU, CUW_COUNT(hooked)) {
    check_twins(driver_command(""), &hooked[_i]);
}
