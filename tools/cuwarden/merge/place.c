#include "place.h"
#include "record.h"
#include "report/call_path.h"
#include "stack/modules.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From the worst frame to show a finding at, to the best. */
typedef enum { SYSTEM_CODE, NO_SOURCE, SOURCE_ELSEWHERE, SOURCE_IN_PROJECT } frame_class;

const char *place_path(const char *path) {
    static char folder[PATH_MAX], resolved[PATH_MAX];
    if (!*folder && !getcwd(folder, sizeof folder))
        return path;
    size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    const char *full = realpath(path, resolved) ? resolved : path;
    return !strncmp(full, folder, length) && full[length] == '/' ? full + length + 1 : path;
}

/* A relative path starts from the folder where the compiler ran, which the log does not name. That
 * is usually the working folder, the binary's folder, or one above the binary's. */
const char *place_file(const json_t *frame) {
    static char found[PATH_MAX];
    const char *file = record_text(frame, "file"), *module = record_text(frame, "module");
    if (!*file || *file == '/' || !access(file, F_OK))
        return place_path(file);
    for (size_t end = strnlen(module, PATH_MAX); end--;) {
        char guess[PATH_MAX];
        if (module[end] != '/')
            continue;
        int length = snprintf(guess, sizeof guess, "%.*s/%s", (int)end, module, file);
        if (length < PATH_MAX && realpath(guess, found))
            return place_path(found);
    }
    return file;
}

/* glibc's debug information has relative paths such as "./nptl/pthread_create.c", so its module
 * must tell. Headers are compiled into the program, so their path must. */
static bool is_system_code(const json_t *frame) {
    static const char *const modules[] = {"libc.so*",     "libc-*.so",       "libpthread*",
                                          "ld-*.so*",     "libstdc++.so*",   "libc++.so*",
                                          "libgcc_s.so*", "libgfortran.so*", "libgomp*.so*",
                                          "libomp.so*",   "libiomp5.so*",    NULL};
    static const char *const files[] = {"/usr/include/*",       "/usr/lib/*",
                                        "/usr/local/include/*", "/usr/local/cuda*",
                                        "*/include/c++/*",      "*/lib/gcc/*",
                                        "*/lib/clang/*",        "*/sysdeps/unix/*",
                                        "*/csu/libc-start.c",   "*/targets/*-linux/include/*",
                                        "*/include/crt/*",      "*/include/cccl/*",
                                        "*/include/thrust/*",   "*/include/cub/*",
                                        "*/include/cuda/std/*", "*.cudafe1.*",
                                        "*include/cuwarden/*",  NULL};
    const char *module = record_text(frame, "module");
    return cuw_matches_any(basename(module), modules) ||
           cuw_modules_classify(module) != CUW_MODULE_PROGRAM ||
           cuw_matches_any(record_text(frame, "file"), files);
}

static bool has_line(const json_t *frame) {
    double line = record_number(frame, "line");
    return *record_text(frame, "file") && line >= 1 && line <= INT_MAX;
}

/* CMake downloads dependencies into _deps, which is below the working folder but not the user's. */
static frame_class classify(const json_t *frame) {
    if (!frame || is_system_code(frame))
        return SYSTEM_CODE;
    if (!has_line(frame))
        return NO_SOURCE;
    const char *path = place_file(frame);
    bool below = *path != '/' && strncmp(path, "../", 3) != 0 &&
                 (*record_text(frame, "file") == '/' || !access(path, F_OK));
    return below && !strstr(path, "/_deps/") ? SOURCE_IN_PROJECT : SOURCE_ELSEWHERE;
}

bool place_is_user_line(const json_t *frame) {
    return !is_system_code(frame) && has_line(frame);
}

static json_t *better(json_t *first, json_t *second) {
    frame_class to_beat = classify(first);
    return to_beat < SOURCE_IN_PROJECT && classify(second) > to_beat ? second : first;
}

json_t *place_in_stack(const json_t *stack) {
    json_t *best = json_array_get(stack, 0);
    for (size_t i = 1; i < json_array_size(stack); i++)
        best = better(best, json_array_get(stack, i));
    return best;
}

place place_of_frame(const json_t *frame) {
    return has_line(frame) ? (place){frame, place_file(frame), (int)record_number(frame, "line")}
                           : (place){frame, place_path(record_text(frame, "module")), 0};
}

/* All leaks may come through one allocation wrapper, and GitHub would take them for one alert. */
static json_t *past_wrappers(const json_t *stack, json_t *innermost) {
    size_t i;
    json_t *frame;
    json_array_foreach(stack, i, frame) {
        if (cuw_call_path_is_caller(record_text(frame, "function"), record_text(frame, "file"),
                                    record_text(frame, "module")) &&
            innermost && classify(frame) == classify(innermost))
            return frame;
    }
    return innermost;
}

place place_of_finding(const finding *found) {
    const char *role;
    json_t *best = NULL, *stack;
    json_object_foreach(json_object_get(found->record, "stacks"), role, stack) {
        best = better(best, place_in_stack(stack));
    }
    if (!strcmp(found->kind, "leak"))
        best = past_wrappers(finding_first_stack(found), best);
    place where = place_of_frame(best);
    if (!*where.path)
        where.path = place_path(record_text(json_array_get(found->processes, 0), "program"));
    return where;
}
