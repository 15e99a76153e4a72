#include "checkers/fault/core_dump.h"
#include "base/options.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool dump_path(char path[PATH_MAX]) {
    const char *folder = cuw_options.fence ? getenv(CUW_DUMPS_VARIABLE) : NULL;
    if (folder)
        snprintf(path, PATH_MAX, "%s/%d", folder, getpid());
    return folder && !access(path, F_OK);
}

bool cuw_core_dump_exists(void) {
    char path[PATH_MAX];
    return dump_path(path);
}

/* cuda-gdb prints "#0  0x... in kernel<<<(4,1,1),(256,1,1)>>> (...) at file.cu:6". */
static void read_place(FILE *output, cuw_phrase *place) {
    char line[4096], thread[96] = "";
    while (fgets(line, sizeof line, output)) {
        line[strcspn(line, "\n")] = '\0';
        const char *block = strstr(line, ", block ("),
                   *end = block ? strstr(block, ", device") : NULL;
        if (end)
            snprintf(thread, sizeof thread, "%.*s", (int)(end - block), block);
        const char *at = strstr(line, ") at ");
        if (!strncmp(line, "#0 ", 3) && at)
            snprintf(place->text, sizeof place->text, ", at %s%s", at + strlen(") at "), thread);
    }
}

cuw_phrase cuw_core_dump_place(void) {
    cuw_phrase place = {""};
    char path[PATH_MAX], command[256];
    if (!dump_path(path))
        return place;
    snprintf(command, sizeof command,
             "cd \"$" CUW_DUMPS_VARIABLE "\" && LD_PRELOAD= timeout 30 cuda-gdb -nx -batch "
             "-ex 'target cudacore %d' </dev/null 2>&1",
             getpid());
    FILE *output = popen(command, "re");
    if (output) {
        read_place(output, &place);
        pclose(output);
    }
    unlink(path);
    return place;
}
