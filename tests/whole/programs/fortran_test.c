/* The Fortran module. */
#include "support/shell.h"

#define GFORTRAN                                                                            \
    "gfortran -std=f2018 -J$WORK include/cuwarden/cuwarden.f90 %s -L$BUILD/lib -lcuwarden " \
    "-Wl,-rpath,$BUILD/lib "
#define OPTIONS "export CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs; "
#define ARRAYS "$BUILD/tests/arrays-%d "

static const char *const builds[] = {"tests/programs/api/arrays.f90 -g -fcheck=bounds",
                                     "tests/programs/api/arrays.f90 -g -O2"};

TEST_CASES(the_module_checks_whole_arrays, NO_SANITIZER | FORTRAN, CUW_COUNT(builds)) {
    outcome ran = shell(OPTIONS GFORTRAN "-o " ARRAYS "&& " ARRAYS "correct", builds[_i], _i, _i);
    ASSERT_STATUS(ran, 0);
    ck_assert_msg(!record_of(&ran, "finding", 0), "%.3000s", ran.output);

    ran = shell(OPTIONS "CUWARDEN_OPTIONS=$CUWARDEN_OPTIONS:golden=record:golden_dir=$WORK " ARRAYS
                        "findings; status=$?; "
                        "cd $WORK/rank0; ls grid*; cmp rows* "
                        "$OLDPWD/tests/samples/numpy/columns.npy && exit $status",
                _i);
    ASSERT_HAS(ran.output, "grid.000000.npy");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "all seen");
    ASSERT_HAS(ran.output, "(4, 2, 2): 9 against 0");
    ASSERT_HAS(ran.output, "\"grid\"");
    ASSERT_HAS(text_of(top_frame(finding_of(&ran, "mismatch"), "fault"), "file"), "arrays.f90");

    ran = shell(OPTIONS ARRAYS "unhandled", _i);
    ck_assert_int_ne(ran.status, 0);
    ASSERT_HAS(ran.output, "cuwarden: the arrays have 3 and 4 elements");
}

TEST_NEEDING(the_fortran_example_runs, NO_SANITIZER | FORTRAN) {
    outcome ran =
        shell(OPTIONS GFORTRAN "-o $WORK/program && $WORK/program", "docs/examples/port.f90");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "2 differ, first at 37");
}
