/* Runs a program as if it had been started directly. */
#ifndef CUWARDEN_CHILD_H
#define CUWARDEN_CHILD_H

/* Runs the program, and forwards the signals that this process receives. Returns the wait
 * status. */
int child_run(char **arguments);

/* Ends this process by the signal that ended the program. */
_Noreturn void child_die_alike(int signal_number);

#endif
