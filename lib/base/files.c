#include "base/files.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

bool cuw_files_append(const char *path, const cuw_text *text) {
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = cuw_text_write(text, fd);
    return !close(fd) && written;
}
