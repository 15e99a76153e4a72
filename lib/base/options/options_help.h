/* The options of options.def as help text, 80 columns wide. packaging/manual.awk and the shell
 * completion read this form too. */
#ifndef CUW_BASE_OPTIONS_OPTIONS_HELP_H
#define CUW_BASE_OPTIONS_OPTIONS_HELP_H

#include "base/text/text.h"

/* A buffer of this size holds the help of all options. */
enum { CUW_OPTIONS_HELP_BYTES = 16384 };

/* Adds one row: a form such as "--log-dir=PATH", with its wrapped help text beside it. */
CUW_SHARED void cuw_options_help_row(cuw_text *text, const char *form, const char *help);

/* Adds the title and the options of a group, numbered from 0. Options are shown as key=value, or as
 * command-line flags. Returns false if there is no such group. */
CUW_SHARED bool cuw_options_help_group(cuw_text *text, int group, bool as_flags);

#endif
