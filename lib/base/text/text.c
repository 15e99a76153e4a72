/* Builds, escapes and prints text in fixed buffers. */
#include "base/text/text.h"
#include "base/text/stderr.h"
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

cuw_text cuw_text_over(char *buffer, size_t capacity) {
    buffer[0] = '\0';
    return (cuw_text){buffer, capacity, 0};
}

void cuw_text_add(cuw_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int added =
        vsnprintf(text->data + text->length, text->capacity - text->length, format, arguments);
    va_end(arguments);
    if (added > 0)
        text->length = cuw_min(text->length + (size_t)added, text->capacity - 1);
}

/* Decodes the UTF-8 character at `at`. Returns its length, or 0 if it is malformed. */
static int decode(const unsigned char *at, unsigned *code) {
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = at[0] < 0x80 ? 1 : __builtin_clz(~((unsigned)at[0] << 24));
    if (at[0] >= 0x80 && (length < 2 || length > 4))
        return 0;
    *code = length == 1 ? at[0] : at[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* Unicode's line separators and bidirectional controls count as control characters too. */
static bool is_control(unsigned code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void cuw_text_add_printable(cuw_text *text, const char *string) {
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        unsigned code;
        int length = decode(at, &code);
        if (!length || is_control(code)) {
            cuw_text_add(text, "\\x%02x", *at++);
        } else {
            cuw_text_add(text, "%.*s", length, (const char *)at);
            at += length;
        }
    }
}

void cuw_text_add_plain(cuw_text *text, const char *string) {
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        unsigned code;
        int length = decode(at, &code);
        if (!length || is_control(code) || code == 0xfffd)
            cuw_text_add(text, "?");
        else if (text->length + (size_t)length < text->capacity) /* Add only whole characters. */
            cuw_text_add(text, "%.*s", length, (const char *)at);
        at += length ? length : 1;
    }
}

void cuw_text_add_json(cuw_text *text, const char *string) {
    cuw_text_add(text, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        unsigned code;
        int length = decode(at, &code);
        if (!length || is_control(code))
            cuw_text_add(text, "\\u%04x", length ? code : 0xfffd);
        else
            cuw_text_add(text, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", length,
                         (const char *)at);
        at += length ? length : 1;
    }
    cuw_text_add(text, "\"");
}

bool cuw_text_write(const cuw_text *text, int fd) {
    for (size_t done = 0; done < text->length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, text->data + done, text->length - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

void cuw_text_print(const cuw_text *text) {
    for (cuw_text part = {text->data, 0, 0};
         (part.data += part.length) < text->data + text->length;) {
        size_t left = (size_t)(text->data + text->length - part.data);
        const char *end = memrchr(part.data, '\n', cuw_min(left, PIPE_BUF));
        end = end ? end : memchr(part.data, '\n', left);
        part.length = end ? (size_t)(end + 1 - part.data) : left;
        cuw_stderr_write(&part);
    }
}

void cuw_say(const char *format, ...) {
    char plain[2048], line[4 * sizeof plain + 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plain, sizeof plain, format, arguments);
    va_end(arguments);
    cuw_text text = cuw_text_over(line, sizeof line);
    cuw_text_add(&text, "==%d==cuwarden: ", getpid());
    cuw_text_add_printable(&text, plain);
    cuw_text_add(&text, "\n");
    cuw_stderr_write(&text);
}
