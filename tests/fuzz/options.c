/* Any CUWARDEN_OPTIONS is either applied or refused with a cause, at any length. */
#include "base/options/options.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>

static bool parse(const char *string) {
    char buffer[512];
    cuw_text error = cuw_text_over(buffer, sizeof buffer);
    cuw_options_reset(&cuw_options);
    bool accepted = cuw_options_parse(&cuw_options, string, &error);
    assert(accepted == !error.length);
    assert(!accepted || cuw_options.exitcode <= 255);
    return accepted;
}

/* Repeats the input to exactly this length, since mutation alone seldom reaches the limit. */
static bool parse_stretched(const char *string, size_t length) {
    char *stretched = calloc(length + 1, 1);
    assert(stretched);
    for (size_t at = 0, step = strlen(string); at < length; at += step)
        memcpy(stretched + at, string, step < length - at ? step : length - at);
    bool accepted = parse(stretched);
    free(stretched);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *string = strndup((const char *)data, size);
    assert(string);
    parse(string);
    if (*string && size % 32 == 0) {
        parse_stretched(string, CUW_MAX_OPTIONS_LENGTH);
        bool too_long_accepted = parse_stretched(string, CUW_MAX_OPTIONS_LENGTH + 1);
        assert(!too_long_accepted);
    }
    free(string);
    return 0;
}
