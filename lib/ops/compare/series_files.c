/* Names, lists and moves the files of golden series. series_files.h describes the protocol. */
#include "ops/compare/series_files.h"
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_SUFFIX ".npy"
#define DRAFT_SUFFIX ".draft"

char *cuw_series_step_path(char path[CUW_SERIES_PATH], const char *folder, const char *name,
                           size_t step) {
    snprintf(path, CUW_SERIES_PATH, "%s/%s.%06zu" STEP_SUFFIX, folder, name, step);
    return path;
}

char *cuw_series_draft_path(char path[CUW_SERIES_PATH], const char *folder, const char *name) {
    snprintf(path, CUW_SERIES_PATH, "%s/%s.%d" DRAFT_SUFFIX, folder, name, getpid());
    return path;
}

static char *join(char path[CUW_SERIES_PATH], const char *folder, const char *name,
                  const char *suffix) {
    snprintf(path, CUW_SERIES_PATH, "%s/%s%s", folder, name, suffix);
    return path;
}

/* Returns whether the entry's name is NAME.NUMBER followed by the suffix, and if so sets
 * `number`. */
static bool is_numbered(const char *entry, const char *name, const char *suffix, size_t *number) {
    size_t length = strlen(name);
    char *end;
    if (strncmp(entry, name, length) != 0 || entry[length] != '.' ||
        !isdigit((unsigned char)entry[length + 1]))
        return false;
    *number = strtoul(entry + length + 1, &end, 10);
    return !strcmp(end, suffix);
}

/* Returns one more than the highest step in the folder, or 0 if the folder has no steps. */
static size_t count_steps(const char *folder, const char *name) {
    size_t count = 0, step;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_numbered(entry->d_name, name, STEP_SUFFIX, &step))
            count = cuw_max(count, cuw_add(step, 1));
    if (listing)
        closedir(listing);
    return count;
}

bool cuw_series_exists(const char *folder, const char *name) {
    return count_steps(folder, name) > 0;
}

static bool remove_steps_from(const char *folder, const char *name, size_t first) {
    size_t step;
    DIR *listing = opendir(folder);
    bool removed = listing;
    for (const struct dirent *entry; removed && (entry = readdir(listing));)
        if (is_numbered(entry->d_name, name, STEP_SUFFIX, &step) && step >= first)
            removed = !unlinkat(dirfd(listing), entry->d_name, 0) || errno == ENOENT;
    if (listing)
        closedir(listing);
    return removed;
}

/* A draft has no subfolders. It holds only steps, and perhaps a temporary file left by a crash. */
static void remove_draft(const char *draft) {
    DIR *listing = opendir(draft);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(draft);
}

static void remove_all_drafts(const char *folder, const char *name) {
    char draft[CUW_SERIES_PATH];
    size_t process;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_type != DT_LNK && is_numbered(entry->d_name, name, DRAFT_SUFFIX, &process))
            remove_draft(join(draft, folder, entry->d_name, ""));
    if (listing)
        closedir(listing);
}

/* Process IDs are reused, so a run that crashed may have left a draft of the same name. */
bool cuw_series_begin_draft(const char *folder, const char *name) {
    char draft[CUW_SERIES_PATH];
    remove_draft(cuw_series_draft_path(draft, folder, name));
    return !mkdir(draft, 0777);
}

/* The last step is moved last, so the number of steps can be read from the ".new" folder until the
 * work is done. A file that is missing there has already been moved. */
bool cuw_series_finish_replacement(const char *folder, const char *name) {
    char fresh[CUW_SERIES_PATH], from[CUW_SERIES_PATH], to[CUW_SERIES_PATH];
    if (access(join(fresh, folder, name, ".new"), F_OK))
        return true;
    size_t count = count_steps(fresh, name);
    if (count && !remove_steps_from(folder, name, count))
        return false;
    for (size_t step = 0; step < count; step++)
        if (rename(cuw_series_step_path(from, fresh, name, step),
                   cuw_series_step_path(to, folder, name, step)) &&
            errno != ENOENT)
            return false;
    rmdir(fresh);
    return true;
}

bool cuw_series_publish_draft(const char *folder, const char *name) {
    char draft[CUW_SERIES_PATH], fresh[CUW_SERIES_PATH];
    if (rename(cuw_series_draft_path(draft, folder, name), join(fresh, folder, name, ".new")) ||
        !cuw_series_finish_replacement(folder, name))
        return false;
    remove_all_drafts(folder, name);
    return true;
}
