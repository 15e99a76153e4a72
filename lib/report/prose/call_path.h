/* A stack in a form that survives edits and rebuilds, as in "allocate <- Mesh::build <- main". It
 * has no lines, parameters, template arguments, recursion or frames of the system's libraries, and
 * it ends at an OpenMP region, which any thread may run.
 * Suppression files hold it, so it must never change. */
#ifndef CUW_REPORT_PROSE_CALL_PATH_H
#define CUW_REPORT_PROSE_CALL_PATH_H

#include "base/text/text.h"
#include "stack/symbols.h"

/* So many frames are surely among those that are captured, whatever lies below them. */
enum { CUW_CALL_PATH_FRAMES = 18, CUW_CALL_PATH_NAME = 200 };

/* Stands for an empty one. */
#define CUW_UNKNOWN_CALL_PATH "?"

/* Starts as zero. */
typedef struct {
    int frames;
    char text[CUW_CALL_PATH_FRAMES * (CUW_CALL_PATH_NAME + 4)];
} cuw_call_path;

/* Adds the next frame, innermost first. */
CUW_SHARED void cuw_call_path_add(cuw_call_path *path, const char *function, const char *file,
                                  const char *module);

/* Whether a frame of an allocation's stack is the user's code, and no allocation wrapper. A wrapper
 * has "alloc" in its name, or is an operator new, the constructor of a class template, or a method
 * that grows a container, such as resize. */
CUW_SHARED bool cuw_call_path_is_caller(const cuw_frame *frame);

/* Whether findings of this kind are about an allocation, and so belong at the wrappers' caller. */
CUW_SHARED bool cuw_call_path_skips_wrappers(const char *kind);

static inline const char *cuw_call_path_text(const cuw_call_path *path) {
    return *path->text ? path->text : CUW_UNKNOWN_CALL_PATH;
}

#endif
