/* Reading cuda-gdb's output about core dumps, in the forms that cuda-gdb 13 prints. */
#include "device/debugger_output.h"
#include "support/test.h"

#define FOCUS                                                                                 \
    "[Current focus set to CUDA kernel 0, grid 2, block (1,0,0), thread (32,0,0), device 0, " \
    "sm 7, warp 1, lane 0]\n"
#define FAULT_IN "CUDA Exception: Warp Illegal Address\nThe exception was triggered at PC 0x7f70  "
#define SHAPE "<<<(2,1,1),(64,1,1)>>> () at /src/a.cu:"
#define INSTRUCTION "*> 0x7f70 <_Z4workPi+112>:\t"

static const struct {
    const char *printed, *symbol, *line;
    cuw_result status;
    cuw_dump_warp warp;
    long address_register;
} dumps[] = {
    /* The warp has moved on to the line that uses the load, which has overwritten its address. */
    {FOCUS FAULT_IN "_Z4workPi  (a.cu:13)\n#0  _Z4workPi" SHAPE "15\n" INSTRUCTION
                    "LDG.E R2,desc[UR4][R2.64]",
     "_Z4workPi", "a.cu:13", 700, CUW_WARP_WAITING, -1},
    {FOCUS FAULT_IN "_Z4workPi  (a.cu:13)\n#0  _Z4workPi" SHAPE "15\n" INSTRUCTION
                    "@!P0 LDG.E.128 R4,desc[UR4][R2.64+0x10]",
     "_Z4workPi", "a.cu:13", 700, CUW_WARP_WAITING, 2},
    /* After a store, the warp in focus may be another one of the same kernel. */
    {FOCUS FAULT_IN "_Z4workPi  (a.cu:13)\n#0  _Z4workPi" SHAPE "11\n" INSTRUCTION
                    "STG.E desc[UR4][R6.64],R0",
     "_Z4workPi", "a.cu:13", 700, CUW_WARP_UNKNOWN, 6},
    /* The warp has exited, and a warp of the next kernel has taken its place. */
    {FOCUS FAULT_IN "_Z4workPi  (a.cu:10)\n#0  _Z4workPii" SHAPE "7\n" INSTRUCTION
                    "STG.E desc[UR4][R2.64],R0",
     "_Z4workPi", "a.cu:10", 700, CUW_WARP_UNKNOWN, -1},
    /* No warp is left, and cuda-gdb crashes. */
    {FAULT_IN
     "$_Z4workPi$_Z3putPi  (a.cu:36 in _Z3setPi inlined from a.cu:39)\nFatal signal: Aborted",
     "_Z4workPi", "a.cu:36", 700, CUW_WARP_UNKNOWN, -1},
    {FAULT_IN "_Z4workPi\nFatal signal: Aborted", "_Z4workPi", "", 700, CUW_WARP_UNKNOWN, -1},
    /* The function was compiled separately, so only the stack can name the kernel. */
    {FOCUS FAULT_IN "_Z3getPi$6  (a.cu:18)\n#0  0x7f80 in _Z3getPi$6 () at /src/a.cu:18\n"
                    "#1  0x7e00 in _Z4workPi" SHAPE "24\n" INSTRUCTION "LD.E R7,desc[UR4][R4.64]",
     "_Z4workPi", "a.cu:18", 700, CUW_WARP_WAITING, 4},
    {FOCUS FAULT_IN "_Z3putPi$5  (a.cu:21)\n#0  _Z4nextPi" SHAPE "7", "_Z3putPi", "a.cu:21", 700,
     CUW_WARP_UNKNOWN, -1},
    {FOCUS FAULT_IN "_Z3putPi$5  (a.cu:21)\n#0  0x7f00 in _Z3putPi$5 () at /src/a.cu:20\n"
                    "#1  0x7e00 in _Z4nextPi" SHAPE "7\n" INSTRUCTION "STG.E desc[UR4][R4.64],R7",
     "_Z3putPi", "a.cu:21", 700, CUW_WARP_UNKNOWN, 4},
    /* The exception has no place. */
    {FOCUS "CUDA Exception: Warp Out of range Address\n#0  _Z4nextPi" SHAPE "7", "", "", 700,
     CUW_WARP_UNKNOWN, -1},
    {FOCUS "Assertion failed.\n#0  _Z4workPi" SHAPE "31\nvalue is not available", "_Z4workPi", "",
     710, CUW_WARP_STOPPED, -1},
    {FOCUS "Program terminated with signal SIGTRAP, Trace/breakpoint trap.\n"
           "#0  0x7f20 in _Z4workPi" SHAPE "33",
     "_Z4workPi", "/src/a.cu:33", 719, CUW_WARP_STOPPED, -1},
    {"sh: cuda-gdb: not found", "", "", 700, CUW_WARP_UNKNOWN, -1},
};

static void read_lines(cuw_debugger_output *output, const char *printed,
                       void (*read_line)(cuw_debugger_output *, const char *)) {
    char *text = strdup(printed), *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));)
        read_line(output, line);
    free(text);
}

TEST_CASES(a_dump_names_the_place_of_the_exception, 0, CUW_COUNT(dumps)) {
    cuw_debugger_output output;
    cuw_debugger_output_start(&output);
    read_lines(&output, dumps[_i].printed, cuw_debugger_output_read_fault);
    cuw_debugger_output_identify_warp(&output);
    ck_assert_str_eq(output.dump.symbol, dumps[_i].symbol);
    ck_assert_str_eq(output.dump.line, dumps[_i].line);
    ck_assert_int_eq(output.dump.status, dumps[_i].status);
    ck_assert_int_eq(output.dump.warp, dumps[_i].warp);
    ck_assert_int_eq(output.address_register, dumps[_i].address_register);
}

TEST(each_lane_of_a_dump_gets_its_own_address) {
    cuw_debugger_output output;
    cuw_debugger_output_start(&output);
    read_lines(&output, dumps[1].printed, cuw_debugger_output_read_fault);
    /* Lane 2 is not active, so the focus stays on lane 1. */
    read_lines(&output,
               FOCUS "address 0000500000000000\naddress 0000500000000000\n"
                     "[Switching focus to CUDA kernel 0, grid 2, block (1,0,0), thread (33,0,0), "
                     "device 0]\naddress 0000500000000100\nInvalid coordinates\naddress 0",
               cuw_debugger_output_read_lane);
    ck_assert_int_eq(output.dump.count, 2);
    ck_assert_int_eq(output.dump.bytes, 16);
    ck_assert_uint_eq(output.dump.threads[0].address, 0x500000000010);
    ck_assert_uint_eq(output.dump.threads[1].address, 0x500000000110);
    ck_assert_str_eq(output.dump.threads[1].name, "block (1,0,0), thread (33,0,0)");
}
