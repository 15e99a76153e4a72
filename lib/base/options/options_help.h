/* The options of options.def as help text, 80 columns wide. packaging/manual.awk and the shell
 * completion read this form too. */
#ifndef CUW_BASE_OPTIONS_OPTIONS_HELP_H
#define CUW_BASE_OPTIONS_OPTIONS_HELP_H

#include "base/text/text.h"

/* Holds the help of all options. */
enum { CUW_OPTIONS_HELP_BYTES = 16384 };

/* A form such as "--log-dir=PATH", and beside it the wrapped help. */
CUW_SHARED void cuw_options_help_row(cuw_text *text, const char *form, const char *help);

/* The title and the options of a group, counting from 0, as key=value or as flags of the command.
 * False if there is no such group. */
CUW_SHARED bool cuw_options_help_group(cuw_text *text, int group, bool as_flags);

#endif
