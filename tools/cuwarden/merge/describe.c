/* Writes sizes, frames, processes and findings as text, for all report formats. */
#include "merge/describe.h"
#include "merge/place.h"
#include "merge/record.h"
#include "report/prose/short_name.h"
#include <stdlib.h>

static const char *plural(double count) {
    return count == 1 ? "" : "s";
}

unit describe_size_unit(double bytes) {
    static const char *const names[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    unit found = {names[0], 1};
    for (size_t i = 1; i < CUW_COUNT(names) && bytes >= 1024 * found.size; i++)
        found = (unit){names[i], 1024 * found.size};
    return found;
}

void describe_size(FILE *out, double bytes) {
    unit in = describe_size_unit(bytes);
    fprintf(out, "%.*f %s", in.size > 1, bytes / in.size, bytes == 1 ? "byte" : in.name);
}

void describe_leak_total(FILE *out, const leak_total *total) {
    fprintf(out, "leaked in total: %.0f bytes", total->bytes);
    if (describe_size_unit(total->bytes).size > 1) {
        fputs(" (", out);
        describe_size(out, total->bytes);
        fputs(")", out);
    }
    fprintf(out, " in %.0f block%s, from %zu call stacks", total->blocks, plural(total->blocks),
            total->findings);
}

void describe_frame(FILE *out, escape_function *escape, const json_t *frame) {
    char buffer[CUW_SHORT_NAME_BUFFER];
    escape(out, cuw_short_name(record_text(frame, "function"), buffer));
    if (*record_text(frame, "function") && !*record_text(frame, "file") &&
        !*record_text(frame, "module") && !record_number(frame, "offset"))
        return; /* The frame is a kernel that was built without line information. */
    fputs(*record_text(frame, "function") ? " " : "", out);
    if (*record_text(frame, "file")) {
        escape(out, place_file(frame));
        fprintf(out, ":%.0f", record_number(frame, "line"));
    } else {
        double offset = record_number(frame, "offset");
        fputs("(", out);
        escape(out, place_path(record_text(frame, "module")));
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
    fprintf(out, "seen %.0f time%s in %zu process%s: ", found->count, plural(found->count), count,
            count == 1 ? "" : "es");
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
    if (found->leaked_bytes > record_number(found->record, "bytes"))
        fprintf(out, "; %.0f bytes in all", found->leaked_bytes);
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
            fprintf(out, "suppression used %.0f time%s: ", count, plural(count));
        else
            fputs("suppression unused: ", out);
        escape(out, rule);
        fputs("\n", out);
    }
    if (written > limit)
        fprintf(out, "and %zu more\n", json_object_size(run->rules) - limit);
}
