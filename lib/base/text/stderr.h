/* Where cuwarden's messages go. A program may close descriptor 2 and then open a data file, which
 * gets that number, so the number alone does not mean stderr. A message goes to the first of these
 * that takes it:
 *
 *   1. descriptor 2, if it is still the file that the process started with, or one that the program
 *      is known to have made its stderr on purpose;
 *   2. the file that the process started with, through a descriptor of our own;
 *   3. cuwarden.HOST.PID.txt in the working folder, once there has been a finding. */
#ifndef CUW_BASE_TEXT_STDERR_H
#define CUW_BASE_TEXT_STDERR_H

#include "base/text/text.h"

/* Writes the text in one call where the system allows. Safe in a signal handler. */
CUW_SHARED void cuw_stderr_write(const cuw_text *text);

/* Records that the program has just redirected descriptor 2 on purpose, as with dup2 or freopen. */
CUW_SHARED void cuw_stderr_note_redirection(void);

/* Records that a finding is about to be written. After this, messages that can go nowhere else are
 * written to a file of their own. */
void cuw_stderr_note_finding(void);

#endif
