/* The subcommands of `cuwarden`. Each takes the arguments after its name. */
#ifndef CUWARDEN_COMMAND_H
#define CUWARDEN_COMMAND_H

#include "base/base.h"

/* EXIT_USAGE is for wrong arguments. The other values are those of env(1). */
enum { EXIT_USAGE = 2, EXIT_UNCHECKED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

enum { EXIT_ERRORS = 23 };

int command_run(char **arguments);
/* Here the first argument is the subcommand's name, as getopt expects. */
int command_report(int argc, char **argv);

_Noreturn void command_fail(int status, const char *format, ...) CUW_PRINTF(2, 3);

#endif
