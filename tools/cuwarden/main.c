#include "base/options.h"
#include "command.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void command_fail(int status, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cuw_say("%s", message);
    exit(status);
}

void command_help(void) {
    static char buffer[8192];
    cuw_text options = cuw_text_over(buffer, sizeof buffer);
    cuw_options_describe(&options, true);
    printf("usage: cuwarden run [--dry] [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
           "       cuwarden --version\n\n"
           "run checks the CUDA memory calls of an unmodified program and of its children.\n"
           "  %-28s %s\n%s",
           "--dry", "use no GPU, and skip kernels; needs a shared cudart", buffer);
    exit(0);
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (!strcmp(name, "run"))
        return command_run(argv + 2);
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help"))
        command_help();
    if (strcmp(name, "--version") != 0)
        command_fail(EXIT_USAGE, "%s%s; see cuwarden --help",
                     *name ? "there is no command " : "a command is needed", name);
    puts("cuwarden " CUW_VERSION);
    return 0;
}
