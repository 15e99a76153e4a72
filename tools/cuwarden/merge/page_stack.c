/* Stacks and source lines in the HTML page. */
#include "describe.h"
#include "page.h"
#include "record.h"
#include <string.h>
#include <sys/stat.h>

enum { MAX_FRAMES = 24, EXCERPTS = 2, CONTEXT_LINES = 2, MAX_COLUMNS = 200, MAX_SOURCE = 16 << 20 };

/* Cuts a long line, and turns tabs into blanks. */
static bool read_line(FILE *file, char line[MAX_COLUMNS + 1]) {
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(file)) != EOF && c != '\n')
        for (int n = c == '\t' ? 4 : c != '\r'; n && length < MAX_COLUMNS; n--)
            line[length++] = (char)(c == '\t' ? ' ' : c);
    line[length] = '\0';
    return c != EOF || length;
}

static bool write_source(FILE *out, const json_t *frame) {
    const char *path = record_text(frame, "file");
    double wanted = record_number(frame, "line");
    struct stat status;
    if (wanted < 1 || stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > MAX_SOURCE)
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[MAX_COLUMNS + 1];
    bool any = false;
    for (int number = 1; number <= wanted + CONTEXT_LINES && read_line(file, line); number++) {
        if (number < wanted - CONTEXT_LINES)
            continue;
        fprintf(out, "%s%s%5d  ", any ? "" : "<pre>", number == wanted ? "<mark>" : "", number);
        escape_markup(out, line);
        fputs(number == wanted ? "</mark>\n" : "\n", out);
        any = true;
    }
    fputs(any ? "</pre>" : "", out);
    fclose(file);
    return any;
}

void page_write_stack(FILE *out, const json_t *stack) {
    size_t count = json_array_size(stack);
    int excerpts = 0;
    if (!count)
        return;
    fputs("<ol start=\"0\">", out);
    for (size_t i = 0; i < cuw_min(count, MAX_FRAMES); i++) {
        fputs("<li>", out);
        describe_frame(out, escape_markup, json_array_get(stack, i));
        if (excerpts < EXCERPTS)
            excerpts += write_source(out, json_array_get(stack, i));
        fputs("</li>", out);
    }
    if (count > MAX_FRAMES)
        fprintf(out, "<li>and %zu more</li>", count - MAX_FRAMES);
    fputs("</ol>\n", out);
}
