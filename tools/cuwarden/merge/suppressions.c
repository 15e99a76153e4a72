/* A suppression file that accepts a run's findings. */
#include "report/suppressions.h"
#include "describe.h"
#include "formats.h"
#include "record.h"
#include <string.h>

enum { MAX_PATTERN = CUW_MAX_SUPPRESSION_LINE / 2, MAX_KIND = 64 };

/* What a line cannot hold, or the log could not, becomes a star. Returns whether all of it fits. */
static bool add_literal(cuw_text *rule, const char *text, size_t limit) {
    for (size_t end = rule->length + limit; *text; text++) {
        bool replaced = !strncmp(text, "\xef\xbf\xbd", 3);
        if (rule->length >= end && (*text & 0xc0) != 0x80)
            return false;
        cuw_text_add(rule, "%c",
                     replaced || (unsigned char)*text < ' ' || *text == 0x7f ? '*' : *text);
        text += replaced ? 2 : 0;
    }
    return true;
}

static void add_pattern(cuw_text *rule, const char *anchor, const char *text) {
    cuw_text_add(rule, "%s", anchor);
    bool whole = add_literal(rule, text, MAX_PATTERN);
    cuw_text_add(rule, whole ? "$" : "*");
}

/* Lines and folders change, so a rule names the function. Nearly every stack holds main, so there a
 * label is narrower. */
static void add_narrowest(cuw_text *rule, const finding *found) {
    const json_t *frame = describe_location(found);
    const char *function = record_text(frame, "function"), *file = record_text(frame, "file");
    const char *label = record_text(found->record, "label");
    const char *path = *file ? file : record_text(frame, "module");
    /* A Fortran main program has a name like any other. */
    const char *suffix = strrchr(file, '.');
    bool vague =
        !*function || !strcmp(function, "main") || (suffix && !strncasecmp(suffix, ".f", 2));
    if (*label && (frame ? vague && found->one_label : true))
        add_pattern(rule, "^", label);
    else if (*function)
        add_pattern(rule, "^", function);
    else if (*path)
        add_pattern(rule, strchr(path, '/') ? "/" : "^", basename(path));
    else
        cuw_text_add(rule, "*");
}

static void write_finding(FILE *out, const finding *found, void *written) {
    char buffer[CUW_MAX_SUPPRESSION_LINE];
    cuw_text rule = cuw_text_over(buffer, sizeof buffer);
    add_literal(&rule, found->kind, MAX_KIND);
    cuw_text_add(&rule, ":");
    add_narrowest(&rule, found);
    if (json_object_get(written, buffer))
        return;
    put(written, buffer, json_true());
    fputs("# ", out);
    char message[200];
    snprintf(message, sizeof message, "%s", record_text(found->record, "message"));
    escape_plain(out, message);
    fprintf(out, "\n%s\n", buffer);
}

/* The rules that the run used are kept, so that the output can replace their file. */
void format_suppressions(FILE *out, const run_logs *run) {
    json_t *written = must(json_object()), *uses;
    const char *used;
    json_object_foreach(run->rules, used, uses) {
        char buffer[CUW_MAX_SUPPRESSION_LINE + 1];
        cuw_text rule = cuw_text_over(buffer, sizeof buffer);
        add_literal(&rule, used, CUW_MAX_SUPPRESSION_LINE);
        if (json_number_value(uses) > 0) {
            put(written, buffer, json_true());
            fprintf(out, "%s\n", buffer);
        }
    }
    finding_each(run, SIZE_MAX, write_finding, out, written);
    json_decref(written);
}
