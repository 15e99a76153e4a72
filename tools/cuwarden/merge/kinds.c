/* The descriptions of the kinds of finding, from report/kinds.def. */
#include "merge/kinds.h"
#include <string.h>

static const kind_description kinds[] = {
#define KIND(constant, name, status, title, meaning, advice) {name, title, meaning, advice},
#include "report/kinds.def"
#undef KIND
    {KIND_INCOMPLETE, "Incomplete run",
     "A log is missing, cut off or damaged, so findings may be missing too.",
     "Find out why the process did not end normally, and run it again."},
    {NULL, "Other finding", "The log has a kind of finding that this cuwarden does not know.",
     "Make the report with the cuwarden that wrote the log."},
};

const kind_description *kind_describe(const char *name) {
    const kind_description *kind = kinds;
    while (kind->name && strcmp(kind->name, name) != 0)
        kind++;
    return kind;
}
