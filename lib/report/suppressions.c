#include "report/suppressions.h"
#include "base/heap.h"
#include "base/options.h"
#include "report/call_path.h"
#include "report/log.h"
#include "report/render.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

typedef struct rule {
    struct rule *prev, *next;
    int line;
    uint64_t uses;
    cuw_kind kind;                    /* CUW_KIND_COUNT for every kind */
    uint64_t limit, leaked, accepted; /* blocks; the limit is 0 unless the pattern is a call path */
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

static bool matches_finding(const char *pattern, const cuw_prose *prose) {
    for (int note = 0; note < prose->note_count; note++)
        if (matches_stack(pattern, prose->notes[note].stack))
            return true;
    return matches(pattern, prose->report->label);
}

typedef struct {
    const char *patterns, *label;
    const cuw_stack *stack;
    bool found;
} search;

static void search_patterns(void *data) {
    search *wanted = data;
    char copy[PATH_MAX], *rest;
    snprintf(copy, sizeof copy, "%s", wanted->patterns);
    for (const char *pattern = strtok_r(copy, ", ", &rest); pattern && !wanted->found;
         pattern = strtok_r(NULL, ", ", &rest))
        wanted->found = matches(pattern, wanted->label) || matches_stack(pattern, wanted->stack);
}

bool cuw_suppressions_names(const char *patterns, const cuw_stack *stack, const char *label) {
    search wanted = {patterns, label, stack, false};
    if (*patterns)
        cuw_render_exclusively(search_patterns, &wanted);
    return wanted.found;
}

static bool is_pattern_for(const rule *at, cuw_kind kind) {
    return !at->limit && (at->kind == kind || at->kind == CUW_KIND_COUNT);
}

uint64_t *cuw_suppressions_match(const cuw_prose *prose) {
    for (rule *at = rules; at; at = at->next)
        if (is_pattern_for(at, prose->report->kind) && matches_finding(at->pattern, prose))
            return &at->uses;
    return NULL;
}

static bool equal_but_for_blanks(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* Of several lines for the leak's call path, the one that accepts most; or null. */
static rule *rule_of_path(const cuw_report *leak) {
    cuw_call_path path = {0};
    cuw_frames frames = cuw_symbols_resolve(leak->block->allocated_at);
    for (int i = 0; i < frames.count; i++)
        cuw_call_path_add(&path, frames.at[i].function, frames.at[i].file, frames.at[i].module);
    rule *found = NULL;
    for (rule *at = rules; at; at = at->next)
        if (at->limit > (found ? found->limit : 0) &&
            equal_but_for_blanks(at->pattern, cuw_call_path_text(&path)))
            found = at;
    return found;
}

void cuw_suppressions_count_leak(const cuw_report *leak) {
    rule *found = rule_of_path(leak);
    if (found)
        found->leaked += leak->count;
}

bool cuw_suppressions_accept_leak(cuw_report *leak) {
    rule *found = rule_of_path(leak);
    if (!found)
        return false;
    if (found->leaked > found->limit) {
        leak->leak.accepted = found->limit;
        leak->leak.on_path = found->leaked;
        return false;
    }
    found->uses++;
    found->accepted += leak->count;
    return true;
}

void cuw_suppressions_reset(void) {
    for (rule *at = rules; at; at = at->next)
        at->uses = at->leaked = at->accepted = 0;
}

bool cuw_suppressions_name_label(cuw_kind kind, const char *label) {
    for (const rule *at = rules; at; at = at->next)
        if (is_pattern_for(at, kind) && matches(at->pattern, label))
            return true;
    return false;
}

static void list_rule(const rule *at, bool print) {
    char name[CUW_MAX_SUPPRESSION_LINE + 64];
    static char buffer[7 * sizeof name];
    if (at->limit)
        snprintf(name, sizeof name, "leak %" PRIu64 ": %s", at->limit, at->pattern);
    else
        snprintf(name, sizeof name, "%s:%s",
                 at->kind == CUW_KIND_COUNT ? "*" : cuw_kind_name(at->kind), at->pattern);
    cuw_text record = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&record,
                 "{\"type\":\"suppression\",\"line\":%d,\"count\":%" PRIu64 ",\"rule\":", at->line,
                 at->uses);
    cuw_text_add_json(&record, name);
    if (at->limit) {
        cuw_text_add(&record, ",\"blocks\":%" PRIu64 ",\"path\":", at->accepted);
        cuw_text_add_json(&record, at->pattern);
    }
    cuw_text_add(&record, "}\n");
    cuw_log_write(&record);
    if (print && at->uses)
        cuw_say("suppression used %" PRIu64 " time%s: %s", at->uses, cuw_plural(at->uses), name);
    else if (print && !at->leaked)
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

/* 0 unless it is a number of up to 18 digits. */
static uint64_t read_limit(const char *text) {
    return text[strspn(text, "0123456789")] || strlen(text) > 18 ? 0 : strtoull(text, NULL, 10);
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
    char *name = trim(line), *pattern = trim(colon + 1), *count = name + strcspn(name, " \t");
    bool is_path = *count;
    *count = '\0';
    cuw_kind kind = cuw_kind_named(name);
    uint64_t limit = is_path ? read_limit(trim(count + 1)) : 0;
    if (kind == CUW_KIND_COUNT && strcmp(name, "*") != 0)
        return "what stands before the colon is no kind of finding";
    if (is_path && (kind != CUW_KIND_LEAK || !limit))
        return "only leak takes a number of blocks, from 1, as in leak 2: make_table <- main";
    if (!*pattern)
        return "the pattern is empty";
    rule *added = cuw_heap_alloc(sizeof *added + strlen(pattern) + 1);
    if (!added)
        return "out of memory";
    added->kind = kind;
    added->line = number;
    added->limit = limit;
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
        cuw_heap_free(old);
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
