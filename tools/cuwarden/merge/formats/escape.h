/* Keeps text from logs from being interpreted as terminal codes or markup. */
#ifndef CUWARDEN_MERGE_FORMATS_ESCAPE_H
#define CUWARDEN_MERGE_FORMATS_ESCAPE_H

#include <jansson.h>
#include <stdio.h>

/* All of these show control characters and invalid UTF-8 as \xNN. */
typedef void escape_function(FILE *out, const char *text);
escape_function escape_plain;
escape_function escape_markup; /* For XML and HTML, including double-quoted attributes. */
json_t *escape_json(const char *text);

#endif
