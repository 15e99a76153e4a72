/* Creates, reads and appends to files, even when the process has run out of descriptors. */
#include "base/text/files.h"
#include "base/heap.h"
#include "base/threads/large_stack.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool cuw_files_make_folder(char path[PATH_MAX]) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    char absolute[PATH_MAX];
    if ((mkdir(path, 0777) && errno != EEXIST) || !realpath(path, absolute))
        return false;
    memcpy(path, absolute, strlen(absolute) + 1);
    struct stat status;
    errno = ENOTDIR;
    return !stat(path, &status) && S_ISDIR(status.st_mode) && !access(path, W_OK);
}

typedef struct {
    void (*function)(void *);
    void *argument;
} task;

enum { NEEDED_DESCRIPTORS = 4 };

static int run_in_helper(void *data) {
    for (int fd = 0; fd < NEEDED_DESCRIPTORS; fd++)
        close(fd);
    ((task *)data)->function(((task *)data)->argument);
    return 0;
}

static bool has_descriptors(void) {
    int fds[NEEDED_DESCRIPTORS], count = 0;
    while (count < NEEDED_DESCRIPTORS && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    bool enough = count == NEEDED_DESCRIPTORS || errno != EMFILE;
    while (count)
        close(fds[--count]);
    return enough;
}

/* Runs the task in a helper process that shares our memory. The helper sends no signal when it
 * ends, so the program's own wait calls never see it. */
static bool delegate(task work) {
    char *stack = mmap(NULL, CUW_LARGE_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return false;
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    pid_t helper =
        clone(run_in_helper, stack + CUW_LARGE_STACK_BYTES, CLONE_VM | CLONE_VFORK, &work);
    if (helper > 0)
        waitpid(helper, NULL, (int)__WCLONE);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    munmap(stack, CUW_LARGE_STACK_BYTES);
    return helper > 0;
}

void cuw_files_with_descriptors(void (*function)(void *), void *argument) {
    if (has_descriptors() || !delegate((task){function, argument}))
        function(argument);
}

typedef struct {
    const char *path;
    int flags;
    const cuw_text *text;
    int error;
} file_write;

static void open_and_write(void *data) {
    file_write *job = data;
    int fd = open(job->path, O_WRONLY | O_CLOEXEC | job->flags, 0666);
    job->error = fd < 0 || !cuw_text_write(job->text, fd) ? errno : 0;
    if (fd >= 0 && close(fd))
        job->error = errno;
}

static bool write_file(file_write job) {
    open_and_write(&job);
    if (job.error == EMFILE)
        cuw_files_with_descriptors(open_and_write, &job);
    errno = job.error;
    return !job.error;
}

bool cuw_files_append(const char *path, const cuw_text *text) {
    return write_file((file_write){path, O_APPEND, text, 0});
}

bool cuw_files_create(const char *path) {
    return write_file((file_write){path, O_CREAT | O_EXCL, &(cuw_text){0}, 0});
}

char *cuw_files_read(const char *path, size_t *bytes, bool *was_opened) {
    enum { ZERO_BYTES = 64 };
    FILE *file = fopen(path, "re");
    *was_opened = file;
    if (!file)
        return NULL;
    long length = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    char *contents = length >= 0 && !fseek(file, 0, SEEK_SET)
                         ? cuw_heap_alloc(cuw_add((size_t)length, ZERO_BYTES))
                         : NULL;
    *bytes = contents ? fread(contents, 1, (size_t)length, file) : 0;
    fclose(file);
    if (*bytes == (size_t)length)
        return contents;
    cuw_heap_free(contents);
    return NULL;
}
