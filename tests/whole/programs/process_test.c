/* Exit statuses, text and logs of programs that use the API. */
#include "support/shell.h"

static outcome run_program(const char *options, const char *program) {
    return shell("CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs:%s $BUILD/tests/%s", options,
                 program);
}

TEST(a_clean_run_exits_0_and_counts_its_checks) {
    outcome ran = run_program("", "process overrun ok");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "cuwarden: errors 0, warnings 0; checked 1 allocation, 40 fills");
    ASSERT_HAS(ran.output, test_on_gpu() ? "fills\n" : "; kernels did not run (--cpu runs them)\n");
    ck_assert_int_eq(number_of(record_of(&ran, "start", 0), "format"), 1);
    ck_assert_int_eq(number_of(record_of(&ran, "summary", 0), "fills"), 40);
    ck_assert_ptr_null(record_of(&ran, "finding", 0));
}

TEST(a_report_names_the_fault_the_block_and_both_stacks) {
    outcome ran = run_program("", "process overrun");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output,
               "==ERROR: cuwarden: out-of-bounds: fill of 8000 bytes writes 4000 bytes "
               "past the end of \"velocity\"\n    #0 overrun tests/programs/api/process.c:");
    ASSERT_HAS(ran.output, "allocated at:\n    #0 make_velocity tests/programs/api/process.c:10\n");
    ASSERT_HAS(ran.output, "hint: the fill is exactly 2 times the block");
    ASSERT_HAS(ran.output,
               "SUMMARY: cuwarden: out-of-bounds tests/programs/api/process.c:21 in overrun");
    ASSERT_HAS(ran.output, "reached the end");
    json_t *frame = top_frame(finding_of(&ran, "out-of-bounds"), "fault");
    ck_assert_int_eq(number_of(frame, "line"), 21);
    ASSERT_HAS(text_of(frame, "module"), "tests/process");
    ck_assert_int_gt(number_of(frame, "offset"), 0);
    json_t *finding = finding_of(&ran, "out-of-bounds");
    ASSERT_HAS(ran.output, text_of(finding, "address"));
    ck_assert(*text_of(finding, "address") && !number_of(finding, "offset") &&
              number_of(finding, "size") == 8000);
}

TEST(repeats_are_folded_and_counted) {
    outcome ran = run_program("", "process overrun");
    ck_assert_ptr_null(record_of(&ran, "finding", 1));
    ck_assert_int_eq(number_of(record_of(&ran, "repeats", 2), "count"), 40);
    ASSERT_HAS(ran.output, "seen 40 times: out-of-bounds");
}

TEST(a_stale_pointer_shows_where_it_was_freed) {
    outcome ran = run_program("", "process stale");
    ck_assert_str_eq(text_of(top_frame(finding_of(&ran, "use-after-free"), "free"), "function"),
                     "drop");
}

TEST(leaks_at_exit_come_largest_first) {
    outcome ran = run_program("", "process leaks");
    ASSERT_STATUS(ran, 23);
    ck_assert_int_eq(number_of(record_of(&ran, "finding", 0), "bytes"), 1000);
    ck_assert_int_eq(number_of(record_of(&ran, "finding", 1), "blocks"), 3);
    ck_assert_ptr_null(record_of(&ran, "finding", 2));
}

static const struct {
    const char *options, *program;
    int status, findings;
    const char *text;
} endings[] = {
    {"", "process own_status", 5, 1, "leak"},
    {"", "process warning", 0, 1, "WARNING: cuwarden: out-of-memory"},
    {"", "process late_frees", 0, 0, SUMMARY_HAS "\"frees\":2,"},
    {"", "process forks", 23, 1, "leak"},
    {"", "process reset ok", 0, 0, "errors 0"},
    {"", "process reset", 23, 2, "taken by the device reset at:\n    #0 reset"},
    {"", "process killed", 137, 1, "out-of-bounds"},
    {"", "process handler", 9, 2, "handler: out-of-bounds in handler"},
    {"", "process expected", 0, 0, "expected 1"},
    {"exitcode=7", "process leaks", 7, 2, "leak"},
    {"exitcode=0", "process leaks", 0, 2, "leak"},
    {"leaks=0", "process leaks", 0, 0, "errors 0"},
    {"max_reports=1", "process leaks", 23, 2, "past max_reports 1"},
    {"halt_on_error=1", "process overrun", 23, 1, "errors 1,"},
    {"halt_on_error=1", "process leaks", 23, 2, "errors 2,"},
    {"halt_on_error=1", "process own_status", 5, 1, "leak"},
    {"", "process noted_waits", 0, 0, "errors 0"},
    {"races=on", "process noted_waits ok", 0, 0, SUMMARY_HAS "\"watched_transfers\":1,"},
    {"warning=Leak", "process leaks", 0, 2, "WARNING: cuwarden: leak"},
    {"error=out-of-memory", "process warning", 23, 1, "ERROR: cuwarden: out-of-memory"},
    {"off=overlap,leak", "process leaks", 0, 0, "suppressed 2"},
    {"off=leak:off=overlap", "process leaks", 0, 0, "suppressed 2"},
    {"off=leak:error=leak:warning=leak", "process leaks", 0, 2, "WARNING: cuwarden: leak"},
    {"off=laek", "process leaks", 2, 0, "\"laek\" is not a kind"},
    {"", "process grows", 0, 0,
     "kept rising at these call sites, up to:\n40000 bytes in 100 blocks"},
    {"error=growth", "process grows", 23, 1, "growth: the memory of one call site"},
    {"error=growth", "process grows ok", 0, 0, "errors 0"},
    {"peak_budget=13000", "process peaks", 0, 0, "large: ok"},
    {"peak_budget=12999", "process peaks", 23, 1, "over-budget: 13000 bytes"},
    {"card_size=12999", "process peaks", 0, 1, "4000 bytes in 1 block \"velocity\", allocated at:"},
    {"fail_allocation=3", "process peaks", 0, 1, "large: out-of-memory"},
    {"dump_signal=term", "process signalled", 128 + 15, 0, "blocks are:\n4000 bytes in 1 block"},
    {"help=1", "process overrun ok", 0, 0, "halt_on_error=0|1"},
    {"colour=1", "process overrun ok", 2, 0, "unknown option \"colour\""},
    {"suppressions=/none", "process overrun ok", 2, 0, "/none: No such file"},
    {"log_dir=/dev/null/logs", "process leaks", 23, 0, "cannot write the log"},
};

TEST_CASES(a_process_ends_as_it_should, 0, CUW_COUNT(endings)) {
    outcome ran = run_program(endings[_i].options, endings[_i].program);
    ASSERT_STATUS(ran, endings[_i].status);
    assert_says(&ran, endings[_i].text);
    ck_assert(!endings[_i].findings || record_of(&ran, "finding", endings[_i].findings - 1));
    ck_assert_ptr_null(record_of(&ran, "finding", endings[_i].findings));
}

TEST_NEEDING(a_forked_child_reports_only_its_own, HOST_BACKEND) {
    outcome ran = run_program("", "process child_leaks");
    ASSERT_STATUS(ran, 0);
    ck_assert_int_eq(ran.logs, 2);
    ck_assert_int_eq(number_of(finding_of(&ran, "leak"), "bytes"), 7);
    ck_assert_ptr_null(record_of(&ran, "finding", 1));
}

TEST(a_suppression_names_a_function) {
    outcome ran = shell("echo leak:make_vel >$WORK/s; CUWARDEN_OPTIONS=backend=$BACKEND:"
                        "suppressions=$WORK/s $BUILD/tests/process forks");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "suppressed 1");
}

/* The report is made in a signal handler, of which ThreadSanitizer warns on principle. */
TEST(an_api_user_who_asks_for_races_gets_them) {
    outcome ran =
        shell("TSAN_OPTIONS=report_signal_unsafe=0 CUWARDEN_OPTIONS=backend=$BACKEND:races=on "
              "$BUILD/tests/process noted_waits");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "host code writes \"field\"");
    ASSERT_HAS(ran.output, "errors 2,");
}

TEST(the_log_says_who_held_the_peak) {
    outcome ran = run_program("", "process peaks");
    ck_assert_str_eq(text_of(record_of(&ran, "holder", 0), "label"), "large");
    ck_assert_int_eq(number_of(record_of(&ran, "holder", 1), "bytes"), 4000);
    ck_assert_ptr_null(record_of(&ran, "holder", 2));
    long long most = 0;
    for (int i = 0; record_of(&ran, "memory", i); i++)
        most = (long long)cuw_max(most, number_of(record_of(&ran, "memory", i), "peak"));
    ck_assert_int_eq(most, 13000);
}

TEST(a_suppressed_label_does_not_hide_the_others_of_its_site) {
    outcome ran =
        shell("echo 'leak:^old$' >$WORK/s; CUWARDEN_OPTIONS=backend=$BACKEND:suppressions=$WORK/s "
              "$BUILD/tests/process two_labels");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "10 bytes in 1 device block \"new\" still");
}

TEST(used_and_unused_suppressions_are_listed) {
    outcome ran = shell("printf 'leak:nothing\\n*:velocity' >$WORK/s; "
                        "CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs:suppressions=$WORK/s "
                        "$BUILD/tests/process overrun");
    ASSERT_HAS(ran.output, "suppression unused: leak:nothing");
    ASSERT_HAS(ran.output, "suppression used 40 times: *:velocity");
    ck_assert_int_eq(number_of(record_of(&ran, "suppression", 1), "count"), 40);
}

TEST_CASES(the_rank_comes_from_the_launcher, 0, 3) {
    static const char *const variables[] = {"SLURM_PROCID=0 OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    outcome ran = shell(
        "%s=12 CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs $BUILD/tests/process stale",
        variables[_i]);
    ASSERT_HAS(ran.output, "in stale on rank 12\n");
    ck_assert_int_eq(number_of(record_of(&ran, "start", 0), "rank"), 12);
}

TEST(a_label_stays_text) {
    outcome ran = run_program("", "process hostile_label");
    ASSERT_HAS(ran.output, "&'%s\\\\x1b[2J\\x0a\\xff]]>");
    ck_assert_str_eq(text_of(finding_of(&ran, "leak"), "label"),
                     "<b a=\"1\">&'%s\\\033[2J\n\xef\xbf\xbd]]>");
}

TEST(the_cuda_backend_needs_a_gpu_and_auto_says_what_it_chose) {
    const char *hidden = "CUDA_VISIBLE_DEVICES= CUWARDEN_OPTIONS=backend";
    outcome ran = shell("%s=cuda $BUILD/tests/process leaks", hidden);
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "backend=cuda, but there is no GPU");
    ran = shell("%s=auto $BUILD/tests/process overrun ok", hidden);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "using the host backend");
}

static const struct {
    const char *program, *text;
    int status;
} beside_cuda[] = {
    {"renamed keeps_the_per_thread_stream", "errors 0", 0},
    {"renamed mixes_with_plain_calls", ": 1 block freed by plain CUDA", 0},
    {"renamed a_free_waits_for_kernels", "errors 0", 0},
    {"renamed plain_reset ok", "errors 0", 0},
    {"renamed plain_reset", "still live at a device reset", 23},
    {"renamed kernel_fault", "cuwarden: kernel-fault", 23},
};

TEST_CASES(the_api_works_beside_plain_cuda, GPU | NO_SANITIZER, CUW_COUNT(beside_cuda)) {
    outcome ran = run_program("", beside_cuda[_i].program);
    ASSERT_STATUS(ran, beside_cuda[_i].status);
    ASSERT_HAS(ran.output, beside_cuda[_i].text);
}

TEST(the_pool_example_finds_its_planted_bug) {
    outcome ran = shell("$BUILD/examples/arena && $BUILD/examples/arena overrun");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "4000 bytes past the end of \"flux\"");
}

TEST(the_demo_finds_its_planted_bugs) {
    outcome ran = shell("docs/examples/demo $BUILD/examples/heat");
    ASSERT_STATUS(ran, 0);
}
