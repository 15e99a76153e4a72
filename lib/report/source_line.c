/* Finds source files, and extracts single lines of code from them. */
#include "report/source_line.h"
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A relative path starts from the folder where the compiler ran, which a frame does not record.
 * That is usually the working folder, the binary's folder, or a parent of the binary's folder. */
bool cuw_source_locate(const cuw_frame *frame, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s", frame->file) < PATH_MAX && !access(path, F_OK))
        return true;
    if (!*frame->file || *frame->file == '/')
        return false;
    for (size_t end = strnlen(frame->module, PATH_MAX); end--;)
        if (frame->module[end] == '/' &&
            snprintf(path, PATH_MAX, "%.*s/%s", (int)end, frame->module, frame->file) < PATH_MAX &&
            !access(path, F_OK))
            return true;
    return false;
}

/* Drops whitespace and non-ASCII bytes, so the encoding and a byte order mark do not matter.
 * Returns whether the file has that line. */
static bool copy_line(int fd, int line, char *code, size_t size) {
    char chunk[4096];
    size_t length = 0;
    int number = 1;
    for (ssize_t count; number <= line && (count = read(fd, chunk, sizeof chunk)) > 0;)
        for (const char *at = chunk; at < chunk + count; at++) {
            if (number == line && *at > ' ' && *at < 0x7f && length + 1 < size)
                code[length++] = *at;
            number += *at == '\n';
        }
    code[length] = '\0';
    return number > line || length;
}

static void remove_comments(char *code) {
    for (char *at = code; *at;) {
        const char *end = !strncmp(at, "/*", 2) ? strstr(at + 2, "*/") : NULL;
        if (end)
            memmove(at, end + 2, strlen(end + 2) + 1);
        else if (!strncmp(at, "/*", 2) || !strncmp(at, "//", 2))
            *at = '\0';
        else
            at++;
    }
}

bool cuw_source_read_code(const cuw_frame *frame, char *code, size_t size) {
    char path[PATH_MAX];
    struct stat status;
    if (!cuw_source_locate(frame, path) || stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found = copy_line(fd, frame->line, code, size);
    close(fd);
    remove_comments(code);
    return found;
}
