/* The `cuwarden` command: picks the subcommand. */
#include "base/text/text.h"
#include "command.h"
#include "help.h"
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

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (!strcmp(name, "run"))
        return command_run(argv + 2);
    if (!strcmp(name, "report"))
        return command_report(argc - 1, argv + 1);
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help"))
        help_overview();
    if (strcmp(name, "--version") != 0)
        command_fail(EXIT_USAGE, "%s%s; see cuwarden --help",
                     *name ? "there is no command " : "a command is needed", name);
    puts("cuwarden " CUW_VERSION);
    return 0;
}
