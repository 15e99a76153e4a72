/* Reads one log into a run. */
#include "merge/coverage.h"
#include "merge/finding.h"
#include "merge/needed.h"
#include "merge/record.h"
#include "merge/unchecked.h"
#include "report/log.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROFILE_BYTES = 16 << 20, MAX_BAD_LINES = 100 };

typedef struct {
    run_logs *run;
    size_t line_number, bad_lines;
    json_t *process;
    json_t *seen;   /* Maps a finding's id to its merged entry and its count in this log. */
    json_t *needed; /* The suppression rules that would accept this process. */
    FILE *profile;
    double peak;
    bool ended, halted, summary_counts_errors, has_error, refused;
    char fault[320]; /* The first problem that was found in the log. */
} reader;

static void complain(reader *log, const char *what, const char *detail) {
    if (!*log->fault)
        snprintf(log->fault, sizeof log->fault, "line %zu: %s%s", log->line_number, what, detail);
    log->refused |= ++log->bad_lines == MAX_BAD_LINES;
}

static void refuse(reader *log, const char *what, const char *detail) {
    complain(log, what, detail);
    log->refused = true;
}

static void read_start(reader *log, json_t *record) {
    double format = record_number(record, "format");
    char numbers[96];
    snprintf(numbers, sizeof numbers, "%g, and this cuwarden reads format %d", format,
             CUW_LOG_FORMAT);
    if (!record_is(record, "type", "start") || format < 1)
        refuse(log, "no start record, so this is not a cuwarden log", "");
    else if (format > CUW_LOG_FORMAT)
        refuse(log, "the log has the newer format ", numbers);
    else
        log->process = json_incref(record);
    if (!log->run->suppression_file)
        log->run->suppression_file = json_incref(json_object_get(log->process, "suppressions"));
}

static void read_suppression(reader *log, const json_t *record) {
    add_to(log->run->rules, record_text(record, "rule"), record_number(record, "count"));
    needed_add_suppression(log->needed, record);
}

static void read_finding(reader *log, json_t *record, const char *id, const char *line) {
    if (!*record_text(record, "kind")) {
        complain(log, "a finding without a kind", "");
        return;
    }
    json_t *entry = finding_merge(log->run, record, line, log->process);
    put(log->seen, id, json_pack("{s:O,s:f}", "entry", entry, "count", 1.0));
    log->has_error |= finding_is_error(record);
    needed_add_finding(log->needed, record);
}

static void read_repeats(reader *log, const json_t *record, const char *id) {
    json_t *seen = json_object_get(log->seen, id);
    double more = record_number(record, "count") - record_number(seen, "count");
    if (seen && more > 0) {
        add_to(seen, "count", more);
        add_to(json_object_get(seen, "entry"), "count", more);
    }
}

static void raise_peak(reader *log, double bytes) {
    if (bytes > log->peak && bytes <= 0x1p64)
        log->peak = bytes;
}

static void keep_for_profile(reader *log, const char *line) {
    static const char key[] = "\"peak\":";
    const char *peak = strstr(line, key);
    if (peak)
        raise_peak(log, strtod(peak + strlen(key), NULL));
    if (ftell(log->profile) < MAX_PROFILE_BYTES)
        fprintf(log->profile, "%s\n", line);
}

static void read_record(reader *log, json_t *record, const char *line) {
    char id[32];
    snprintf(id, sizeof id, "%.0f", record_number(record, "id"));
    if (!log->process) {
        read_start(log, record);
    } else if (record_is(record, "type", "start")) {
        refuse(log, "a second start record; keep each process's log in its own file", "");
    } else if (record_is(record, "type", "finding")) {
        read_finding(log, record, id, line);
    } else if (record_is(record, "type", "variant")) {
        needed_add_finding(log->needed, record);
    } else if (record_is(record, "type", "repeats")) {
        read_repeats(log, record, id);
    } else if (record_is(record, "type", "suppression")) {
        read_suppression(log, record);
    } else if (record_is(record, "type", "memory") || record_is(record, "type", "holder")) {
        keep_for_profile(log, line);
    } else if (record_is(record, "type", "lines")) {
        if (!coverage_add_lines(log->run, record))
            complain(log, "a lines record needs a file, and pairs of a line and a count", "");
    } else if (record_is(record, "type", "kernel")) {
        coverage_add_kernel(log->run, record);
    } else if (record_is(record, "type", "summary")) {
        log->ended = true;
        log->halted = record_number(record, "halted") > 0;
        unchecked_add_summary(log->run, record);
        log->summary_counts_errors = record_number(record, "errors") > 0;
        raise_peak(log, record_number(record, "peak_device_bytes"));
    }
}

static bool begins(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

/* Memory and holder records make up most of a log, but are shown for only a few processes. So a
 * complete line of either type is kept as text, and is not parsed here. */
static void read_line(reader *log, const char *line, size_t length, bool whole) {
    size_t skipped = begins(line, "\xef\xbb\xbf") ? 3 : 0;
    skipped += strspn(line + skipped, " \t\r");
    line += skipped, length -= skipped;
    if (!length)
        return;
    /* Reject a NUL here: lines are kept as C strings, and jansson ignores a NUL after a number. */
    if (strlen(line) != length) {
        complain(log, "not a JSON object: ", "it holds a NUL byte");
        return;
    }
    if (whole && log->process && line[length - 1] == '}' &&
        (begins(line, "{\"type\":\"memory\",") || begins(line, "{\"type\":\"holder\","))) {
        keep_for_profile(log, line);
        return;
    }
    json_error_t error;
    json_t *record = record_parse(line, length, &error);
    if (json_is_object(record))
        read_record(log, record, line);
    else if (whole)
        complain(log, "not a JSON object: ", record ? "an array" : error.text);
    else
        complain(log, "cut off within the line", "");
    json_decref(record);
}

static void read_lines(reader *log, FILE *file) {
    static char line[RUN_MAX_LINE + 2];
    for (int c = 0; c != EOF && !log->refused;) {
        size_t length = 0;
        while ((c = getc_unlocked(file)) != EOF && c != '\n' && length <= RUN_MAX_LINE)
            line[length++] = (char)c;
        length -= c == '\n' && length && line[length - 1] == '\r';
        line[length] = '\0';
        log->line_number++;
        if (c == EOF && ferror(file))
            refuse(log, "", strerror(errno));
        else if (length > RUN_MAX_LINE)
            refuse(log, "longer than the limit of 1 MiB", "");
        else
            read_line(log, line, length, c == '\n');
    }
}

void run_read_log(run_logs *run, FILE *file, const char *path) {
    char *lines = NULL;
    size_t size;
    reader log = {.run = run,
                  .seen = must(json_object()),
                  .needed = must(json_object()),
                  .profile = must(open_memstream(&lines, &size))};
    run->logs++;
    read_lines(&log, file);
    if (*log.fault)
        run_add_gap(run, path, "%s", log.fault);
    else if (!log.ended)
        run_add_gap(run, path, "cut off before its summary; the process was killed or still runs");
    else if (log.halted)
        run_add_gap(run, path, "the process was halted, so its leaks were not checked");
    else if (log.summary_counts_errors && !log.has_error)
        run_add_gap(run, path, "its summary counts errors that are not in the log");
    fclose(log.profile);
    unchecked_add_start(run, log.process);
    if (log.process)
        run_add_profile(run, (run_profile){log.process, log.peak, must(lines)});
    else
        free(lines);
    json_decref(log.process);
    needed_merge(run->needed, log.needed);
    json_decref(log.needed);
    json_decref(log.seen);
}
