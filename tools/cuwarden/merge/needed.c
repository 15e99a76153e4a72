/* Works out the suppression rules that would accept a run. */
#include "merge/needed.h"
#include "merge/finding.h"
#include "merge/place.h"
#include "merge/record.h"
#include "report/prose/call_path.h"
#include "report/rules/signature.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void needed_key(const cuw_rule *rule, char key[CUW_RULE_TEXT_BYTES]) {
    cuw_rule unlimited = *rule;
    cuw_text text = cuw_text_over(key, CUW_RULE_TEXT_BYTES);
    unlimited.limit = !!rule->limit;
    cuw_rule_write(&text, &unlimited);
    if (!rule->limit) /* A rule without a limit is a pattern, whose blanks matter. */
        return;
    char *end = key;
    for (const char *at = key; *at; at++)
        if (*at != ' ' && *at != '\t')
            *end++ = *at;
    *end = '\0';
}

/* Returns the rule's member of the set. A new member starts with a limit of 0. */
static json_t *member_for(json_t *rules, const cuw_rule *rule, const char *message) {
    char key[CUW_RULE_TEXT_BYTES], line[CUW_RULE_TEXT_BYTES];
    needed_key(rule, key);
    json_t *member = json_object_get(rules, key);
    if (member)
        return member;
    cuw_text text = cuw_text_over(line, sizeof line);
    cuw_rule_write(&text, rule);
    member = must(json_object());
    put(member, "rule", json_string_nocheck(line));
    put(member, "message", json_string_nocheck(message));
    put(rules, key, member);
    return member;
}

/* The rule for a leak that is an error names no severity, to match the files of earlier
 * releases. */
static void add_leak(json_t *rules, const json_t *record) {
    cuw_call_path path = {0};
    size_t i;
    json_t *frame;
    json_array_foreach(json_object_get(json_object_get(record, "stacks"), "allocation"), i, frame) {
        cuw_call_path_add(&path, record_text(frame, "function"), record_text(frame, "file"),
                          record_text(frame, "module"));
    }
    cuw_rule rule = {CUW_KIND_LEAK, finding_is_error(record) ? 0 : CUW_SEVERITY_WARNING, 1,
                     .text = cuw_call_path_text(&path)};
    add_to(member_for(rules, &rule, record_text(record, "message")), "limit",
           record_number(record, "blocks"));
}

static cuw_frames read_frames(const json_t *stack) {
    size_t count = json_array_size(stack);
    cuw_frame *frames = must(calloc(count + 1, sizeof *frames));
    for (size_t i = 0; i < count; i++)
        frames[i] = place_read_frame(json_array_get(stack, i));
    return (cuw_frames){(int)count, frames};
}

/* The caller frees the frames of each stack. */
static cuw_fault read_fault(const json_t *record) {
    cuw_fault fault = {record_text(record, "message"), record_text(record, "label")};
    const char *role;
    json_t *stack;
    json_object_foreach(json_object_get(record, "stacks"), role, stack) {
        if (fault.stack_count < CUW_MAX_NOTES)
            fault.stacks[fault.stack_count++] = (struct cuw_fault_stack){
                role, record_text(json_object_get(record, "notes"), role), read_frames(stack)};
    }
    return fault;
}

/* The limit counts distinct places. The member records each place, so that none is counted
 * twice. */
static void add_fault(json_t *rules, const json_t *record, cuw_kind kind) {
    char signature[CUW_SIGNATURE_BYTES], counted[32];
    cuw_fault fault = read_fault(record);
    cuw_signature_write(&fault, signature);
    snprintf(counted, sizeof counted, "place %" PRIx64, cuw_signature_place(&fault));
    cuw_rule rule = {kind, finding_is_error(record) ? CUW_SEVERITY_ERROR : CUW_SEVERITY_WARNING, 1,
                     (uint32_t)strtoul(record_text(record, "source"), NULL, 16), signature};
    json_t *member = member_for(rules, &rule, fault.message);
    add_to(member, "limit", !json_object_get(member, counted));
    put(member, counted, json_true());
    for (int i = 0; i < fault.stack_count; i++)
        free((void *)fault.stacks[i].frames.at);
}

/* A kind that this version does not know gets no rule, since the rule could not be loaded. */
void needed_add_finding(json_t *rules, const json_t *record) {
    cuw_kind kind = cuw_kind_named(record_text(record, "kind"));
    if (kind == CUW_KIND_LEAK)
        add_leak(rules, record);
    else if (kind != CUW_KIND_COUNT)
        add_fault(rules, record, kind);
}

/* Copies a logged rule. Characters that the log replaced with U+FFFD, and control characters,
 * become the wildcard *. */
static void copy_rule(char *line, size_t size, const char *logged) {
    cuw_text text = cuw_text_over(line, size);
    for (const char *at = logged; *at; at++) {
        bool was_replaced = !strncmp(at, "\xef\xbf\xbd", 3);
        cuw_text_add(&text, "%c", was_replaced || (unsigned char)*at < ' ' ? '*' : *at);
        at += was_replaced ? 2 : 0;
    }
}

void needed_add_suppression(json_t *rules, const json_t *record) {
    char line[CUW_MAX_SUPPRESSION_LINE + 1];
    cuw_rule rule;
    copy_rule(line, sizeof line, record_text(record, "rule"));
    if (record_number(record, "count") > 0 && !cuw_rule_parse(line, &rule) && rule.text)
        add_to(member_for(rules, &rule, ""), "limit",
               record_number(record, "blocks") + record_number(record, "places"));
}

void needed_merge(json_t *all, json_t *rules) {
    const char *key;
    json_t *member;
    json_object_foreach(rules, key, member) {
        const json_t *most = json_object_get(all, key);
        if (!most || record_number(member, "limit") > record_number(most, "limit"))
            put(all, key, json_incref(member));
    }
}

void needed_line(const json_t *member, char line[CUW_RULE_TEXT_BYTES]) {
    char copy[CUW_RULE_TEXT_BYTES];
    double limit = record_number(member, "limit");
    cuw_rule rule;
    snprintf(copy, sizeof copy, "%s", record_text(member, "rule"));
    cuw_rule_parse(copy, &rule);
    if (rule.limit)
        rule.limit = limit >= 1 && limit < 1e17 ? (uint64_t)limit : 1;
    cuw_text text = cuw_text_over(line, CUW_RULE_TEXT_BYTES);
    cuw_rule_write(&text, &rule);
}
