/* Finds the user's own code among a finding's frames, and the files that frames name. */
#ifndef CUWARDEN_MERGE_PLACE_H
#define CUWARDEN_MERGE_PLACE_H

#include "merge/finding.h"
#include "stack/symbols.h"

/* A frame of a log, in the form that the library uses. Its strings belong to the record. */
cuw_frame place_read_frame(const json_t *frame);

/* A path, relative to the working folder if it is below it. Valid until the next call of either. */
const char *place_path(const char *path);
/* The same for a frame's source file; empty if it has none. */
const char *place_file(const json_t *frame);

/* Whether the frame has a file and a line that are not the C library's, the compiler's or CUDA's.
 */
bool place_is_user_line(const json_t *frame);
/* The innermost frame in the working folder; failing that, the innermost that is most likely the
 * user's. Null for an empty stack. */
json_t *place_in_stack(const json_t *stack);

/* Where a finding is shown. */
typedef struct {
    const json_t *frame; /* null if the stacks hold only system code */
    const char *path;    /* a source file, or else a binary; valid as for place_path */
    int line;            /* 0 in a binary */
} place;

/* Looks at the first stack, and at later ones only for a frame that is more surely the user's.
 * A finding about an allocation is shown at the caller of any allocation wrappers. */
place place_of_finding(const finding *found);
place place_of_frame(const json_t *frame);

#endif
