/* Gives instrumented kernels with recursion a larger stack, and hides that from the program.
 *
 * The driver computes the stack size of a kernel without recursion itself. With recursion it uses
 * the program's limit, which leaves no room for our extra parameter in each frame, nor for our
 * checks. */
#ifndef CUW_ENTRY_PRELOAD_DRIVER_CODE_STACK_LIMIT_H
#define CUW_ENTRY_PRELOAD_DRIVER_CODE_STACK_LIMIT_H

/* Raises the limit of the current context, unless that has been done. */
void hook_raise_stack_limit(void);

#endif
