/* Writes a suppression file that accepts a run's findings. If there is an old file, the result is
 * an edit of it: comments and rules stay where they are, and new rules come last. */
#include "merge/formats/escape.h"
#include "merge/formats/formats.h"
#include "merge/needed.h"
#include "merge/record.h"
#include <stdlib.h>
#include <string.h>

/* This begins the comment that we write above a rule, and remove with that rule. */
#define OUR_COMMENT "#> "

typedef struct {
    FILE *out;
    json_t *unwritten; /* The needed rules that have not been written yet. */
    /* Our comment from the previous line, if not written yet; else null. */
    const char *our_comment;
} editor;

static void write_held_comment(editor *file) {
    if (file->our_comment)
        fprintf(file->out, "%s\n", file->our_comment);
    file->our_comment = NULL;
}

/* A rule that the user wrote becomes a comment, so that the comments around it still make sense. */
static void remove_rule(editor *file, const char *line) {
    if (!file->our_comment)
        fprintf(file->out, "# unused: %s\n", line);
    file->our_comment = NULL;
}

static void edit_rule(editor *file, const char *line, const cuw_rule *rule) {
    char key[CUW_RULE_TEXT_BYTES], updated[CUW_RULE_TEXT_BYTES];
    needed_key(rule, key);
    const json_t *needed = json_object_get(file->unwritten, key);
    if (!needed) {
        remove_rule(file, line);
        return;
    }
    needed_line(needed, updated);
    write_held_comment(file);
    fprintf(file->out, "%s\n",
            (double)rule->limit == record_number(needed, "limit") ? line : updated);
    json_object_del(file->unwritten, key);
}

static void edit_line(editor *file, const char *line) {
    char *copy = must(strdup(line));
    cuw_rule rule;
    if (!cuw_rule_parse(copy, &rule) && rule.text) {
        edit_rule(file, line, &rule);
    } else {
        write_held_comment(file);
        if (!strncmp(line, OUR_COMMENT, strlen(OUR_COMMENT)))
            file->our_comment = line;
        else
            fprintf(file->out, "%s\n", line);
    }
    free(copy);
}

/* Lines may end with LF, CRLF or CR, as they may when the file is loaded. */
static void edit_old_file(editor *file, const char *contents) {
    char *lines = must(strdup(contents + (strncmp(contents, "\xef\xbb\xbf", 3) ? 0 : 3)));
    for (char *line = lines, *next; *line; line = next) {
        char *end = line + strcspn(line, "\r\n");
        next = end + (!strncmp(end, "\r\n", 2) ? 2 : *end != '\0');
        *end = '\0';
        edit_line(file, line);
    }
    write_held_comment(file);
    free(lines);
}

static void write_new_rule(FILE *out, const json_t *needed) {
    char message[200], line[CUW_RULE_TEXT_BYTES];
    snprintf(message, sizeof message, "%s", record_text(needed, "message"));
    if (*message) {
        fputs(OUR_COMMENT, out);
        escape_plain(out, message);
        fputs("\n", out);
    }
    needed_line(needed, line);
    fprintf(out, "%s\n", line);
}

void format_suppressions(FILE *out, const run_logs *run) {
    editor file = {out, must(json_object())};
    const char *key;
    json_t *needed;
    needed_merge(file.unwritten, run->needed);
    if (run->old_suppressions)
        edit_old_file(&file, run->old_suppressions);
    json_object_foreach(file.unwritten, key, needed) {
        write_new_rule(out, needed);
    }
    json_decref(file.unwritten);
}
