/* Keeps the dump signal from killing a script, or a program that has yet to use CUDA. Ignoring it
 * would be simpler, but a shell could then not trap it. */
#ifndef CUW_ENTRY_PRELOAD_DUMP_SIGNAL_H
#define CUW_ENTRY_PRELOAD_DUMP_SIGNAL_H

/* The handler that does so. The program is told that it has the default. */
void dump_signal_let_pass(int number);

#endif
