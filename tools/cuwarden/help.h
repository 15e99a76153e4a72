/* What --help prints. Each function ends the process.
 *
 * The man page and the shell completion are made from this text, so keep its form: the usage, then
 * paragraphs, and lists below a title that ends with a colon. */
#ifndef CUWARDEN_HELP_H
#define CUWARDEN_HELP_H

_Noreturn void help_overview(void);
_Noreturn void help_run(void);
_Noreturn void help_report(void);

#endif
