#include "report/status_file.h"
#include "base/text/files.h"
#include <stdlib.h>

void cuw_status_file_add(char event) {
    const char *path = getenv(CUW_STATUS_FILE_VARIABLE);
    if (path) /* on another host there is no such file, and the exit status must do */
        cuw_files_append(path, &(cuw_text){&event, 1, 1});
}
