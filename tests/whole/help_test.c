/* The help of each command, and the man page, completion and manual that must agree with it. */
#include "support/shell.h"

#define CUWARDEN "$BUILD/bin/cuwarden "

static const char *const options[] = {
#define GROUP(title)
#define OPTION(type, name, ...) #name,
#include "base/options/options.def"
#undef OPTION
#undef GROUP
};

/* The output has each option between the two texts, with '-' or '_' inside its name. */
static void assert_has_options(const char *command, const char *before, const char *after) {
    outcome ran = shell("(%s) | tr - _", command);
    for (size_t i = 0; i < CUW_COUNT(options); i++) {
        char wanted[64];
        snprintf(wanted, sizeof wanted, "%s%s%s", before, options[i], after);
        ASSERT_HAS(ran.output, wanted);
    }
}

TEST(the_help_of_run_has_the_modes_then_an_example_then_the_groups) {
    outcome ran = shell(CUWARDEN "run --help | grep -Eo '^[A-Z][a-z]*:$|^  --(cpu|dry|log-dir)'");
    ASSERT_HAS(ran.output, "Modes:\n  --cpu\n  --dry\nExamples:\nReports:\n  --log-dir\nChecks:\n");
    ck_assert_str_eq(shell(CUWARDEN "run --help | grep -E '.{81}'").output, "");
    assert_has_options(CUWARDEN "run --help", "\n  __", "");
    assert_has_options("cat docs/options.md", "`", "`");
}

TEST(the_help_of_report_is_its_own_and_its_formats_exist) {
    outcome ran = shell(CUWARDEN "report --help");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "usage: cuwarden report");
    ASSERT_LACKS(ran.output, "--exact");
    ran = shell(
        "for f in $(" CUWARDEN "report -h | sed -n '/^Formats:/,/^$/s/^  \\([a-z]*\\).*/\\1/p'); "
        "do " CUWARDEN "report tests/samples/format-1 --format $f >/dev/null 2>&1; echo $?; done");
    ck_assert_str_eq(ran.output, "23\n23\n23\n23\n125\n23\n"); /* The sample has no coverage. */
}

TEST(the_man_page_has_every_option) {
    assert_has_options(CUWARDEN "run -h >$WORK/a; " CUWARDEN "report -h >$WORK/b; awk -f "
                                "packaging/manual.awk $WORK/a $WORK/b packaging/cuwarden.man.in | "
                                "tr -d '\\\\&'",
                       "\n.TP\n.B __", "");
}

static const char *const completions[][2] = {
    {"re", "report"},
    {"run --ha", "--halt-on-error --handle-segv="},
    {"run --cpu --log-dir x --leaks = 0 --dr", "--dry"},
    {"run --races = o", "on off"},
    {"run --fence-side \"\"", "end start"},
    {"run --off leak,double", "leak,double-free"},
    {"run --suppressions READ", "README.md"},
    {"run --cpu ./app --dr", ""},
    {"report logs --format s", "sarif suppressions"},
    {"report logs --o", "--output="},
};

TEST_CASES(bash_completes_flags_and_values, 0, CUW_COUNT(completions)) {
    outcome ran = shell("bash -c '. packaging/cuwarden.bash; COMP_WORDS=(cuwarden %s); "
                        "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cuwarden " CUWARDEN
                        "\"${COMP_WORDS[-1]}\"; printf %%s \"${COMPREPLY[*]}\"'",
                        completions[_i][0]);
    ck_assert_str_eq(ran.output, completions[_i][1]);
}
