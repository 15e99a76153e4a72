#include "base/text.h"
#include "command.h"
#include "help.h"
#include "merge/formats.h"
#include "merge/record.h"
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void command_fail(int status, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cuw_say("%s", message);
    exit(status);
}

static const report_format *find_format(const char *name) {
    for (const report_format *format = report_formats; format->name; format++)
        if (!strcmp(format->name, name))
            return format;
    command_fail(EXIT_USAGE,
                 "there is no format \"%s\"; use text, junit, sarif, html or suppressions", name);
}

static void write_report(const run_logs *run, const report_format *format, const char *path) {
    if (path && run_gaps(run) && !strcmp(format->name, "suppressions") && !access(path, F_OK))
        command_fail(EXIT_UNCHECKED, "%s is left as it is, because its rules could be lost: %s: %s",
                     path, record_text(json_array_get(run->gaps, 0), "path"),
                     record_text(json_array_get(run->gaps, 0), "reason"));
    FILE *out = path ? fopen(path, "we") : stdout;
    if (out)
        format->write(out, run);
    if (!out || ferror(out) || fclose(out))
        command_fail(EXIT_USAGE, "cannot write the report to %s: %s", path ? path : "stdout",
                     strerror(errno));
    if (run_gaps(run) && (path || format != report_formats))
        cuw_say("incomplete: %s: %s%s", record_text(json_array_get(run->gaps, 0), "path"),
                record_text(json_array_get(run->gaps, 0), "reason"),
                run_gaps(run) > 1 ? " (and others)" : "");
}

/* The first argument is the subcommand's name, as getopt expects. */
static int command_report(int argc, char **argv) {
    static const struct option flags[] = {{"format", required_argument, NULL, 'f'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const report_format *format = report_formats;
    const char *output = NULL;
    for (int flag; (flag = getopt_long(argc, argv, "o:h", flags, NULL)) != -1;) {
        if (flag == 'f')
            format = find_format(optarg);
        else if (flag == 'o')
            output = optarg;
        else if (flag == 'h')
            help_report();
        else
            command_fail(EXIT_USAGE, "see cuwarden report --help");
    }
    if (optind == argc)
        command_fail(EXIT_USAGE, "report needs a folder of logs; see cuwarden report --help");
    run_logs run = run_create();
    for (int i = optind; i < argc; i++)
        run_read_path(&run, argv[i]);
    write_report(&run, format, output);
    int status = run_errors(&run) ? EXIT_ERRORS : run_gaps(&run) ? EXIT_UNCHECKED : 0;
    run_destroy(&run);
    return status;
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (!strcmp(name, "run"))
        return command_run(argv + 2);
    if (!strcmp(name, "report"))
        return command_report(argc - 1, argv + 1);
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help"))
        help_overview();
    if (strcmp(name, "--version") != 0)
        command_fail(EXIT_USAGE, "%s%s; see cuwarden --help",
                     *name ? "there is no command " : "a command is needed", name);
    puts("cuwarden " CUW_VERSION);
    return 0;
}
