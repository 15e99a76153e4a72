/* Appends events to the status file. */
#include "report/status_file.h"
#include "base/text/files.h"
#include <stdlib.h>

void cuw_status_file_add(char event) {
    const char *path = getenv(CUW_STATUS_FILE_VARIABLE);
    /* On another host the file does not exist, and only the exit status reports the outcome. */
    if (path)
        cuw_files_append(path, &(cuw_text){&event, 1, 1});
}
