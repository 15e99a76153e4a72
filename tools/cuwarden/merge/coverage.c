/* Merges the line counts of all logs, and writes them as a summary or in lcov's format. */
#include "merge/coverage.h"
#include "merge/formats/formats.h"
#include "merge/place.h"
#include "merge/record.h"
#include "report/prose/short_name.h"
#include <stdlib.h>
#include <string.h>

/* A line's key is its number with leading zeroes, so that keys sort as the numbers do. */
bool coverage_add_lines(run_logs *run, const json_t *record) {
    const char *file = record_text(record, "file");
    const json_t *pairs = json_object_get(record, "counts"), *pair;
    size_t i;
    if (!*file || !json_is_array(pairs))
        return false;
    json_array_foreach(pairs, i, pair) {
        double line, count;
        char key[16];
        if (json_unpack((json_t *)pair, "[FF]", &line, &count) || line < 1 || line > UINT32_MAX ||
            count < 0 || count > 0x1p64)
            return false;
        if (!json_object_get(run->lines, file))
            put(run->lines, file, json_object());
        snprintf(key, sizeof key, "%010u", (unsigned)line);
        add_to(json_object_get(run->lines, file), key, count);
    }
    return true;
}

void coverage_add_kernel(run_logs *run, const json_t *record) {
    char *key;
    if (asprintf(&key, "%s %020.0f %s", record_text(record, "file"), record_number(record, "line"),
                 record_text(record, "name")) < 0)
        must(NULL);
    json_t *known = json_object_get(run->kernels, key);
    if (known)
        add_to(known, "threads", record_number(record, "threads"));
    else
        put(run->kernels, key, json_deep_copy(record));
    free(key);
}

bool coverage_exists(const run_logs *run) {
    return json_object_size(run->lines) || json_object_size(run->kernels);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns the object's keys in order, as a null-terminated list that the caller frees. */
static const char **sorted_keys(json_t *object) {
    const char **keys = must(calloc(json_object_size(object) + 1, sizeof *keys)), **end = keys,
               *key;
    json_t *value;
    json_object_foreach(object, key, value) *end++ = key;
    qsort(keys, (size_t)(end - keys), sizeof *keys, compare_keys);
    return keys;
}

static size_t lines_that_ran(json_t *lines) {
    size_t ran = 0;
    const char *key;
    json_t *count;
    json_object_foreach(lines, key, count) ran += json_number_value(count) > 0;
    return ran;
}

/* The result is rounded down, so that 100% means that every line ran. */
static double percentage(size_t ran, size_t total) {
    size_t thousandths = total ? ran * 1000 / total : 0;
    return (double)thousandths / 10;
}

static void describe_rest(FILE *out, size_t count, size_t most) {
    if (count > most)
        fprintf(out, "    and %zu more, which the text format lists\n", count - most);
}

static void describe_files(FILE *out, escape_function *escape, const run_logs *run, size_t most) {
    const char **files = sorted_keys(run->lines);
    size_t ran = 0, total = 0;
    for (size_t i = 0; files[i]; i++) {
        ran += lines_that_ran(json_object_get(run->lines, files[i]));
        total += json_object_size(json_object_get(run->lines, files[i]));
    }
    fprintf(out, "%zu of %zu kernel lines ran (%.1f%%)\n", ran, total, percentage(ran, total));
    for (size_t i = 0; files[i] && i < most; i++) {
        json_t *lines = json_object_get(run->lines, files[i]);
        ran = lines_that_ran(lines), total = json_object_size(lines);
        fprintf(out, "    %5.1f%% %5zu of %-5zu ", percentage(ran, total), ran, total);
        escape(out, place_path(files[i]));
        fputs("\n", out);
    }
    describe_rest(out, json_object_size(run->lines), most);
    free(files);
}

static void describe_kernel(FILE *out, escape_function *escape, const json_t *kernel) {
    char name[CUW_SHORT_NAME_BUFFER];
    fputs("    ", out);
    escape(out, cuw_short_name(record_text(kernel, "name"), name));
    if (*record_text(kernel, "file")) {
        fputs(" ", out);
        escape(out, place_path(record_text(kernel, "file")));
        fprintf(out, ":%.0f", record_number(kernel, "line"));
    }
    fputs("\n", out);
}

void coverage_describe(FILE *out, escape_function *escape, const run_logs *run, size_t most) {
    const char **keys = sorted_keys(run->kernels);
    size_t total = json_object_size(run->kernels), idle = 0, without_lines = 0;
    describe_files(out, escape, run, most);
    for (size_t i = 0; i < total; i++) {
        const json_t *kernel = json_object_get(run->kernels, keys[i]);
        without_lines += !*record_text(kernel, "file");
        if (record_number(kernel, "threads") < 1)
            keys[idle++] = keys[i];
    }
    if (without_lines)
        fprintf(out, "%zu of %zu kernels have no source lines; build them with -lineinfo or -G\n",
                without_lines, total);
    fprintf(out, "%zu of %zu kernels never ran%s\n", idle, total, idle ? ":" : "");
    for (size_t i = 0; i < idle && i < most; i++)
        describe_kernel(out, escape, json_object_get(run->kernels, keys[i]));
    describe_rest(out, idle, most);
    free(keys);
}

/* Function records are left out. nvcc gives a kernel's host stub the kernel's name, and lcov
 * refuses to merge two functions of one name that start at different lines. */
void format_lcov(FILE *out, const run_logs *run) {
    const char **files = sorted_keys(run->lines);
    for (const char **file = files; *file; file++) {
        json_t *lines = json_object_get(run->lines, *file);
        const char **keys = sorted_keys(lines);
        fputs("TN:\nSF:", out);
        escape_plain(out, *file);
        for (const char **key = keys; *key; key++)
            fprintf(out, "\nDA:%s,%.0f", *key + strspn(*key, "0"), record_number(lines, *key));
        fprintf(out, "\nLF:%zu\nLH:%zu\nend_of_record\n", json_object_size(lines),
                lines_that_ran(lines));
        free(keys);
    }
    free(files);
}
