/* Keeps the suppression rules, and counts what each of them has accepted. */
#include "report/rules/suppressions.h"
#include "base/heap.h"
#include "base/options/options.h"
#include "report/log.h"
#include "report/prose/call_path.h"
#include "report/render.h"
#include "report/rules/signature.h"
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

typedef struct accepted_place {
    struct accepted_place *next;
    uint64_t place;
} accepted_place;

typedef struct rule {
    struct rule *prev, *next;
    cuw_rule spec;
    int line;
    uint64_t uses;
    uint64_t leaked;        /* The blocks that leaked on this rule's call path. */
    uint64_t accepted;      /* The blocks or places that the rule has accepted. */
    accepted_place *places; /* The places that a signature rule has accepted. */
    char text[];
} rule;

static rule *rules;

/* Matches as LeakSanitizer does. A pattern matches any substring unless ^ or $ anchors it, and each
 * asterisk matches any run of characters. */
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

bool cuw_patterns_match(const char *patterns, const cuw_stack *stack, const char *label) {
    search wanted = {patterns, label, stack, false};
    if (*patterns)
        cuw_render_exclusively(search_patterns, &wanted);
    return wanted.found;
}

static bool is_pattern_for(const rule *at, cuw_kind kind) {
    return !at->spec.limit && (at->spec.kind == kind || at->spec.kind == CUW_KIND_COUNT);
}

static bool equal_but_for_blanks(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool has_limit_for(const rule *at, const cuw_report *report) {
    return at->spec.limit && at->spec.kind == report->kind &&
           (!at->spec.severity || at->spec.severity == report->severity);
}

/* How well a rule fits a fault with the same signature, from worst to best. */
typedef enum { UNSUITED, SOURCE_UNKNOWN, SAME_SOURCE, SAME_PLACE } suitability;

static suitability suit(const rule *at, uint64_t place, uint32_t source) {
    const accepted_place *known;
    LL_SEARCH_SCALAR(at->places, known, place, place);
    if (known)
        return SAME_PLACE;
    if (at->accepted == at->spec.limit)
        return UNSUITED;
    return !source || !at->spec.source ? SOURCE_UNKNOWN
           : source == at->spec.source ? SAME_SOURCE
                                       : UNSUITED;
}

static bool accept_place(rule *at, uint64_t place) {
    accepted_place *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return false;
    added->place = place;
    LL_PREPEND(at->places, added);
    at->accepted++;
    return true;
}

/* Returns the signature rule that accepts the fault, or null. Counts the fault's place against the
 * rule's limit. */
static rule *rule_of_fault(const cuw_prose *prose) {
    char signature[CUW_SIGNATURE_BYTES];
    cuw_fault fault = cuw_fault_of(prose);
    cuw_signature_write(&fault, signature);
    uint64_t place = cuw_signature_place(&fault);
    uint32_t source = cuw_signature_source(&fault);
    rule *found = NULL;
    suitability best = UNSUITED;
    for (rule *at = rules; at; at = at->next) {
        if (!has_limit_for(at, prose->report) || !equal_but_for_blanks(at->text, signature) ||
            suit(at, place, source) <= best)
            continue;
        best = suit(at, place, source);
        found = at;
    }
    return found && (best == SAME_PLACE || accept_place(found, place)) ? found : NULL;
}

uint64_t *cuw_suppressions_match(const cuw_prose *prose) {
    for (rule *at = rules; at; at = at->next)
        if (is_pattern_for(at, prose->report->kind) && matches_finding(at->text, prose))
            return &at->uses;
    rule *found = prose->report->kind == CUW_KIND_LEAK ? NULL : rule_of_fault(prose);
    return found ? &found->uses : NULL;
}

/* A rule for one severity takes precedence over a rule for either. Otherwise the higher limit
 * wins. */
static bool comes_before(const cuw_rule *a, const cuw_rule *b) {
    return a->severity == b->severity ? a->limit > b->limit : a->severity != 0;
}

/* Returns the rule for the leak's call path, or null. */
static rule *rule_of_path(const cuw_report *leak) {
    cuw_call_path path = {0};
    cuw_frames frames = cuw_symbols_resolve(leak->block->allocated_at);
    for (int i = 0; i < frames.count; i++)
        cuw_call_path_add(&path, frames.at[i].function, frames.at[i].file, frames.at[i].module);
    rule *found = NULL;
    for (rule *at = rules; at; at = at->next)
        if (has_limit_for(at, leak) && (!found || comes_before(&at->spec, &found->spec)) &&
            equal_but_for_blanks(at->text, cuw_call_path_text(&path)))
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
    if (found->leaked > found->spec.limit) {
        leak->leak.accepted = found->spec.limit;
        leak->leak.on_path = found->leaked;
        return false;
    }
    found->uses++;
    found->accepted += leak->count;
    return true;
}

void cuw_suppressions_reset(void) {
    for (rule *at = rules; at; at = at->next) {
        at->uses = at->leaked = at->accepted = 0;
        for (accepted_place *first; (first = at->places); cuw_heap_free(first))
            at->places = first->next;
    }
}

bool cuw_suppressions_match_label(cuw_kind kind, const char *label) {
    for (const rule *at = rules; at; at = at->next)
        if (is_pattern_for(at, kind) && matches(at->text, label))
            return true;
    return false;
}

static void list_rule(const rule *at, bool print) {
    char name[CUW_RULE_TEXT_BYTES];
    static char buffer[13 * sizeof name];
    cuw_text line = cuw_text_over(name, sizeof name);
    cuw_rule_write(&line, &at->spec);
    cuw_text record = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&record,
                 "{\"type\":\"suppression\",\"line\":%d,\"count\":%" PRIu64 ",\"rule\":", at->line,
                 at->uses);
    cuw_text_add_json(&record, name);
    if (at->spec.limit && at->spec.kind == CUW_KIND_LEAK) {
        cuw_text_add(&record, ",\"blocks\":%" PRIu64 ",\"path\":", at->accepted);
        cuw_text_add_json(&record, at->text);
    } else if (at->spec.limit) {
        cuw_text_add(&record, ",\"places\":%" PRIu64, at->accepted);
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

/* Parses the line and adds its rule. Returns an error message or null. */
static const char *add_line(char *line, int number) {
    cuw_rule parsed;
    const char *error = cuw_rule_parse(line, &parsed);
    if (error || !parsed.text)
        return error;
    rule *added = cuw_heap_alloc(sizeof *added + strlen(parsed.text) + 1);
    if (!added)
        return "out of memory";
    added->spec = parsed;
    added->spec.text = memcpy(added->text, parsed.text, strlen(parsed.text) + 1);
    added->line = number;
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
    cuw_suppressions_reset();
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
