/* Escapes text from logs for terminals, XML, HTML and JSON. */
#include "merge/formats/escape.h"
#include "base/text/text.h"
#include "merge/record.h"
#include <stdlib.h>
#include <string.h>

static char *printable(const char *text) {
    size_t size = 4 * strlen(text) + 1;
    cuw_text result = cuw_text_over(must(malloc(size)), size);
    cuw_text_add_printable(&result, text);
    return result.data;
}

void escape_plain(FILE *out, const char *text) {
    char *safe = printable(text);
    fputs(safe, out);
    free(safe);
}

void escape_markup(FILE *out, const char *text) {
    char *safe = printable(text);
    for (const char *at = safe; *at; at++) {
        if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3)) {
            fputs("&#xfffd;", out); /* XML does not allow U+FFFE or U+FFFF. */
            at += 2;
        } else if (strchr("<>&\"", *at)) {
            fprintf(out, "&#%d;", *at);
        } else {
            putc(*at, out);
        }
    }
    free(safe);
}

json_t *escape_json(const char *text) {
    char *safe = printable(text);
    json_t *string = json_string(safe);
    free(safe);
    return must(string);
}
