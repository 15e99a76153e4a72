/* Reads excerpts of source files for the HTML page. */
#include "merge/page/source.h"
#include "base/base.h"
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FILE_BYTES = 16 << 20, TAB_WIDTH = 4 };

/* A log may name anything, and opening a pipe or a device could block. */
static FILE *open_source(const char *path) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > MAX_FILE_BYTES)
        return NULL;
    FILE *file = fopen(path, "re");
    char start[3];
    if (file && (fread(start, 1, 3, file) != 3 || memcmp(start, "\xef\xbb\xbf", 3) != 0) &&
        fseek(file, 0, SEEK_SET)) {
        fclose(file);
        return NULL;
    }
    return file;
}

/* Shortens a line that is too long and adds "...", without cutting inside a UTF-8 character. */
static void cut(char *line) {
    size_t end = SOURCE_MAX_BYTES;
    while (end > SOURCE_MAX_BYTES - 3 && (line[end] & 0xc0) == 0x80)
        end--;
    memcpy(line + end, "...", sizeof "...");
}

static bool read_line(FILE *file, char *line) {
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(file)) != EOF && c != '\n') {
        size_t width = c == '\t' ? TAB_WIDTH - length % TAB_WIDTH : c != '\r';
        for (; width && length <= SOURCE_MAX_BYTES; width--)
            line[length++] = (char)(c == '\t' || !c ? ' ' : c);
    }
    line[length] = '\0';
    if (length > SOURCE_MAX_BYTES)
        cut(line);
    return c != EOF || length;
}

static void remove_indentation(source_excerpt *excerpt) {
    size_t common = SOURCE_MAX_BYTES;
    for (int i = 0; i < excerpt->count; i++) {
        size_t blanks = strspn(excerpt->lines[i], " ");
        if (excerpt->lines[i][blanks])
            common = cuw_min(common, blanks);
    }
    for (int i = 0; i < excerpt->count; i++) {
        const char *rest = excerpt->lines[i] + strnlen(excerpt->lines[i], common);
        memmove(excerpt->lines[i], rest, strlen(rest) + 1);
    }
}

bool source_read(source_excerpt *excerpt, const char *path, int line, int context) {
    FILE *file = line > 0 ? open_source(path) : NULL;
    if (!file)
        return false;
    *excerpt = (source_excerpt){.first = line > context ? line - context : 1};
    for (int number = 1;
         number - context <= line && read_line(file, excerpt->lines[excerpt->count]); number++)
        excerpt->count += number >= excerpt->first;
    fclose(file);
    remove_indentation(excerpt);
    return excerpt->count > line - excerpt->first;
}
