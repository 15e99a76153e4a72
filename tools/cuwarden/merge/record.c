/* Helpers for reading and building JSON with jansson. */
#include "merge/record.h"
#include "../command.h"
#include "base/text/text.h"
#include <stdlib.h>
#include <string.h>

/* Integers are parsed as reals, because sizes go up to 2^64 and jansson's integers do not. */
json_t *record_parse(const char *line, size_t length, json_error_t *error) {
    return json_loadb(line, length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, error);
}

const char *record_text(const json_t *record, const char *key) {
    const char *text = json_string_value(json_object_get(record, key));
    return text ? text : "";
}

double record_number(const json_t *record, const char *key) {
    double number = json_number_value(json_object_get(record, key));
    return number <= 0 ? 0 : number > 0x1p64 ? 0x1p64 : number;
}

bool record_is(const json_t *record, const char *key, const char *value) {
    return !strcmp(record_text(record, key), value);
}

void *must(void *allocated) {
    if (!allocated) {
        cuw_say("out of memory while making the report");
        exit(EXIT_UNCHECKED);
    }
    return allocated;
}

void put(json_t *object, const char *key, json_t *value) {
    must(json_object_set_new_nocheck(object, key, value) ? NULL : object);
}

void append(json_t *array, json_t *value) {
    must(json_array_append_new(array, value) ? NULL : array);
}

void add_to(json_t *object, const char *key, double amount) {
    put(object, key, json_real(record_number(object, key) + amount));
}

FILE *string_stream_begin(string_stream *stream) {
    *stream = (string_stream){0};
    return stream->out = must(open_memstream(&stream->text, &stream->length));
}

json_t *string_stream_end(string_stream *stream) {
    fclose(stream->out);
    json_t *string = must(json_stringn(must(stream->text), stream->length));
    free(stream->text);
    return string;
}
