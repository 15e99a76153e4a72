/* Ranks the frames of a finding, to choose the file and line at which it is shown. */
#include "merge/place.h"
#include "merge/record.h"
#include "report/prose/call_path.h"
#include "report/source_line.h"
#include "stack/foreign.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How good a frame is as the location of a finding, from worst to best. */
typedef enum { SYSTEM_CODE, NO_SOURCE, SOURCE_ELSEWHERE, SOURCE_IN_PROJECT } frame_class;

const char *place_path(const char *path) {
    static char folder[PATH_MAX], resolved[PATH_MAX];
    if (!*folder && !getcwd(folder, sizeof folder))
        return path;
    size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    const char *full = realpath(path, resolved) ? resolved : path;
    return !strncmp(full, folder, length) && full[length] == '/' ? full + length + 1 : path;
}

const char *place_file(const json_t *frame) {
    static char found[PATH_MAX];
    char path[PATH_MAX];
    cuw_frame plain = place_read_frame(frame);
    bool is_elsewhere = cuw_source_locate(&plain, path) && strcmp(path, plain.file) != 0;
    return place_path(is_elsewhere && realpath(path, found) ? found : plain.file);
}

/* A log marks the frames of libraries. Older logs do not, so the module's file name is checked
 * too. */
cuw_frame place_read_frame(const json_t *frame) {
    const char *module = record_text(frame, "module");
    double line = record_number(frame, "line"), offset = record_number(frame, "offset");
    return (cuw_frame){.function = record_text(frame, "function"),
                       .file = record_text(frame, "file"),
                       .module = module,
                       .line = line <= INT_MAX ? (int)line : 0,
                       .offset = offset < 0x1p64 ? (uintptr_t)offset : 0,
                       .whose = json_is_true(json_object_get(frame, "library"))
                                    ? CUW_MODULE_FRAMEWORK
                                    : cuw_libraries_class_of_soname(basename(module))};
}

static bool is_system_code(const json_t *frame) {
    cuw_frame plain = place_read_frame(frame);
    return cuw_frame_is_foreign(&plain);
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

/* Skips allocation wrappers. All leaks may come through one, and GitHub would then merge them into
 * one alert. */
static json_t *past_wrappers(const json_t *stack, json_t *innermost) {
    size_t i;
    json_t *frame;
    json_array_foreach(stack, i, frame) {
        cuw_frame plain = place_read_frame(frame);
        if (cuw_call_path_is_caller(&plain) && innermost && classify(frame) == classify(innermost))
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
    if (cuw_call_path_skips_wrappers(found->kind))
        best = past_wrappers(finding_first_stack(found), best);
    place where = place_of_frame(best);
    if (!*where.path)
        where.path = place_path(record_text(json_array_get(found->processes, 0), "program"));
    return where;
}
