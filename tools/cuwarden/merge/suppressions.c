/* A suppression file that accepts a run's findings. */
#include "report/suppressions.h"
#include "describe.h"
#include "formats.h"
#include "place.h"
#include "record.h"
#include "report/call_path.h"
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
    const json_t *frame = place_in_stack(finding_first_stack(found));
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

static void write_comment(FILE *out, const json_t *record) {
    char message[200];
    snprintf(message, sizeof message, "%s", record_text(record, "message"));
    fputs("# ", out);
    escape_plain(out, message);
    fputs("\n", out);
}

/* A pattern would also hide every later leak that shares a frame with these. */
static void write_leaks(FILE *out, const run_logs *run) {
    const char *path;
    json_t *leak;
    json_object_foreach(run->leaks, path, leak) {
        char buffer[CUW_MAX_SUPPRESSION_LINE];
        cuw_text rule = cuw_text_over(buffer, sizeof buffer);
        double blocks = record_number(leak, "blocks");
        cuw_text_add(&rule, "leak %.0f: ", blocks >= 1 && blocks < 1e17 ? blocks : 1);
        add_literal(&rule, *path ? path : CUW_UNKNOWN_CALL_PATH, sizeof(cuw_call_path));
        if (*record_text(leak, "message"))
            write_comment(out, leak);
        fprintf(out, "%s\n", buffer);
    }
}

static void write_finding(FILE *out, const finding *found, void *written) {
    if (!strcmp(found->kind, "leak"))
        return;
    char buffer[CUW_MAX_SUPPRESSION_LINE];
    cuw_text rule = cuw_text_over(buffer, sizeof buffer);
    add_literal(&rule, found->kind, MAX_KIND);
    cuw_text_add(&rule, ":");
    add_narrowest(&rule, found);
    if (json_object_get(written, buffer))
        return;
    put(written, buffer, json_true());
    write_comment(out, found->record);
    fprintf(out, "%s\n", buffer);
}

/* The rules that the run used are kept, so that the output can replace their file. */
void format_suppressions(FILE *out, const run_logs *run) {
    json_t *written = must(json_object()), *uses;
    const char *used;
    json_object_foreach(run->rules, used, uses) {
        char buffer[CUW_MAX_SUPPRESSION_LINE + 1];
        cuw_text rule = cuw_text_over(buffer, sizeof buffer);
        add_literal(&rule, used, CUW_MAX_SUPPRESSION_LINE);
        if (json_number_value(uses) > 0 && strncmp(used, "leak ", strlen("leak ")) != 0) {
            put(written, buffer, json_true());
            fprintf(out, "%s\n", buffer);
        }
    }
    write_leaks(out, run);
    finding_each(run, SIZE_MAX, write_finding, out, written);
    json_decref(written);
}
