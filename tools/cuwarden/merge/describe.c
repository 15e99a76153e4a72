#include "describe.h"
#include "record.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *describe_path(const char *path) {
    static char folder[PATH_MAX], resolved[PATH_MAX];
    if (!*folder && !getcwd(folder, sizeof folder))
        return path;
    size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    const char *full = realpath(path, resolved) ? resolved : path;
    return !strncmp(full, folder, length) && full[length] == '/' ? full + length + 1 : path;
}

json_t *describe_location(const finding *found) {
    json_t *stack = finding_first_stack(found), *frame;
    size_t i;
    json_array_foreach(stack, i, frame) {
        const char *path = describe_path(record_text(frame, "file"));
        if (*path && *path != '/')
            return frame;
    }
    return json_array_get(stack, 0);
}

void describe_frame(FILE *out, escape_function *escape, const json_t *frame) {
    escape(out, record_text(frame, "function"));
    if (*record_text(frame, "function") && !*record_text(frame, "file") &&
        !*record_text(frame, "module") && !record_number(frame, "offset"))
        return; /* a kernel that was built without lines */
    fputs(*record_text(frame, "function") ? " " : "", out);
    if (*record_text(frame, "file")) {
        escape(out, describe_path(record_text(frame, "file")));
        fprintf(out, ":%.0f", record_number(frame, "line"));
    } else {
        double offset = record_number(frame, "offset");
        fputs("(", out);
        escape(out, describe_path(record_text(frame, "module")));
        fprintf(out, "+0x%zx)", offset < 0x1p64 ? (size_t)offset : SIZE_MAX);
    }
}

static bool has_rank(const json_t *process) {
    const json_t *rank = json_object_get(process, "rank");
    return json_is_number(rank) && json_number_value(rank) >= 0;
}

void describe_process(FILE *out, escape_function *escape, const json_t *process) {
    if (has_rank(process))
        fprintf(out, "rank %.0f on ", record_number(process, "rank"));
    escape(out, record_text(process, "host"));
    fprintf(out, " pid %.0f", record_number(process, "pid"));
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void write_ranges(FILE *out, double *ranks, size_t count, size_t limit) {
    qsort(ranks, count, sizeof *ranks, ascending);
    fputs(ranks[0] == ranks[count - 1] ? "rank " : "ranks ", out);
    size_t first = 0;
    for (size_t last = 0; first < count && limit--; first = ++last) {
        while (last + 1 < count && ranks[last + 1] - ranks[last] <= 1)
            last++;
        fprintf(out, "%s%.0f", first ? "," : "", ranks[first]);
        if (ranks[last] > ranks[first])
            fprintf(out, "-%.0f", ranks[last]);
    }
    if (first < count)
        fprintf(out, " and %zu more", count - first);
}

void describe_spread(FILE *out, escape_function *escape, const finding *found, size_t limit) {
    size_t count = json_array_size(found->processes), ranked = 0, others = 0, i;
    double *ranks = must(calloc(count, sizeof *ranks));
    json_t *process;
    fprintf(out, "seen %.0f time%s in %zu process%s: ", found->count, found->count == 1 ? "" : "s",
            count, count == 1 ? "" : "es");
    json_array_foreach(found->processes, i, process) {
        if (has_rank(process)) {
            ranks[ranked++] = record_number(process, "rank");
        } else if (others++ < limit) {
            fputs(others > 1 ? ", " : "", out);
            describe_process(out, escape, process);
        }
    }
    if (others > limit)
        fprintf(out, " and %zu more", others - limit);
    if (ranked) {
        fputs(others ? "; " : "", out);
        write_ranges(out, ranks, ranked, limit);
    }
    free(ranks);
}

static void write_line(FILE *out, escape_function *escape, const char *prefix, const char *text) {
    if (!*text)
        return;
    fputs(prefix, out);
    escape(out, text);
    fputs("\n", out);
}

void describe_finding(FILE *out, escape_function *escape, const finding *found) {
    size_t i, depth;
    json_t *role, *frame;
    fputs(found->error ? "ERROR: " : "WARNING: ", out);
    escape(out, found->kind);
    fputs(": ", out);
    escape(out, record_text(found->record, "message"));
    fputs("\n", out);
    json_array_foreach(found->roles, i, role) {
        write_line(out, escape, "", finding_note(found, role));
        json_array_foreach(finding_stack(found, role), depth, frame) {
            fprintf(out, "    #%zu ", depth);
            describe_frame(out, escape, frame);
            fputs("\n", out);
        }
    }
    write_line(out, escape, "hint: ", record_text(found->record, "hint"));
    describe_spread(out, escape, found, SIZE_MAX);
    fputs("\n", out);
}

void describe_gap(FILE *out, escape_function *escape, const json_t *gap) {
    escape(out, record_text(gap, "path"));
    fputs(": ", out);
    escape(out, record_text(gap, "reason"));
}

void describe_rules(FILE *out, escape_function *escape, const run_logs *run, size_t limit) {
    const char *rule;
    json_t *uses;
    size_t written = 0;
    json_object_foreach(run->rules, rule, uses) {
        double count = json_number_value(uses);
        if (written++ == limit)
            break;
        if (count > 0)
            fprintf(out, "suppression used %.0f time%s: ", count, count == 1 ? "" : "s");
        else
            fputs("suppression unused: ", out);
        escape(out, rule);
        fputs("\n", out);
    }
    if (written > limit)
        fprintf(out, "and %zu more\n", json_object_size(run->rules) - limit);
}
