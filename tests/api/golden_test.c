/* Golden files. A process passes through each series once, so recorded ones are renamed. */
#include "base/options/options.h"
#include "ops/compare/golden.h"
#include "support/shell.h"
#include <unistd.h>

static char folder[] = "/tmp/cuwarden-golden-XXXXXX";
static int series_number;

static void begin(void) {
    cuw_backend_name(); /* which reads the options */
    memset(folder + sizeof folder - 7, 'X', 6);
    snprintf(cuw_options.golden_dir, sizeof cuw_options.golden_dir, "%s", mkdtemp(folder));
    ASSERT_STATUS(shell("mkdir %s/rank0", folder), 0);
}

static void end(void) {
    cuw_options.golden = CUW_GOLDEN_COMPARE;
    shell("rm -r %s", folder);
}

/* A name that is new to this process, for what the last one holds. */
static const char *next_run(size_t mode) {
    static char name[32];
    shell("cd %s/rank0; for file in s%d.*; do mv $file s%d.${file#*.}; done", folder, series_number,
          series_number + 1);
    snprintf(name, sizeof name, "s%d", ++series_number);
    cuw_options.golden = mode;
    return name;
}

static const double values[2][3] = {{0, 0.5, 1}, {1.5, 2, 2.5}};

TEST(either_side_is_compared_with_what_the_other_recorded) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_DOUBLE), pitched = options;
    double *device, near[2][3];
    begin();
    options.shape[0] = 3;
    pitched.rows = 2;
    ASSERT_OK(cuw_malloc_pitch(&device, &pitched.pitch[0], sizeof *values, 2));
    ASSERT_OK(cuw_memcpy_2d(device, pitched.pitch[0], values, sizeof *values, sizeof *values, 2,
                            CUW_INFER));
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_RECORD), device, 3, &pitched));
    ASSERT_STATUS(shell("cmp %s/rank0/* tests/samples/numpy/rows.npy", folder), 0);
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), values, 6, &options));
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), device, 3, &pitched));
    ((double *)memcpy(near, values, sizeof near))[4] += 0.125;
    ASSERT_FAILS(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), near, 6, &options), "mismatch",
                 "(1, 1): 2 against 2.125");
    options.absolute = 0.125;
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), near, 6, &options));
    ASSERT_OK(cuw_free(device));
    end();
}

static const struct {
    const char *command, *cause;
} files[] = {
    {"cp $S/rows.npy $F", NULL},
    {"cp $S/columns.npy $F", "holds float64 of shape (3, 2) in Fortran's order, and this run"},
    {"sed 's/(3, 2)/(2, 3)/' $S/columns.npy >$F",
     "4 of 6 elements differ, first at (1, 0): 1 against 0.5"},
    {"cp $S/version2.npy $F", NULL},
    {"true", "No such file"},
    {"touch $F", "it is empty"},
    {"head -c 170 $S/rows.npy >$F", "cut short"},
    {"head -c 50 $S/rows.npy >$F", "cut short"},
    {"cat $S/rows.npy $S/rows.npy >$F", "longer than its header says"},
    {"echo version https://git-lfs >$F", "not a .npy file"},
    {"sed 's/(2, 3)/(3, 2)/' $S/rows.npy >$F",
     "holds float64 of shape (3, 2), and this run has float64 of shape (2, 3)"},
    {"sed 's/<f8/<i8/' $S/rows.npy >$F", "it holds int64"},
    {"sed 's/<f8/>f8/' $S/rows.npy >$F", "not little-endian"},
    {"sed 's/shape/shope/' $S/rows.npy >$F", "its header is not"},
};

TEST_CASES(numpys_files_are_read_and_bad_ones_never_pass, 0, CUW_COUNT(files)) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_DOUBLE);
    options.shape[0] = 3;
    begin();
    const char *name = next_run(CUW_GOLDEN_COMPARE);
    shell("export LC_ALL=C; S=tests/samples/numpy F=%s/rank0/%s.000000.npy; %s", folder, name,
          files[_i].command);
    if (files[_i].cause)
        ASSERT_FAILS(cuw_expect_golden(name, values, 6, &options), "mismatch", files[_i].cause);
    else
        ASSERT_OK(cuw_expect_golden(name, values, 6, &options));
    end();
}

/* The same array has its first index fastest with CUW_ONE_BASED, and otherwise its last. */
TEST_CASES(a_file_in_the_other_order_is_compared_by_index, 0, 2) {
    cuw_compare_options in_c = CUW_COMPARE_OPTIONS_INIT(CUW_INT32), in_fortran = in_c;
    int32_t c[2][3][2], fortran[2][3][2];
    for (int i = 0; i < 12; i++)
        c[i / 6][i / 2 % 3][i % 2] = fortran[i % 2][i / 2 % 3][i / 6] = i;
    in_c.shape[0] = in_fortran.shape[0] = 2;
    in_c.shape[1] = in_fortran.shape[1] = 3;
    in_fortran.flags = CUW_ONE_BASED;
    const void *recorded = _i ? c : fortran, *same = _i ? fortran : c;
    const cuw_compare_options *recording = _i ? &in_c : &in_fortran,
                              *other = _i ? &in_fortran : &in_c;
    begin();
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_RECORD), recorded, 12, recording));
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), same, 12, other));
    /* The same bytes, in the other order, are the transposed array. */
    ASSERT_FAILS(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), recorded, 12, other), "mismatch",
                 "6 of 12 elements differ");
    end();
}

TEST(only_replace_changes_a_series) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_DOUBLE);
    begin();
    const char *name = next_run(CUW_GOLDEN_RECORD);
    for (int step = 0; step < 2; step++)
        ASSERT_OK(cuw_expect_golden(name, values[0], 3, &options));
    name = next_run(CUW_GOLDEN_RECORD);
    for (int step = 0; step < 3; step++)
        ASSERT_FAILS(cuw_expect_golden(name, values[1], 3, &options), "bad-argument",
                     "the series exists");
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), values[0], 3, &options));
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_REPLACE), values[1], 3, &options));
    cuw_golden_conclude(0);
    ck_assert_str_eq(shell("ls %s/rank0 | wc -l", folder).output, "1\n");
    ASSERT_OK(cuw_expect_golden(next_run(CUW_GOLDEN_COMPARE), values[1], 3, &options));
    end();
}

TEST(a_recording_that_fails_leaves_no_file) {
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_DOUBLE);
    double *device;
    begin();
    ASSERT_OK(cuw_new(&device, 3, CUW_ZERO));
    const char *name = next_run(CUW_GOLDEN_RECORD);
    ASSERT_FAILS(cuw_expect_golden(name, device, 4, &options), "out-of-bounds", "\"device\"");
    ASSERT_FAILS(cuw_expect_golden("../up", device, 3, &options), "bad-argument",
                 "cannot be used in a file name");
    shell("ln -s /dev/full %s/rank0/%s.000001.npy.%d.part", folder, name, getpid());
    ASSERT_FAILS(cuw_expect_golden(name, device, 3, &options), "bad-argument", "No space left");
    options.shape[0] = 2;
    ASSERT_FAILS(cuw_expect_golden(name, device, 3, &options), "bad-argument", "does not divide");
    ck_assert_str_eq(shell("ls %s/rank0", folder).output, "");
    ASSERT_OK(cuw_free(device));
    end();
}

TEST(a_typed_mirror_compares_as_numbers) {
    cuw_mirror field;
    ASSERT_OK(cuw_mirror_create_typed(&field, 10, CUW_FLOAT, 0, NULL));
    ck_assert_ptr_nonnull(field.host);
    ((float *)field.host)[3] = 1.5F;
    ASSERT_FAILS(cuw_mirror_expect_equal(&field), "mismatch",
                 "1 of 10 elements differ, first at index 3: 1.5 against 0");
    ASSERT_OK(cuw_mirror_fill_host(&field, 0xff, 0, CUW_TO_END, 0)); /* NaNs */
    ASSERT_OK(cuw_mirror_upload(&field, 0, CUW_TO_END, 0));
    ASSERT_OK(cuw_mirror_expect_equal(&field));
    ASSERT_OK(cuw_mirror_destroy(&field));
}
