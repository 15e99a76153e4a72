/* Finds the logs that a path names. */
#include "merge/record.h"
#include "merge/run.h"
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int is_log(const struct dirent *entry) {
    return !fnmatch("*.jsonl", entry->d_name, 0);
}

enum { IDENTITY_BYTES = 48 };

static const char *identify(const struct stat *status, char identity[IDENTITY_BYTES]) {
    snprintf(identity, IDENTITY_BYTES, "%jx:%jx", (uintmax_t)status->st_dev,
             (uintmax_t)status->st_ino);
    return identity;
}

bool run_has_read(const run_logs *run, const char *path) {
    char identity[IDENTITY_BYTES];
    struct stat status;
    return !stat(path, &status) && json_object_get(run->files, identify(&status, identity));
}

/* Whether the file has not been read yet. The arguments may name a log twice. */
static bool is_new(run_logs *run, const struct stat *status) {
    char identity[IDENTITY_BYTES];
    identify(status, identity);
    bool seen = json_object_get(run->files, identity);
    put(run->files, identity, json_true());
    return !seen;
}

static void read_file(run_logs *run, const char *path) {
    struct stat status;
    bool exists = !stat(path, &status);
    if (exists && !is_new(run, &status))
        return;
    if (exists && !S_ISREG(status.st_mode)) {
        run_add_gap(run, path, "not a regular file");
        return;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        run_add_gap(run, path, "%s", strerror(errno));
        return;
    }
    run_read_log(run, file, path);
    fclose(file);
}

void run_read_path(run_logs *run, const char *path) {
    struct dirent **names = NULL;
    int count = scandir(path, &names, is_log, versionsort);
    if (count < 0 && errno == ENOTDIR)
        read_file(run, path);
    else if (count <= 0)
        run_add_gap(run, path, "%s",
                    count ? strerror(errno) : "no logs (*.jsonl) here; was log_dir set?");
    for (int i = 0; i < count; i++) {
        char *file;
        must(asprintf(&file, "%s/%s", path, names[i]->d_name) < 0 ? NULL : file);
        read_file(run, file);
        free(file);
        free(names[i]);
    }
    free(names);
}
