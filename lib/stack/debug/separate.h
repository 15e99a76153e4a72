/* Finds the file that holds a stripped module's debug information, in the places where gdb looks.
 */
#ifndef CUW_STACK_DEBUG_SEPARATE_H
#define CUW_STACK_DEBUG_SEPARATE_H

#include "stack/debug/elf_file.h"

bool cuw_separate_open(cuw_elf *debug_file, cuw_elf *module, const char *module_path);

#endif
