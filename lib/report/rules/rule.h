/* One line of a suppression file. It has one of three forms:
 *
 *     KIND:PATTERN                                       every finding that the pattern matches
 *     leak [SEVERITY] BLOCKS: CALL PATH                  leaks from one call path
 *     KIND SEVERITY PLACES: SIGNATURE [| source HASH]    one fault; see signature.h
 */
#ifndef CUW_REPORT_RULES_RULE_H
#define CUW_REPORT_RULES_RULE_H

#include "base/text/text.h"
#include "report/finding.h"

enum { CUW_MAX_SUPPRESSION_LINE = 4096, CUW_RULE_TEXT_BYTES = CUW_MAX_SUPPRESSION_LINE + 64 };

typedef struct {
    cuw_kind kind;         /* CUW_KIND_COUNT matches every kind. */
    cuw_severity severity; /* 0 matches either severity. */
    uint64_t limit;        /* The most blocks or places to accept, or 0 for a pattern. */
    uint32_t source;       /* The hash of the source lines, or 0 if the rule has none. */
    const char *text;      /* The pattern, call path or signature. Null for a line with no rule. */
} cuw_rule;

/* Parses a line, and returns an error message or null. The line is modified, and the rule points
 * into it. */
CUW_SHARED const char *cuw_rule_parse(char *line, cuw_rule *rule);

/* Appends the rule as a line of a suppression file, without a newline. */
CUW_SHARED void cuw_rule_write(cuw_text *text, const cuw_rule *rule);

#endif
