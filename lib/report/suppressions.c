#include "report/suppressions.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "report/log.h"
#include "stack/symbols.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

typedef struct rule {
    struct rule *prev, *next;
    int line;
    uint64_t uses;
    cuw_kind kind; /* CUW_KIND_COUNT for every kind */
    char pattern[];
} rule;

static rule *rules;

/* LeakSanitizer's patterns: a part of the text, unless ^ or $ anchors it; * is any run. */
static bool matches(const char *pattern, const char *text) {
    const char *after_star = *pattern == '^' ? NULL : pattern, *retry = text;
    pattern += *pattern == '^';
    while (*pattern && (strcmp(pattern, "$") != 0 || *text)) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*text && *pattern == *text && strcmp(pattern, "$") != 0) {
            pattern++, text++;
        } else if (after_star && *retry) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return true;
}

static bool matches_stack(const char *pattern, const cuw_stack *stack) {
    cuw_frames frames = cuw_symbols_resolve(stack);
    for (const cuw_frame *frame = frames.at; frames.count--; frame++)
        if (matches(pattern, frame->function) || matches(pattern, frame->file) ||
            matches(pattern, frame->module))
            return true;
    return false;
}

static bool matches_report(const char *pattern, const cuw_report *report) {
    for (int note = 0; note < report->note_count; note++)
        if (matches_stack(pattern, report->notes[note].stack))
            return true;
    return matches(pattern, report->label);
}

bool cuw_suppressions_names(const char *patterns, const cuw_stack *stack, const char *label) {
    char copy[PATH_MAX], *rest;
    bool found = false;
    if (!*patterns)
        return false;
    snprintf(copy, sizeof copy, "%s", patterns);
    cuw_symbols_prepare();
    cuw_lock(CUW_LOCK_REPORT);
    for (const char *pattern = strtok_r(copy, ", ", &rest); pattern && !found;
         pattern = strtok_r(NULL, ", ", &rest))
        found = matches(pattern, label) || matches_stack(pattern, stack);
    cuw_unlock(CUW_LOCK_REPORT);
    return found;
}

uint64_t *cuw_suppressions_match(const cuw_report *report) {
    for (rule *at = rules; at; at = at->next)
        if ((at->kind == report->kind || at->kind == CUW_KIND_COUNT) &&
            matches_report(at->pattern, report))
            return &at->uses;
    return NULL;
}

bool cuw_suppressions_name_label(cuw_kind kind, const char *label) {
    for (const rule *at = rules; at; at = at->next)
        if ((at->kind == kind || at->kind == CUW_KIND_COUNT) && matches(at->pattern, label))
            return true;
    return false;
}

static void list_rule(const rule *at, bool print) {
    char name[CUW_MAX_SUPPRESSION_LINE + 64];
    static char buffer[7 * sizeof name];
    snprintf(name, sizeof name, "%s:%s", at->kind == CUW_KIND_COUNT ? "*" : cuw_kind_name(at->kind),
             at->pattern);
    cuw_text record = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&record,
                 "{\"type\":\"suppression\",\"line\":%d,\"count\":%" PRIu64 ",\"rule\":", at->line,
                 at->uses);
    cuw_text_add_json(&record, name);
    cuw_text_add(&record, "}\n");
    cuw_log_write(&record);
    if (print && at->uses)
        cuw_say("suppression used %" PRIu64 " time%s: %s", at->uses, cuw_plural(at->uses), name);
    else if (print)
        cuw_say("suppression unused: %s", name);
}

void cuw_suppressions_list(void) {
    enum { MOST_PRINTED = 20 };
    size_t seen[2] = {0, 0};
    for (const rule *at = rules; at; at = at->next)
        list_rule(at, cuw_options.summary && seen[!at->uses]++ < MOST_PRINTED);
    if (seen[0] > MOST_PRINTED || seen[1] > MOST_PRINTED)
        cuw_say("%zu suppressions were used and %zu were not; the log lists all", seen[0], seen[1]);
}

static char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* Returns what is wrong with the line, or null. */
static const char *add_line(char *line, int number) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    line = trim(line + (strncmp(line, byte_order_mark, 3) ? 0 : 3));
    if (!*line || *line == '#')
        return NULL;
    char *colon = strchr(line, ':');
    if (!colon)
        return "expected kind:pattern, as in leak:make_table";
    *colon = '\0';
    const char *name = trim(line), *pattern = trim(colon + 1);
    cuw_kind kind = cuw_kind_named(name);
    if (kind == CUW_KIND_COUNT && strcmp(name, "*") != 0)
        return "what stands before the colon is no kind of finding";
    if (!*pattern)
        return "the pattern is empty";
    rule *added = cuw_heap_alloc(sizeof *added + strlen(pattern) + 1);
    if (!added)
        return "out of memory";
    added->kind = kind;
    added->line = number;
    memcpy(added->pattern, pattern, strlen(pattern) + 1);
    DL_APPEND(rules, added);
    return NULL;
}

static const char *add_lines(FILE *file, int *number) {
    char line[CUW_MAX_SUPPRESSION_LINE + 1] = "";
    size_t length = 0, total = 0;
    for (int c = 0; c != EOF;) {
        c = getc(file);
        if (c == '\0')
            return "a NUL byte; save the file as UTF-8";
        if (++total > CUW_MAX_SUPPRESSION_BYTES + 1)
            return "the file is larger than 4 MiB";
        if (c != '\n' && c != '\r' && c != EOF) {
            if (length == CUW_MAX_SUPPRESSION_LINE)
                return "the line is longer than 4096 bytes";
            line[length++] = (char)c;
            continue;
        }
        line[length] = '\0';
        const char *fault = add_line(line, *number);
        if (fault)
            return fault;
        length = 0;
        *number += c == '\n';
    }
    return ferror(file) ? strerror(errno) : NULL;
}

bool cuw_suppressions_load(const char *path, cuw_text *error) {
    rule *old, *next;
    LL_FOREACH_SAFE (rules, old, next)
        free(old);
    rules = NULL;
    FILE *file = fopen(path, "re");
    if (!file) {
        cuw_text_add(error, "cannot read the suppressions in %s: %s", path, strerror(errno));
        return false;
    }
    int number = 1;
    const char *fault = add_lines(file, &number);
    fclose(file);
    if (fault)
        cuw_text_add(error, "%s:%d: %s", path, number, fault);
    return !fault;
}
