/* Keeps users' text from becoming terminal codes or markup. */
#ifndef CUWARDEN_MERGE_FORMATS_ESCAPE_H
#define CUWARDEN_MERGE_FORMATS_ESCAPE_H

#include <jansson.h>
#include <stdio.h>

/* All of these show control characters and invalid UTF-8 as \xNN. */
typedef void escape_function(FILE *out, const char *text);
escape_function escape_plain;
escape_function escape_markup; /* for XML and HTML, also in an attribute in double quotes */
json_t *escape_json(const char *text);

#endif
