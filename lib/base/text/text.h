/* Text built in a fixed buffer, so that a report needs no allocation. What does not fit is cut. */
#ifndef CUW_BASE_TEXT_TEXT_H
#define CUW_BASE_TEXT_TEXT_H

#include "base/base.h"

typedef struct {
    char *data; /* always terminated */
    size_t capacity, length;
} cuw_text;

CUW_SHARED cuw_text cuw_text_over(char *buffer, size_t capacity);
CUW_SHARED void cuw_text_add(cuw_text *text, const char *format, ...) CUW_PRINTF(2, 3);

/* Adds users' text with control characters and invalid UTF-8 as \xNN. */
void cuw_text_add_printable(cuw_text *text, const char *string);

/* Adds users' text with a ? for each control character, U+FFFD and byte of invalid UTF-8. The
 * result is the same for the text and for what a log's JSON gives back of it. */
void cuw_text_add_plain(cuw_text *text, const char *string);

/* Adds a quoted JSON string, with U+FFFD for invalid UTF-8. */
void cuw_text_add_json(cuw_text *text, const char *string);

/* Writes the text in one call where the system allows. Sets errno if it returns false. */
CUW_SHARED bool cuw_text_write(const cuw_text *text, int fd);

/* Writes to stderr in whole lines that a pipe takes at once, so that processes which share it never
 * meet within a line. */
void cuw_text_print(const cuw_text *text);

/* Writes "==pid==cuwarden: ..." as a line of its own on stderr. */
CUW_SHARED void cuw_say(const char *format, ...) CUW_PRINTF(1, 2);

#endif
