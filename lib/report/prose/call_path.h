/* A call path is a stack in a form that survives edits and rebuilds, such as "allocate <-
 * Mesh::build <- main". It omits line numbers, parameters, template arguments, recursion and the
 * frames of system libraries. It ends at an OpenMP region, because any thread may run that.
 * Suppression files contain call paths, so the format must never change. */
#ifndef CUW_REPORT_PROSE_CALL_PATH_H
#define CUW_REPORT_PROSE_CALL_PATH_H

#include "base/text/text.h"
#include "stack/symbols.h"

/* A captured stack always includes this many innermost frames, however deep the real stack is. */
enum { CUW_CALL_PATH_FRAMES = 18, CUW_CALL_PATH_NAME = 200 };

/* The text of an empty call path. */
#define CUW_UNKNOWN_CALL_PATH "?"

/* Initialise this to zero. */
typedef struct {
    int frames;
    char text[CUW_CALL_PATH_FRAMES * (CUW_CALL_PATH_NAME + 4)];
} cuw_call_path;

/* Adds the next frame, innermost first. */
CUW_SHARED void cuw_call_path_add(cuw_call_path *path, const char *function, const char *file,
                                  const char *module);

/* Returns whether a frame of an allocation's stack is the user's code and not an allocation
 * wrapper. A wrapper has "alloc" in its name, or is an operator new, the constructor of a class
 * template, or a method that grows a container, such as resize. */
CUW_SHARED bool cuw_call_path_is_caller(const cuw_frame *frame);

/* Returns whether findings of this kind are about an allocation, and so are located at the caller
 * of any allocation wrappers. */
CUW_SHARED bool cuw_call_path_skips_wrappers(const char *kind);

static inline const char *cuw_call_path_text(const cuw_call_path *path) {
    return *path->text ? path->text : CUW_UNKNOWN_CALL_PATH;
}

#endif
