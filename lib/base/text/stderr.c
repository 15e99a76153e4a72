/* Keeps track of the process's real stderr, and writes messages to it. */
#include "base/text/stderr.h"
#include "base/text/files.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Our descriptor has a high number, so that the program's own files get their usual numbers. */
enum { LOWEST_KEPT_DESCRIPTOR = 900 };

/* An inode of 0 stands for no file. */
typedef struct {
    _Atomic dev_t device;
    _Atomic ino_t inode;
} file_identity;

static file_identity original, redirected;
static int kept = -1; /* Our descriptor for the original stderr. */
static bool
    kept_is_path_only; /* `kept` was opened with O_PATH, and must be reopened for writing. */
static pid_t process;
static _Atomic bool has_finding;

static void remember(file_identity *file, const struct stat *status) {
    file->device = status->st_dev;
    file->inode = status->st_ino;
}

static bool refers_to(int fd, const file_identity *file) {
    struct stat status;
    return file->inode && !fstat(fd, &status) && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

static void note_process(void) {
    process = getpid();
    has_finding = false;
}

/* Keeps a descriptor for the original stderr. A duplicate for a pipe or a terminal would stop the
 * reader from seeing end-of-file when the program closes its own descriptor. So those are kept with
 * O_PATH, which does not count as a writer. */
static void keep_original(const struct stat *status) {
    kept_is_path_only = !S_ISREG(status->st_mode);
    int fd = kept_is_path_only ? open("/proc/self/fd/2", O_PATH | O_CLOEXEC) : STDERR_FILENO;
    kept = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_KEPT_DESCRIPTOR);
    if (kept_is_path_only && fd >= 0)
        close(fd);
}

/* If descriptor 2 is close-on-exec, it was not inherited: the program opened it before it loaded
 * us. */
static void note_original(void) {
    struct stat status;
    int error = errno;
    note_process();
    pthread_atfork(NULL, NULL, note_process);
    if (fcntl(STDERR_FILENO, F_GETFD) == 0 && !fstat(STDERR_FILENO, &status)) {
        remember(&original, &status);
        keep_original(&status);
    }
    errno = error;
}

/* Another library's constructor may call us before this has run as a constructor. */
__attribute__((constructor)) static void start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_original);
}

/* A child of vfork shares this memory but not the descriptors, so its redirections are ignored. A
 * redirection to /dev/null is ignored too: programs use it to silence a noisy library, and it would
 * hide findings. */
void cuw_stderr_note_redirection(void) {
    struct stat status;
    start();
    if (getpid() == process && !fstat(STDERR_FILENO, &status) &&
        !(S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)))
        remember(&redirected, &status);
}

void cuw_stderr_note_finding(void) {
    has_finding = true;
}

/* O_NONBLOCK keeps the call from waiting for the other end of a FIFO. */
static int reopen(const char *path, int access) {
    return open(path, access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* Whether the pipe has no writer left, so that its reader has seen end-of-file and reads no more. A
 * FIFO shows this to a new reader only after a writer has opened and closed it. */
static bool has_ended(const char *path) {
    struct pollfd probe = {reopen(path, O_RDONLY)};
    if (probe.fd < 0)
        return false;
    int writer = reopen(path, O_WRONLY);
    if (writer >= 0)
        close(writer);
    bool ended = poll(&probe, 1, 0) > 0 && probe.revents & POLLHUP;
    close(probe.fd);
    return ended;
}

/* The program has closed or replaced this pipe, so it must not get a SIGPIPE from our write. */
static bool write_without_signal(const cuw_text *text, int fd) {
    sigset_t only, mask;
    sigemptyset(&only);
    sigaddset(&only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &only, &mask);
    bool written = cuw_text_write(text, fd);
    if (!written && errno == EPIPE)
        sigtimedwait(&only, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return written;
}

static bool write_to_original(const cuw_text *text) {
    char path[32];
    if (!refers_to(kept, &original))
        return false;
    if (!kept_is_path_only)
        return cuw_text_write(text, kept);
    snprintf(path, sizeof path, "/proc/self/fd/%d", kept);
    int fd = has_ended(path) ? -1 : reopen(path, O_WRONLY);
    if (fd < 0)
        return false;
    /* Without O_NONBLOCK the write waits for a slow reader, as it would on descriptor 2. */
    bool written = !fcntl(fd, F_SETFL, 0) && write_without_signal(text, fd);
    close(fd);
    return written;
}

static void write_to_own_file(const cuw_text *text) {
    struct utsname system = {0};
    char path[sizeof system.nodename + 32];
    uname(&system);
    snprintf(path, sizeof path, "cuwarden.%s.%d.txt", system.nodename, getpid());
    cuw_files_create(path);
    cuw_files_append(path, text);
}

void cuw_stderr_write(const cuw_text *text) {
    start();
    if (refers_to(STDERR_FILENO, &original) || refers_to(STDERR_FILENO, &redirected))
        cuw_text_write(text, STDERR_FILENO);
    else if (!write_to_original(text) && has_finding)
        write_to_own_file(text);
}
