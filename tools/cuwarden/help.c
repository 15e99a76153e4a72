/* The help texts of the command and its subcommands. */
#include "help.h"
#include "base/options/options_help.h"
#include <stdio.h>
#include <stdlib.h>

static char buffer[CUW_OPTIONS_HELP_BYTES];

static _Noreturn void finish(const cuw_text *text) {
    fputs(text->data, stdout);
    exit(0);
}

void help_overview(void) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "usage: cuwarden COMMAND [ARGUMENT...]\n"
                        "       cuwarden --version\n\n"
                        "Finds bugs in a program's use of CUDA memory, with a GPU or without.\n\n"
                        "Commands:\n");
    cuw_options_help_row(&text, "run", "check an unmodified program");
    cuw_options_help_row(&text, "report", "merge the logs of a run into one report");
    cuw_text_add(&text, "\nExamples:\n"
                        "  cuwarden run --cpu ./app\n"
                        "  cuwarden run --help\n"
                        "  cuwarden report --help\n");
    finish(&text);
}

static void add_kinds(cuw_text *text) {
    static const char kinds[] =
#define KIND(constant, name, ...) " " name
#include "report/kinds.def"
#undef KIND
        ;
    cuw_text_add(text, "\nValues:\n");
    cuw_options_help_row(text, "SIZE", "bytes, as in 4096, 64K, 256M or 8G");
    cuw_options_help_row(text, "PATTERNS", "a list with commas, in which * matches any text");
    char list[sizeof kinds + 64];
    snprintf(list, sizeof list, "a list with commas, of:%s", kinds);
    cuw_options_help_row(text, "KINDS", list);
}

void help_run(void) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text,
                 "usage: cuwarden run [MODE] [OPTION...] [--] PROGRAM [ARGUMENT...]\n\n"
                 "Checks how an unmodified program and its child processes use CUDA memory, and\n"
                 "exits with 23 if it finds an error. With no mode, kernels run unchanged on the\n"
                 "GPU, and it finds bad copies and frees, leaks, missing waits, and writes just\n"
                 "outside a block.\n");
    cuw_options_help_group(&text, 0, true);
    cuw_options_help_row(&text, "--dry", "use no GPU, and skip kernels: quick, for large inputs");
    cuw_text_add(&text,
                 "\nExamples:\n"
                 "  nvcc -g -lineinfo -cudart shared app.cu -o app\n"
                 "  cuwarden run --cpu ./app\n"
                 "  mpirun -n 4 cuwarden run --log-dir logs ./app\n\n"
                 "Reports have source lines if the program is built with -g and -lineinfo. Both\n"
                 "--cpu and --dry need -cudart shared. Defaults are in brackets below.\n");
    for (int group = 1; cuw_options_help_group(&text, group, true); group++)
        continue;
    add_kinds(&text);
    finish(&text);
}

void help_report(void) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text,
                 "usage: cuwarden report DIR... [--format FORMAT] [-o FILE]\n\n"
                 "Merges the logs that cuwarden run --log-dir DIR wrote, and lists a finding once\n"
                 "however many processes had it. Exits with 23 if there is an error, and else\n"
                 "with 125 if a log is incomplete or there is none.\n\n"
                 "Formats:\n");
    cuw_options_help_row(&text, "text", "for a terminal");
    cuw_options_help_row(&text, "html", "one page, with memory use over time");
    cuw_options_help_row(&text, "junit", "for the test results of a CI system");
    cuw_options_help_row(&text, "sarif", "for code scanning, as on GitHub");
    cuw_options_help_row(&text, "lcov", "the kernel lines that ran under --cpu --coverage");
    cuw_options_help_row(&text, "suppressions", "rules that accept these findings in later runs");
    cuw_text_add(&text, "\nExamples:\n"
                        "  cuwarden report logs --format html -o report.html\n"
                        "  cuwarden report logs --format suppressions -o accepted.supp\n\n"
                        "Options:\n");
    cuw_options_help_row(&text, "--format=FORMAT", "one of the formats above [text]");
    cuw_options_help_row(&text, "-o, --output=PATH", "write to this file, not to standard output");
    cuw_options_help_row(&text, "--help", "print this help");
    finish(&text);
}
