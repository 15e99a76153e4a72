/* Reads a GPU core dump by running cuda-gdb on it twice. The first run prints the exception, the
 * source line and the faulting instruction. The second prints that instruction's address registers
 * for each lane of the warp. */
#include "device/core_dump.h"
#include "base/heap.h"
#include "base/options/options.h"
#include "base/text/text.h"
#include "base/threads/large_stack.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PATH = 512, MAX_LINE = 4096 };

static bool dump_path(char path[MAX_PATH]) {
    const char *folder = cuw_options.fence ? getenv(CUW_DUMPS_VARIABLE) : NULL;
    return folder && snprintf(path, MAX_PATH, "%s/%d", folder, getpid()) < MAX_PATH &&
           !access(path, F_OK);
}

/* The address operand of the instruction that failed: a pair of registers, and an offset. */
typedef struct {
    long low_register, offset;
} operand;

static cuw_result status_of(const char *exception) {
    static const struct {
        const char *words;
        cuw_result status;
    } statuses[] = {{"Illegal Address", 700},
                    {"Out-of-range", 700},
                    {"Assert", 710},
                    {"Stack", 714},
                    {"Illegal Instruction", 715},
                    {"Misaligned Address", 716},
                    {"Invalid Address Space", 717},
                    {"Invalid PC", 718},
                    {"", 719}};
    size_t i = 0;
    while (!strstr(exception, statuses[i].words))
        i++;
    return statuses[i].status;
}

/* Parses an instruction such as "LDG.E.128 R8,desc[UR4][R2.64+0x10]". The register is -1 if there
 * is no 64-bit address operand, or if a load may have overwritten it with its result. */
static operand operand_of(const char *instruction, unsigned *bytes) {
    const char *address = strstr(instruction, "[R"), *result = strstr(instruction, " R");
    char *end = NULL;
    long low = address ? strtol(address + 2, &end, 10) : -1;
    if (!end || strncmp(end, ".64", 3) != 0)
        return (operand){-1};
    *bytes = strstr(instruction, ".128")                                  ? 16
             : strstr(instruction, ".64 ") || strstr(instruction, ".64.") ? 8
             : strstr(instruction, "16") && strstr(instruction, "16") < strchr(instruction, ' ') ? 2
             : strstr(instruction, ".U8") || strstr(instruction, ".S8")                          ? 1
                                                                        : 4;
    long first = result && result < address ? strtol(result + 2, NULL, 10) : -8;
    bool overwritten = first <= low + 1 && low < first + (*bytes + 3) / 4;
    return (operand){overwritten ? -1 : low, end[3] == '+' ? strtol(end + 4, NULL, 16) : 0};
}

static void read_line(const char *line, cuw_core_dump *dump, operand *used) {
    const char *block = strstr(line, "block ("), *end = block ? strstr(block, ", device") : NULL;
    const char *place = strstr(line, ") at "), *instruction = strstr(line, ">:\t");
    if (!strncmp(line, "CUDA Exception:", strlen("CUDA Exception:")) || strstr(line, "SIGTRAP"))
        dump->status = status_of(line);
    else if (!strncmp(line, "#0 ", 3) && place && !*dump->line)
        snprintf(dump->line, sizeof dump->line, "%s", place + strlen(") at "));
    else if (end && dump->count < CUW_DUMP_LANES &&
             (!dump->count || strncmp(dump->threads->name, block, (size_t)(end - block)) != 0))
        snprintf(dump->threads[dump->count++].name, sizeof dump->threads->name, "%.*s",
                 (int)(end - block), block);
    else if (instruction)
        *used = operand_of(instruction + strlen(">:\t"), &dump->bytes);
    else if (!strncmp(line, "address ", strlen("address ")) && dump->count &&
             !dump->threads[dump->count - 1].address)
        dump->threads[dump->count - 1].address =
            strtoull(line + strlen("address "), NULL, 16) + (uintptr_t)used->offset;
}

static void run_cuda_gdb(const char *commands, cuw_core_dump *dump, operand *used) {
    char command[MAX_LINE + 256], line[MAX_LINE];
    snprintf(command, sizeof command,
             "cd \"$" CUW_DUMPS_VARIABLE "\" && LD_PRELOAD= timeout 30 cuda-gdb -nx -batch "
             "-ex 'target cudacore %d' %s </dev/null 2>&1",
             getpid(), commands);
    FILE *output = popen(command, "re");
    *dump = (cuw_core_dump){CUW_RESULT_ILLEGAL_ADDRESS, .bytes = dump->bytes};
    while (output && fgets(line, sizeof line, output)) {
        line[strcspn(line, "\n")] = '\0';
        read_line(line, dump, used);
    }
    if (output)
        pclose(output);
}

static void read_dump(void *dump) {
    char commands[MAX_LINE];
    operand used = {-1};
    run_cuda_gdb("-ex 'x/i $errorpc'", dump, &used);
    if (used.low_register < 0)
        return;
    cuw_text text = cuw_text_over(commands, sizeof commands);
    for (int lane = -1; lane < CUW_DUMP_LANES; lane++) {
        if (lane >= 0)
            cuw_text_add(&text, "-ex 'cuda lane %d' ", lane);
        cuw_text_add(&text, "-ex 'printf \"address %%08x%%08x\\n\", $R%ld, $R%ld' ",
                     used.low_register + 1, used.low_register);
    }
    run_cuda_gdb(commands, dump, &used);
}

const cuw_core_dump *cuw_core_dump_read(void) {
    static _Thread_local cuw_core_dump *dump;
    char path[MAX_PATH];
    if (!dump_path(path)) {
        cuw_heap_free(dump);
        return dump = NULL;
    }
    if (!dump && (dump = cuw_heap_alloc(sizeof *dump)))
        cuw_on_large_stack(read_dump, dump);
    return dump;
}

void cuw_core_dump_remove(void) {
    char path[MAX_PATH];
    if (dump_path(path))
        unlink(path);
}
