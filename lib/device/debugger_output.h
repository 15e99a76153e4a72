/* Parses what cuda-gdb prints about a GPU core dump, with demangling turned off. cuda-gdb shows
 * one warp at a time, which it calls the warp "in focus". */
#ifndef CUW_DEVICE_DEBUGGER_OUTPUT_H
#define CUW_DEVICE_DEBUGGER_OUTPUT_H

#include "device/core_dump.h"

typedef struct {
    cuw_core_dump dump;
    /* The address that the faulting instruction accessed is in this register and the next, plus the
     * offset. The register is -1 if the dump does not hold that address. */
    long address_register, address_offset;
    /* The function of the faulting instruction. It is empty for an assertion or a trap. */
    char function[CUW_DUMP_SYMBOL];
    bool is_on_stack;             /* That function is on the stack of the warp in focus. */
    bool has_stopped;             /* The fault is an assertion or a trap. */
    char kernel[CUW_DUMP_SYMBOL]; /* The kernel of the warp in focus. */
    bool is_load;                 /* The faulting instruction is a load. */
} cuw_debugger_output;

void cuw_debugger_output_start(cuw_debugger_output *output);
/* Reads one line, without its line break, from loading the dump, `bt` or `x/i $errorpc`. */
void cuw_debugger_output_read_fault(cuw_debugger_output *output, const char *line);
/* Decides from the lines read so far whether the warp in focus is the faulting one. */
void cuw_debugger_output_identify_warp(cuw_debugger_output *output);
/* Reads one line from visiting the lanes of the warp, which prints "address HEX" for each. */
void cuw_debugger_output_read_lane(cuw_debugger_output *output, const char *line);

#endif
