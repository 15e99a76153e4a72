/* The suppression rules that a run needs: those that it used, and one for each fault that it
 * reported. A set of rules is a JSON object that maps each rule's key to an object with the `rule`
 * as a line of text, its `limit` and, for a new rule, the `message` of its finding. */
#ifndef CUWARDEN_MERGE_NEEDED_H
#define CUWARDEN_MERGE_NEEDED_H

#include "report/rules/rule.h"
#include <jansson.h>

/* A rule's key is the same whatever its limit and its spacing. */
void needed_key(const cuw_rule *rule, char key[CUW_RULE_TEXT_BYTES]);

/* These add a record of one process's log to that process's set. */
void needed_add_finding(json_t *rules, const json_t *record);
void needed_add_suppression(json_t *rules, const json_t *record);

/* Adds a process's set to the run's. A limit applies to each process, so the highest one is
 * kept. */
void needed_merge(json_t *all, json_t *rules);

/* Formats a member of a set as a line of a suppression file. */
void needed_line(const json_t *member, char line[CUW_RULE_TEXT_BYTES]);

#endif
