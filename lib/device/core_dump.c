/* Reads a GPU core dump by running cuda-gdb on it twice. The first run prints the exception, the
 * stack and the faulting instruction. The second prints that instruction's address registers
 * for each lane of the warp. */
#include "device/core_dump.h"
#include "base/heap.h"
#include "base/options/options.h"
#include "base/text/text.h"
#include "base/threads/large_stack.h"
#include "device/debugger_output.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PATH = 512, MAX_COMMANDS = 4096 };

static bool dump_path(char path[MAX_PATH]) {
    const char *folder = cuw_options.fence ? getenv(CUW_DUMPS_VARIABLE) : NULL;
    return folder && snprintf(path, MAX_PATH, "%s/%d", folder, getpid()) < MAX_PATH &&
           !access(path, F_OK);
}

static void run_cuda_gdb(const char *commands, cuw_debugger_output *output,
                         void (*read_line)(cuw_debugger_output *, const char *)) {
    char command[MAX_COMMANDS + 256], line[2 * CUW_DUMP_SYMBOL];
    /* cuda-gdb can crash once it has printed the exception, and must leave no core file then. */
    snprintf(command, sizeof command,
             "cd \"$" CUW_DUMPS_VARIABLE "\" && ulimit -c 0 && LD_PRELOAD= timeout 30 cuda-gdb -nx "
             "-batch -ex 'set demangle-style none' -ex 'target cudacore %d' %s </dev/null 2>&1",
             getpid(), commands);
    FILE *printed = popen(command, "re");
    while (printed && fgets(line, sizeof line, printed)) {
        line[strcspn(line, "\n")] = '\0';
        read_line(output, line);
    }
    if (printed)
        pclose(printed);
}

static void read_dump(void *data) {
    cuw_debugger_output *output = data;
    char commands[MAX_COMMANDS];
    cuw_debugger_output_start(output);
    run_cuda_gdb("-ex bt -ex 'x/i $errorpc'", output, cuw_debugger_output_read_fault);
    cuw_debugger_output_identify_warp(output);
    if (output->address_register < 0)
        return;
    cuw_text text = cuw_text_over(commands, sizeof commands);
    for (int lane = -1; lane < CUW_DUMP_LANES; lane++) {
        if (lane >= 0)
            cuw_text_add(&text, "-ex 'cuda lane %d' ", lane);
        cuw_text_add(&text, "-ex 'printf \"address %%08x%%08x\\n\", $R%ld, $R%ld' ",
                     output->address_register + 1, output->address_register);
    }
    run_cuda_gdb(commands, output, cuw_debugger_output_read_lane);
}

bool cuw_core_dump_is_enabled(void) {
    const char *value = getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION");
    return value && strcmp(value, "0") != 0;
}

const cuw_core_dump *cuw_core_dump_read(void) {
    static _Thread_local cuw_debugger_output *output;
    char path[MAX_PATH];
    if (!dump_path(path)) {
        cuw_heap_free(output);
        output = NULL;
    } else if (!output && (output = cuw_heap_alloc(sizeof *output))) {
        cuw_on_large_stack(read_dump, output);
    }
    return output ? &output->dump : NULL;
}

void cuw_core_dump_remove(void) {
    char path[MAX_PATH];
    if (dump_path(path))
        unlink(path);
}
