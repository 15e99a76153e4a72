#include "report/rules/suppressions.h"
#include "support/test.h"
#include <unistd.h>

static char message[512];

static bool load_bytes(const char *contents, size_t bytes) {
    char path[] = "/tmp/cuwarden-test-XXXXXX";
    int fd = mkstemp(path);
    ck_assert_int_eq(write(fd, contents, bytes), bytes);
    close(fd);
    cuw_text error = cuw_text_over(message, sizeof message);
    bool loaded = cuw_suppressions_load(path, &error);
    unlink(path);
    return loaded;
}

static bool suppresses(const char *contents, const char *label) {
    cuw_prose prose = {.report = &(cuw_report){.kind = CUW_KIND_LEAK, .label = label}};
    ck_assert_msg(load_bytes(contents, strlen(contents)), "%s", message);
    return cuw_suppressions_match(&prose);
}

TEST(patterns_are_those_of_leak_sanitizer) {
    ck_assert(suppresses("leak:tab", "make_table"));
    ck_assert(suppresses("leak:^make*e$", "make_table"));
    ck_assert(suppresses("leak:a*b*c", "xaxbxbxc"));
    ck_assert(suppresses("*:ns::f", "ns::f(int)"));
    ck_assert(!suppresses("leak:^tab", "make_table"));
    ck_assert(!suppresses("leak:tab$", "make_table"));
    ck_assert(!suppresses("overlap:tab", "make_table"));
    ck_assert(!suppresses("leak 1: tab", "make_table"));
    ck_assert(!suppresses("# leak:tab", "make_table"));
}

TEST(a_file_reads_the_same_however_it_was_saved) {
    ck_assert(suppresses("\xef\xbb\xbf\r\n# note\r\n\r\n  LEAK : table$ \t\r\n", "make_table"));
    ck_assert(suppresses("overlap:x\rleak:table$\r", "make_table"));
}

static const char *const spellings[][2] = {
    {" OVERLAP  Error\t2 :  fault f|Source  1A2B3C4D ",
     "overlap error 2: fault f | source 1a2b3c4d"},
    {"overlap warning 1: \"a | source b\"", "overlap warning 1: \"a | source b\""},
    {"overlap: a | source b", "overlap:a | source b"},
};

TEST_CASES(a_rule_is_read_in_any_case_and_spacing, 0, CUW_COUNT(spellings)) {
    char line[128], written[128];
    cuw_text text = cuw_text_over(written, sizeof written);
    cuw_rule rule;
    snprintf(line, sizeof line, "%s", spellings[_i][0]);
    ck_assert_ptr_null(cuw_rule_parse(line, &rule));
    cuw_rule_write(&text, &rule);
    ck_assert_str_eq(written, spellings[_i][1]);
}

TEST(a_wrong_line_is_named) {
    static const char *const counts[] = {"leak 0: f",    "leak x: f",        "leak -1: f",
                                         "overlap 1: f", "* 1: f",           "leak 1 2: f",
                                         "* error 1: f", "overlap error: f", "overlap fatal 1: f"};
    for (size_t i = 0; i < CUW_COUNT(counts); i++) {
        ck_assert(!load_bytes(counts[i], strlen(counts[i])));
        ASSERT_HAS(message, ":1: a limit must be 1 or more, and follow");
    }
    ck_assert(!load_bytes("leak: a\nlaek:b\n", 14));
    ASSERT_HAS(message, ":2: what stands before the colon");
    ck_assert(!load_bytes("overlap error 1: f | source 12", 30));
    ASSERT_HAS(message, ":1: the hash after");
    ck_assert(!load_bytes("leak\n", 5));
    ASSERT_HAS(message, ":1: expected kind:pattern");
    ck_assert(!load_bytes("leak: \n", 7));
    ASSERT_HAS(message, "empty");
    ck_assert(!load_bytes("\xff\xfel\0e\0", 6));
    ASSERT_HAS(message, "UTF-8");
}

TEST(overlong_suppressions_are_refused) {
    static char contents[CUW_MAX_SUPPRESSION_BYTES + 1];
    memset(contents, 'x', sizeof contents);
    ck_assert(!load_bytes(contents, sizeof contents));
    ASSERT_HAS(message, "longer than 4096");
    memset(contents, '\n', sizeof contents);
    ck_assert(!load_bytes(contents, sizeof contents));
    ASSERT_HAS(message, "larger than 4 MiB");
}
