#include "base/text/text.h"
#include "support/test.h"
#include <jansson.h>

TEST(text_is_cut_at_its_capacity) {
    char buffer[8];
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "%s", "abcde");
    cuw_text_add(&text, "%s", "fghij");
    cuw_text_add(&text, "%s", "k");
    ck_assert_str_eq(buffer, "abcdefg");
}

TEST(the_terminal_gets_no_control_characters) {
    char buffer[128];
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add_printable(&text, "\033[2J\n\xc3\xa9\xff\xc2\x9b%s");
    ck_assert_str_eq(buffer, "\\x1b[2J\\x0a\xc3\xa9\\xff\\xc2\\x9b%s");
}

TEST(any_bytes_become_valid_json) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char raw[8] = "", buffer[64];
        for (size_t i = 0; i < sizeof raw - 1; i++)
            raw[i] = (char)(1 + test_random(&seed, round % 2 ? 255 : 127));
        cuw_text text = cuw_text_over(buffer, sizeof buffer);
        cuw_text_add_json(&text, raw);
        json_t *parsed = json_loads(buffer, JSON_DECODE_ANY, NULL), *valid = json_string(raw);
        if (!parsed || (valid && !json_equal(parsed, valid)))
            ck_abort_msg("round %d: %s", round, buffer);
        json_decref(parsed);
        json_decref(valid);
    }
}

TEST(a_number_gets_the_article_of_its_spoken_name) {
    const uint64_t with_an[] = {8, 11, 18, 80, 896, 8192, 11000, 18000000},
                   with_a[] = {0, 1, 110, 180, 1100, 1800, 4096, 118000};
    for (size_t i = 0; i < CUW_COUNT(with_an); i++) {
        ck_assert_str_eq(cuw_article(with_an[i]), "an");
        ck_assert_str_eq(cuw_article(with_a[i]), "a");
    }
}
