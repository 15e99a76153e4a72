/* Replaces a file's contents safely. The usual way is to write a new file beside the old one and
 * rename it. Some files must keep their inode, or cannot be renamed over. Those are overwritten in
 * place, and restored on failure. */
#include "output.h"
#include "merge/record.h"
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A path such as /dev/stdout leads to a file that whoever started us holds open. That program would
 * be left with the old file if we renamed a new one over it. */
static bool is_inherited(const struct stat *file) {
    glob_t descriptors = {0};
    size_t count = 0;
    glob("/proc/self/fd/*", 0, NULL, &descriptors);
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        struct stat other;
        count += !stat(descriptors.gl_pathv[i], &other) && other.st_dev == file->st_dev &&
                 other.st_ino == file->st_ino;
    }
    globfree(&descriptors);
    return count > 1; /* One of the descriptors is our own. */
}

typedef enum { REPLACED, WRITE_FAILED, NOT_REPLACEABLE } replacement;

static replacement fill(int fd, const struct stat *old, const cuw_text *contents) {
    if (fchown(fd, old->st_uid, old->st_gid) || fchmod(fd, old->st_mode & ALLPERMS))
        return NOT_REPLACEABLE;
    return cuw_text_write(contents, fd) && !fsync(fd) ? REPLACED : WRITE_FAILED;
}

/* A file is not replaceable if its folder is read-only, if it is another user's, or if it is
 * mounted by itself, as in a container. `path` has no symbolic links. */
static replacement replace(const char *path, const struct stat *old, const cuw_text *contents) {
    char folder[PATH_MAX], temporary[PATH_MAX + 32];
    snprintf(folder, sizeof folder, "%s", path);
    snprintf(temporary, sizeof temporary, "%s/.cuwarden-XXXXXX", dirname(folder));
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return errno == ENOSPC || errno == EDQUOT ? WRITE_FAILED : NOT_REPLACEABLE;
    replacement result = fill(fd, old, contents);
    if (close(fd) && result == REPLACED)
        result = WRITE_FAILED;
    if (result == REPLACED && rename(temporary, path))
        result = NOT_REPLACEABLE;
    int error = errno;
    if (result != REPLACED)
        unlink(temporary);
    errno = error;
    return result;
}

static bool write_from_start(int fd, const cuw_text *contents) {
    return !lseek(fd, 0, SEEK_SET) && cuw_text_write(contents, fd) && !fsync(fd) &&
           !ftruncate(fd, (off_t)contents->length);
}

/* The file is truncated only after the write, so that the old contents can be restored even on a
 * full disk. */
static bool overwrite(int fd, const char *path, const struct stat *file, const cuw_text *contents) {
    size_t bytes = (size_t)file->st_size;
    cuw_text old = {must(malloc(bytes + 1)), bytes + 1, bytes};
    FILE *reader = fopen(path, "re");
    bool has_old = !bytes || (reader && fread(old.data, 1, bytes, reader) == bytes);
    bool written = has_old && write_from_start(fd, contents);
    int error = errno;
    if (has_old && !written)
        write_from_start(fd, &old);
    if (reader)
        fclose(reader);
    free(old.data);
    errno = error;
    return written;
}

static bool write_open_file(int fd, const char *path, const cuw_text *contents) {
    char target[PATH_MAX];
    struct stat file;
    if (fstat(fd, &file))
        return false;
    if (!S_ISREG(file.st_mode))
        return cuw_text_write(contents, fd);
    replacement result = file.st_nlink == 1 && !is_inherited(&file) && realpath(path, target)
                             ? replace(target, &file, contents)
                             : NOT_REPLACEABLE;
    return result == NOT_REPLACEABLE ? overwrite(fd, path, &file, contents) : result == REPLACED;
}

/* Opening the path first checks the permission, and creates a missing file at the end of any links.
 */
bool output_write(const char *path, const cuw_text *contents) {
    char created[PATH_MAX];
    /* Exceeding the limit on file sizes is then an error, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    bool existed = !access(path, F_OK);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0)
        return false;
    bool written = write_open_file(fd, path, contents);
    int error = errno;
    close(fd);
    if (!written && !existed && realpath(path, created))
        unlink(created);
    errno = error;
    return written;
}
