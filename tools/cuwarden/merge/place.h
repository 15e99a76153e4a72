/* Finds the user's own code among a finding's frames, and the files that frames name. */
#ifndef CUWARDEN_MERGE_PLACE_H
#define CUWARDEN_MERGE_PLACE_H

#include "merge/finding.h"
#include "stack/symbols.h"

/* Converts a logged frame to the library's cuw_frame. Its strings belong to the record. */
cuw_frame place_read_frame(const json_t *frame);

/* Returns the path, made relative to the working folder if it is below that. The result is valid
 * until the next call of place_path or place_file. */
const char *place_path(const char *path);
/* Like place_path, for a frame's source file. Returns "" if the frame has none. */
const char *place_file(const json_t *frame);

/* Whether the frame has a file and a line that are not the C library's, the compiler's or CUDA's.
 */
bool place_is_user_line(const json_t *frame);
/* Returns the innermost frame in the working folder, or else the innermost frame that is most
 * likely the user's. Returns null for an empty stack. */
json_t *place_in_stack(const json_t *stack);

/* Where a finding is shown. */
typedef struct {
    const json_t *frame; /* Null if the stacks hold only system code. */
    const char *path;    /* A source file, or else a binary. See place_path for its lifetime. */
    int line;            /* It is 0 for a binary. */
} place;

/* Prefers the first stack, and uses a later one only if it has a frame that is more surely the
 * user's. A finding about an allocation is shown at the caller of any allocation wrappers. */
place place_of_finding(const finding *found);
place place_of_frame(const json_t *frame);

#endif
