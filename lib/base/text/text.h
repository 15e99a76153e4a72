/* Text built in a fixed buffer, so that a report needs no allocation. Excess text is truncated. */
#ifndef CUW_BASE_TEXT_TEXT_H
#define CUW_BASE_TEXT_TEXT_H

#include "base/base.h"
#include <string.h>

typedef struct {
    char *data; /* Always null-terminated. */
    size_t capacity, length;
} cuw_text;

CUW_SHARED cuw_text cuw_text_over(char *buffer, size_t capacity);
CUW_SHARED void cuw_text_add(cuw_text *text, const char *format, ...) CUW_PRINTF(2, 3);

/* Adds untrusted text, with control characters and invalid UTF-8 written as \xNN. */
void cuw_text_add_printable(cuw_text *text, const char *string);

/* Adds untrusted text, with a ? for each control character, U+FFFD and byte of invalid UTF-8. The
 * result is the same whether or not the text has been through a log's JSON. */
void cuw_text_add_plain(cuw_text *text, const char *string);

/* Adds a quoted JSON string, with U+FFFD for invalid UTF-8. */
void cuw_text_add_json(cuw_text *text, const char *string);

/* Writes the text in one call where the system allows. Sets errno if it returns false. */
CUW_SHARED bool cuw_text_write(const cuw_text *text, int fd);

/* Writes to stderr in chunks of whole lines, small enough for a pipe to write atomically. Processes
 * that share stderr then do not interleave within a line. */
void cuw_text_print(const cuw_text *text);

/* Writes "==pid==cuwarden: ..." as a line of its own on stderr. */
CUW_SHARED void cuw_say(const char *format, ...) CUW_PRINTF(1, 2);

static inline bool cuw_starts_with(const char *string, const char *prefix) {
    return !strncmp(string, prefix, strlen(prefix));
}

#endif
