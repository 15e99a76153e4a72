/* Creates the status file, and counts the events that the run's processes append to it. */
#include "status.h"
#include "command.h"
#include "report/status_file.h"
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool status_is_nested(void) {
    return getenv(CUW_STATUS_FILE_VARIABLE) != NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(const char *folder) {
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

/* Claims disk space now, so that processes can append even after the program has filled the disk.
 * Where the file system cannot do that, the first byte still claims one block. */
static bool reserve(int fd) {
    enum { BYTES = 256 << 10 };
    return pwrite(fd, "\n", 1, 0) == 1 &&
           (!fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, BYTES) || (errno != ENOSPC && errno != EDQUOT));
}

static bool open_below(status_file *file, const char *parent) {
    char path[PATH_MAX + 8];
    snprintf(file->folder, sizeof file->folder, "%s/cuwarden-XXXXXX", parent);
    if (!mkdtemp(file->folder))
        return false;
    snprintf(path, sizeof path, "%s/status", file->folder);
    file->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file->fd >= 0 && reserve(file->fd) && !setenv(CUW_STATUS_FILE_VARIABLE, path, true))
        return true;
    int error = errno;
    if (file->fd >= 0)
        close(file->fd);
    remove_folder(file->folder);
    errno = error;
    return false;
}

void status_open(status_file *file) {
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    file->outer = getenv(CUW_STATUS_FILE_VARIABLE);
    for (size_t i = 0; i < CUW_COUNT(parents); i++)
        if (parents[i] && *parents[i] == '/' && open_below(file, parents[i]))
            return;
    command_fail(EXIT_CANNOT_RUN,
                 "cannot write a file in TMPDIR, /tmp or /dev/shm: %s; set TMPDIR to a folder with "
                 "free space",
                 strerror(errno));
}

static process_counts read_counts(int fd) {
    process_counts seen = {0};
    char events[4096];
    for (ssize_t count; (count = read(fd, events, sizeof events)) > 0;) {
        for (const char *event = events; event < events + count; event++) {
            seen.found_gpu += *event == CUW_PROCESS_FOUND_GPU;
            seen.started += *event == CUW_PROCESS_STARTED;
            seen.failed += *event == CUW_PROCESS_FAILED;
            seen.ended += *event == CUW_PROCESS_ENDED;
        }
    }
    return seen;
}

/* A nested run counts as a single process of the enclosing run. */
static void tell_outer(process_counts seen) {
    if (seen.found_gpu)
        cuw_status_file_add(CUW_PROCESS_FOUND_GPU);
    if (seen.started) {
        cuw_status_file_add(CUW_PROCESS_STARTED);
        cuw_status_file_add(CUW_PROCESS_ENDED);
    }
    if (seen.failed)
        cuw_status_file_add(CUW_PROCESS_FAILED);
}

process_counts status_close(status_file *file) {
    process_counts seen = read_counts(file->fd);
    close(file->fd);
    remove_folder(file->folder);
    if (file->outer && !setenv(CUW_STATUS_FILE_VARIABLE, file->outer, true))
        tell_outer(seen);
    return seen;
}
