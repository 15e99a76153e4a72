#include "base/options/options.h"
#include "support/test.h"

static cuw_option_set options;
static char message[512];

static bool parse(const char *string) {
    cuw_text error = cuw_text_over(message, sizeof message);
    cuw_options_reset(&options);
    return cuw_options_parse(&options, string, &error);
}

TEST(options_have_their_defaults) {
    ck_assert(parse(""));
    ck_assert_uint_eq(options.exitcode, 23);
    ck_assert_uint_eq(options.host_capacity, 8 * CUW_GIB);
    ck_assert_uint_eq(options.backend, CUW_BACKEND_AUTO);
    ck_assert(options.leaks && !options.halt_on_error);
}

TEST(options_ignore_case_blanks_and_empty_pairs) {
    ck_assert(parse(" Backend = HOST ::halt-on-error=True\r\n quarantine=3 MiB:exitcode=7:"));
    ck_assert_uint_eq(options.backend, CUW_BACKEND_HOST);
    ck_assert_uint_eq(options.quarantine, 3 * CUW_MIB);
    ck_assert_uint_eq(options.exitcode, 7);
    ck_assert(options.halt_on_error);
}

TEST(a_quoted_path_may_hold_anything) {
    ck_assert(parse("log_dir='a:b ''c'' \"d\"':suppressions=my file.txt"));
    ck_assert_str_eq(options.log_dir, "a:b 'c' \"d\"");
    ck_assert_str_eq(options.suppressions, "my file.txt");
}

TEST(a_list_adds_up_and_a_path_does_not) {
    ck_assert(parse("fence_skip=a,b:fence_skip=:fence_skip=c:log_dir=a:log_dir=b:races=1"));
    ck_assert_str_eq(options.fence_skip, "a,b,c");
    ck_assert_str_eq(options.log_dir, "b");
    ck_assert_uint_eq(options.races, CUW_RACES_ON);
}

static const char *const refused[][2] = {
    {"colour=1", "unknown option \"colour\""},
    {"exitcode=256", "\"256\" for exitcode"},
    {"exitcode=-1", "0..255"},
    {"exitcode=", "bad value"},
    {"backend=gpu", "auto|cuda|host"},
    {"backend=1", "auto|cuda|host"},
    {"off=error=leak", "expected kinds"},
    {"leaks", "needs a value"},
    {"leaks=2", "0 or 1"},
    {"quarantine=1X", "such as"},
    {"quarantine=99999999999T", "quarantine"},
    {"quarantine=M", "quarantine"},
    {"log_dir='open", "quotes"},
    {"log_dir='a'b", "quotes"},
    {"leaks=0,exitcode=3", "bad value"},
};

TEST_CASES(a_wrong_option_is_named, 0, CUW_COUNT(refused)) {
    ck_assert(!parse(refused[_i][0]));
    ASSERT_HAS(message, refused[_i][1]);
}

TEST(overlong_options_are_refused) {
    static char string[CUW_MAX_OPTIONS_LENGTH + 2];
    memset(string, ':', sizeof string - 1);
    ck_assert(!parse(string));
    ASSERT_HAS(message, "longer than 16384");
    ck_assert(parse(string + 1));
}
