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
    cuw_kind kind;         /* CUW_KIND_COUNT for every kind */
    cuw_severity severity; /* 0 for either */
    uint64_t limit;        /* of blocks or places; 0 for a pattern */
    uint32_t source;       /* 0 if the rule has no hash of its source lines */
    const char *text;      /* the pattern, call path or signature; null if the line has no rule */
} cuw_rule;

/* Returns what is wrong with the line, or null. It changes the line, into which the rule points. */
CUW_SHARED const char *cuw_rule_parse(char *line, cuw_rule *rule);

/* Adds the line that gives this rule, without a newline. */
CUW_SHARED void cuw_rule_write(cuw_text *text, const cuw_rule *rule);

#endif
