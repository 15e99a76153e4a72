/* The parts of a SARIF file. The caller owns each value. */
#ifndef CUWARDEN_MERGE_FORMATS_SARIF_H
#define CUWARDEN_MERGE_FORMATS_SARIF_H

#include "merge/finding.h"

/* The symbol for the folder that relative URIs start from. */
#define SARIF_ROOT "%SRCROOT%"

/* Returns a file: URI for an absolute path, and a relative reference for any other. */
json_t *sarif_uri(const char *path);
/* Returns a message object that shows the text literally. */
json_t *sarif_message(const char *text);
/* These return a result object, still without its rule id and level. */
json_t *sarif_result_of_finding(const finding *found);
json_t *sarif_result_of_gap(const json_t *gap);

#endif
