#include "device/core_dump.h"
#include "base/options.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PATH = 512 };

static bool dump_path(char path[MAX_PATH]) {
    const char *folder = cuw_options.fence ? getenv(CUW_DUMPS_VARIABLE) : NULL;
    return folder && snprintf(path, MAX_PATH, "%s/%d", folder, getpid()) < MAX_PATH &&
           !access(path, F_OK);
}

bool cuw_core_dump_exists(void) {
    char path[MAX_PATH];
    return dump_path(path);
}

/* cuda-gdb prints "#0  0x... in kernel<<<(4,1,1),(256,1,1)>>> (...) at file.cu:6". */
static void read_place(FILE *output, cuw_text *place) {
    char line[4096], thread[96] = "";
    while (fgets(line, sizeof line, output)) {
        line[strcspn(line, "\n")] = '\0';
        const char *block = strstr(line, ", block ("),
                   *end = block ? strstr(block, ", device") : NULL;
        if (end)
            snprintf(thread, sizeof thread, "%.*s", (int)(end - block), block);
        const char *at = strstr(line, ") at ");
        if (!strncmp(line, "#0 ", 3) && at && !place->length)
            cuw_text_add(place, ", at %s%s", at + strlen(") at "), thread);
    }
}

void cuw_core_dump_read(cuw_text *place) {
    char path[MAX_PATH], command[256];
    if (!dump_path(path))
        return;
    snprintf(command, sizeof command,
             "cd \"$" CUW_DUMPS_VARIABLE "\" && LD_PRELOAD= timeout 30 cuda-gdb -nx -batch "
             "-ex 'target cudacore %d' </dev/null 2>&1",
             getpid());
    FILE *output = popen(command, "re");
    if (output) {
        read_place(output, place);
        pclose(output);
    }
    unlink(path);
}
