/* Reads members of JSON records that may be missing or of the wrong type, and builds JSON with
 * functions that exit if memory runs out. */
#ifndef CUWARDEN_MERGE_RECORD_H
#define CUWARDEN_MERGE_RECORD_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

json_t *record_parse(const char *line, size_t length, json_error_t *error);
/* Returns a string member, or "" if there is none. */
const char *record_text(const json_t *record, const char *key);
/* Returns a numeric member, clamped to between 0 and 2^64, or 0 if there is none. */
double record_number(const json_t *record, const char *key);
bool record_is(const json_t *record, const char *key, const char *value);

/* Returns its argument, or ends the command if that is null because an allocation failed. */
void *must(void *allocated) __attribute__((returns_nonnull));
/* put and append take ownership of the value. */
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
