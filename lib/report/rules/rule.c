/* Parses and prints single suppression rules. */
#include "report/rules/rule.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* Returns 0 unless the text is a number of up to 18 digits. */
static uint64_t read_limit(const char *text) {
    return text[strspn(text, "0123456789")] || strlen(text) > 18 ? 0 : strtoull(text, NULL, 10);
}

static cuw_severity read_severity(const char *word) {
    return !strcasecmp(word, "error")     ? CUW_SEVERITY_ERROR
           : !strcasecmp(word, "warning") ? CUW_SEVERITY_WARNING
                                          : 0;
}

/* Parses the part before the colon. Returns an error message or null. */
static const char *read_head(char *head, cuw_rule *rule) {
    static const char blanks[] = " \t";
    char *rest;
    const char *name = strtok_r(head, blanks, &rest);
    rule->kind = name ? cuw_kind_named(name) : CUW_KIND_COUNT;
    if (!name || (rule->kind == CUW_KIND_COUNT && strcmp(name, "*") != 0))
        return "what stands before the colon is not a kind of finding";
    const char *word = strtok_r(NULL, blanks, &rest);
    if (!word)
        return NULL;
    rule->severity = read_severity(word);
    word = rule->severity ? strtok_r(NULL, blanks, &rest) : word;
    rule->limit = word && !strtok_r(NULL, blanks, &rest) ? read_limit(word) : 0;
    if (!rule->limit || rule->kind == CUW_KIND_COUNT ||
        (!rule->severity && rule->kind != CUW_KIND_LEAK))
        return "a limit must be 1 or more, and follow leak or a kind and a severity, as in "
               "\"leak 2:\" or \"overlap error 1:\"";
    return NULL;
}

/* Parses and removes a trailing "| source HASH". A label may contain the same characters, but is
 * recognised by its closing quote. Returns an error message or null. */
static const char *take_source(char *signature, cuw_rule *rule) {
    static const char keyword[] = "source";
    enum { DIGITS = 8 };
    char *bar = strrchr(signature, '|');
    if (!bar || strchr(bar, '"'))
        return NULL;
    const char *part = trim(bar + 1);
    if (strncasecmp(part, keyword, strlen(keyword)) != 0)
        return NULL;
    const char *hash = part + strlen(keyword) + strspn(part + strlen(keyword), " \t");
    if (strlen(hash) == DIGITS && strspn(hash, "0123456789abcdefABCDEF") == DIGITS)
        rule->source = (uint32_t)strtoul(hash, NULL, 16);
    *bar = '\0';
    return rule->source ? NULL
                        : "the hash after \"source\" must have 8 hexadecimal digits, not all 0";
}

const char *cuw_rule_parse(char *line, cuw_rule *rule) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    *rule = (cuw_rule){0};
    line = trim(line + (strncmp(line, byte_order_mark, 3) ? 0 : 3));
    if (!*line || *line == '#')
        return NULL;
    char *colon = strchr(line, ':');
    if (!colon)
        return "expected kind:pattern, as in leak:make_table";
    *colon = '\0';
    const char *error = read_head(line, rule);
    if (!error && rule->limit && rule->kind != CUW_KIND_LEAK)
        error = take_source(colon + 1, rule);
    rule->text = trim(colon + 1);
    return error ? error : *rule->text ? NULL : "the pattern is empty";
}

void cuw_rule_write(cuw_text *text, const cuw_rule *rule) {
    cuw_text_add(text, "%s", rule->kind == CUW_KIND_COUNT ? "*" : cuw_kind_name(rule->kind));
    if (rule->severity)
        cuw_text_add(text, rule->severity == CUW_SEVERITY_ERROR ? " error" : " warning");
    if (rule->limit)
        cuw_text_add(text, " %" PRIu64, rule->limit);
    cuw_text_add(text, ":%s%s", rule->limit ? " " : "", rule->text);
    if (rule->source)
        cuw_text_add(text, " | source %08" PRIx32, rule->source);
}
