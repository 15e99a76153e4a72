/* Any suppression file is either loaded or refused with a cause, and its rules can be matched.
 * A rule that is written and read again is the same rule. */
#include "report/rules/suppressions.h"
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Loads the data, followed by a comment line of `comment` bytes. */
static bool load(const uint8_t *data, size_t size, int comment) {
    char path[64], buffer[512];
    int fd = memfd_create("suppressions", 0);
    ssize_t written = write(fd, data, size);
    assert(written == (ssize_t)size);
    dprintf(fd, "%s%-*s", comment ? "\n" : "", comment, comment ? "#" : "");
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    cuw_text error = cuw_text_over(buffer, sizeof buffer);
    bool accepted = cuw_suppressions_load(path, &error);
    assert(accepted == !error.length);
    close(fd);
    return accepted;
}

static void match_leak_and_fault(char *label) {
    cuw_suppressions_match(
        &(cuw_prose){.report = &(cuw_report){.kind = CUW_KIND_LEAK, .label = label}});
    cuw_report fault = {.kind = CUW_KIND_OVERLAP, .severity = CUW_SEVERITY_ERROR, .label = ""};
    cuw_suppressions_match(&(cuw_prose){.report = &fault, .message = {label}});
}

/* The label is the input's end, so that it resembles the last pattern. */
static void match(const uint8_t *data, size_t size) {
    char label[32] = "";
    size_t length = size < sizeof label ? size : sizeof label - 1;
    memcpy(label, data + size - length, length);
    match_leak_and_fault(label);
}

static void write_and_read_again(const uint8_t *data, size_t size) {
    char line[CUW_MAX_SUPPRESSION_LINE + 1] = "", written[CUW_RULE_TEXT_BYTES];
    cuw_text text = cuw_text_over(written, sizeof written);
    cuw_rule rule, again;
    memcpy(line, data, cuw_min(size, sizeof line - 1));
    if (cuw_rule_parse(line, &rule) || !rule.text)
        return;
    cuw_rule_write(&text, &rule);
    const char *error = cuw_rule_parse(written, &again);
    assert(!error && again.kind == rule.kind && again.severity == rule.severity);
    assert(again.limit == rule.limit && again.source == rule.source);
    assert(!strcmp(again.text, rule.text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    write_and_read_again(data, size);
    if (!load(data, size, 0))
        return 0;
    match(data, size);
    if (size % 32 == 0) {
        bool longest = load(data, size, CUW_MAX_SUPPRESSION_LINE);
        bool too_long = load(data, size, CUW_MAX_SUPPRESSION_LINE + 1);
        assert(longest && !too_long);
    }
    return 0;
}
