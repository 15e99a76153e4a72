/* A warp does not stop at its faulting instruction. By the time of the dump it may be some lines
 * further on, or it may have exited after a store, and another warp may have taken its place. So
 * the function and the line come from the message about the exception. The warp that cuda-gdb has
 * in focus is used only if the faulting function is on its stack. An assertion or a trap has no
 * such message, but it does stop its warp. */
#include "device/debugger_output.h"
#include "base/text/text.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ASSERTION_FAILED = 710 };

/* Returns the text that follows `words` in the line, or null. */
static const char *after(const char *line, const char *words) {
    const char *found = strstr(line, words);
    return found ? found + strlen(words) : NULL;
}

static void copy_until(char *to, size_t capacity, const char *from, const char *ends) {
    snprintf(to, capacity, "%.*s", (int)strcspn(from, ends), from);
}

static cuw_result status_of(const char *exception) {
    static const struct {
        const char *words;
        cuw_result status;
    } statuses[] = {{"Illegal Address", 700},
                    /* Versions of cuda-gdb spell "Out of range" differently. */
                    {"range Address", 700},
                    {"Assert", ASSERTION_FAILED},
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

/* Parses text such as "0x7f00  _Z4pokePc  (app.cu:10 in _Z3putPc inlined from app.cu:14)". A
 * function that was compiled into a kernel is named "$KERNEL$FUNCTION". */
static void read_exception_place(cuw_debugger_output *output, const char *text) {
    cuw_core_dump *dump = &output->dump;
    const char *function = after(text, "  "), *place = after(text, "  (");
    if (!function)
        return;
    copy_until(output->function, sizeof output->function, function, " ");
    copy_until(dump->symbol, sizeof dump->symbol, function + (*function == '$'), "$ ");
    const char *colon = place ? strchr(place, ':') : NULL;
    if (colon)
        snprintf(dump->line, sizeof dump->line, "%.*s",
                 (int)(colon + 1 + strspn(colon + 1, "0123456789") - place), place);
}

/* Parses a frame such as "#1  0x7f00 in _Z4pokePc<<<(1,1,1),(4,1,1)>>> () at app.cu:14". Only the
 * outermost frame, which is the kernel's, has the launch configuration. */
static void read_frame(cuw_debugger_output *output, const char *line) {
    cuw_core_dump *dump = &output->dump;
    const char *name = line + strspn(line, "#0123456789");
    name += strspn(name, " ");
    name = cuw_starts_with(name, "0x") && after(name, " in ") ? after(name, " in ") : name;
    const char *end = name + strcspn(name, "< "), *place = after(end, ") at ");
    output->is_on_stack |=
        output->has_stopped || (*output->function && cuw_starts_with(name, output->function) &&
                                name + strlen(output->function) == end);
    /* An assertion stops after its line, which CUDA has printed already. */
    if (output->has_stopped && place && cuw_starts_with(line, "#0 ") &&
        dump->status != ASSERTION_FAILED)
        snprintf(dump->line, sizeof dump->line, "%s", place);
    if (cuw_starts_with(end, "<<<"))
        copy_until(output->kernel, sizeof output->kernel, name, "<");
}

static unsigned bytes_accessed(const char *opcode) {
    return strstr(opcode, ".128")                           ? 16
           : strstr(opcode, "64")                           ? 8
           : strstr(opcode, "16")                           ? 2
           : strstr(opcode, ".U8") || strstr(opcode, ".S8") ? 1
                                                            : 4;
}

/* Parses an instruction such as "@P0 LDG.E.128 R8,desc[UR4][R2.64+0x10]". */
static void read_instruction(cuw_debugger_output *output, const char *instruction) {
    enum { REGISTERS = 255 };
    char opcode[64], *end = NULL;
    instruction += strspn(instruction, " ");
    if (*instruction == '@' && strchr(instruction, ' '))
        instruction = after(instruction, " ");
    copy_until(opcode, sizeof opcode, instruction, " ");
    const char *address = after(instruction, "[R"), *result = after(instruction, " R");
    output->dump.bytes = bytes_accessed(opcode);
    output->is_load = cuw_starts_with(opcode, "LD");
    long low = address ? strtol(address, &end, 10) : -1;
    if (low < 0 || low >= REGISTERS || !cuw_starts_with(end, ".64") || !output->is_on_stack)
        return;
    /* A load may have overwritten the address with its result. */
    long first = result && result < address ? strtol(result, NULL, 10) : REGISTERS + 1;
    if (first <= low + 1 && low < first + (output->dump.bytes + 3) / 4)
        return;
    output->address_register = low;
    output->address_offset = end[3] == '+' ? strtol(end + 4, NULL, 16) : 0;
}

/* Adds the thread from a line that announces the focus. The first thread is announced twice. */
static void read_focus(cuw_core_dump *dump, const char *line) {
    const char *block = strstr(line, "block ("), *end = block ? strstr(block, ", device") : NULL;
    if (end && dump->count < CUW_DUMP_LANES &&
        (!dump->count || strncmp(dump->threads->name, block, (size_t)(end - block)) != 0))
        snprintf(dump->threads[dump->count++].name, sizeof dump->threads->name, "%.*s",
                 (int)(end - block), block);
}

void cuw_debugger_output_start(cuw_debugger_output *output) {
    *output = (cuw_debugger_output){
        .dump.status = CUW_RESULT_ILLEGAL_ADDRESS, .dump.bytes = 1, .address_register = -1};
}

void cuw_debugger_output_read_fault(cuw_debugger_output *output, const char *line) {
    cuw_core_dump *dump = &output->dump;
    bool stops = cuw_starts_with(line, "Assertion failed") ||
                 cuw_starts_with(line, "Program terminated with signal SIGTRAP");
    output->has_stopped |= stops;
    if (stops || cuw_starts_with(line, "CUDA Exception:"))
        dump->status = status_of(line);
    else if (cuw_starts_with(line, "The exception was triggered at PC "))
        read_exception_place(output, after(line, "PC "));
    else if (*line == '#')
        read_frame(output, line);
    else if (cuw_starts_with(line, "*> ") && after(line, ">:\t"))
        read_instruction(output, after(line, ">:\t"));
    else if (*line == '[')
        read_focus(dump, line);
}

void cuw_debugger_output_identify_warp(cuw_debugger_output *output) {
    cuw_core_dump *dump = &output->dump;
    /* After a store, the faulting warp may have exited. The warp in focus may then belong to
     * another kernel that calls the same function. */
    if (!output->is_on_stack || !dump->count || !(output->has_stopped || output->is_load))
        return;
    dump->warp = output->has_stopped ? CUW_WARP_STOPPED : CUW_WARP_WAITING;
    if (*output->kernel)
        memcpy(dump->symbol, output->kernel, sizeof dump->symbol);
}

void cuw_debugger_output_read_lane(cuw_debugger_output *output, const char *line) {
    cuw_core_dump *dump = &output->dump;
    if (*line == '[')
        read_focus(dump, line);
    else if (cuw_starts_with(line, "address ") && dump->count &&
             !dump->threads[dump->count - 1].address)
        dump->threads[dump->count - 1].address =
            strtoull(after(line, "address "), NULL, 16) + (uintptr_t)output->address_offset;
}
