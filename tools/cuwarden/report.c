/* `cuwarden report`: reads a run's logs, and writes them in one format. */
#include "command.h"
#include "help.h"
#include "merge/coverage.h"
#include "merge/formats/formats.h"
#include "merge/record.h"
#include "output.h"
#include "report/rules/suppressions.h"
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const report_format *find_format(const char *name) {
    for (const report_format *format = report_formats; format->name; format++)
        if (!strcmp(format->name, name))
            return format;
    command_fail(EXIT_USAGE,
                 "there is no format \"%s\"; use text, junit, sarif, html, lcov or suppressions",
                 name);
}

static const char *first_gap(const run_logs *run, const char *member) {
    return record_text(json_array_get(run->gaps, 0), member);
}

static bool is_regular_file(const char *path) {
    struct stat status;
    return path && !stat(path, &status) && S_ISREG(status.st_mode);
}

/* Returns false, and says why in `error`, unless the file is a valid suppression file. */
static bool read_old_suppressions(run_logs *run, const char *path, cuw_text *error) {
    FILE *file = cuw_suppressions_load(path, error) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    size_t capacity = 0;
    if (getdelim(&run->old_suppressions, &capacity, '\0', file) < 0)
        *(char *)must(run->old_suppressions) = '\0';
    fclose(file);
    return true;
}

/* The new suppression file is an edit of the file that it replaces, or else of the file that the
 * run used. */
static void find_old_suppressions(run_logs *run, const char *output) {
    char buffer[2 * PATH_MAX];
    cuw_text error = cuw_text_over(buffer, sizeof buffer);
    const char *used = json_string_value(run->suppression_file);
    if (is_regular_file(output) && run_gaps(run))
        command_fail(EXIT_UNCHECKED, "%s is left as it is, because its rules could be lost: %s: %s",
                     output, first_gap(run, "path"), first_gap(run, "reason"));
    if (is_regular_file(output) && !read_old_suppressions(run, output, &error))
        command_fail(EXIT_USAGE,
                     "%s is left as it is, because it is not a valid suppression file: %s", output,
                     buffer);
    if ((!run->old_suppressions || !*run->old_suppressions) && is_regular_file(used)) {
        free(run->old_suppressions);
        run->old_suppressions = NULL;
        read_old_suppressions(run, used, &error);
    }
}

/* The report is made in memory first, so that the file is touched only once it is whole. */
static bool write_to_file(const run_logs *run, const report_format *format, const char *path) {
    cuw_text contents = {0};
    FILE *out = must(open_memstream(&contents.data, &contents.length));
    format->write(out, run);
    must(ferror(out) || fclose(out) ? NULL : contents.data);
    bool written = output_write(path, &contents);
    free(contents.data);
    return written;
}

static bool write_to_stdout(const run_logs *run, const report_format *format) {
    format->write(stdout, run);
    return !ferror(stdout) && !fclose(stdout);
}

static void write_report(run_logs *run, const report_format *format, const char *path) {
    if (is_regular_file(path) && run_has_read(run, path))
        command_fail(EXIT_USAGE, "%s is one of the logs that are read; give -o another file", path);
    if (format->write == format_lcov && !json_object_size(run->lines))
        command_fail(EXIT_UNCHECKED, "the logs hold no kernel lines; %s",
                     coverage_exists(run) ? "build with -lineinfo or -G"
                                          : "run with --cpu --coverage");
    if (format->write == format_suppressions)
        find_old_suppressions(run, path);
    if (!(path ? write_to_file(run, format, path) : write_to_stdout(run, format)))
        command_fail(EXIT_USAGE, "cannot write the report to %s: %s", path ? path : "stdout",
                     strerror(errno));
    if (run_gaps(run) && (path || format != report_formats))
        cuw_say("incomplete: %s: %s%s", first_gap(run, "path"), first_gap(run, "reason"),
                run_gaps(run) > 1 ? " (and others)" : "");
}

int command_report(int argc, char **argv) {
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
