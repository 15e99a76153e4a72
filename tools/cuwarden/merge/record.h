/* Members of JSON records that may be missing or of the wrong type, and allocation that cannot
 * fail. */
#ifndef CUWARDEN_MERGE_RECORD_H
#define CUWARDEN_MERGE_RECORD_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

json_t *record_parse(const char *line, size_t length, json_error_t *error);
/* Empty if there is no such string. */
const char *record_text(const json_t *record, const char *key);
/* Between 0 and 2^64; 0 if there is no such number. */
double record_number(const json_t *record, const char *key);
bool record_is(const json_t *record, const char *key, const char *value);

/* Ends the command if an allocation gave null. */
void *must(void *allocated) __attribute__((returns_nonnull));
/* These take over the value. */
void put(json_t *object, const char *key, json_t *value);
void append(json_t *array, json_t *value);
void add_to(json_t *object, const char *key, double amount);

/* Collects what is printed to a stream as a JSON string. The text must be valid UTF-8. */
typedef struct {
    FILE *out;
    char *text;
    size_t length;
} string_stream;

FILE *string_stream_begin(string_stream *stream);
json_t *string_stream_end(string_stream *stream);

#endif
