/* Adds up the executor's counts by source line, and writes them to the log. */
#include "core/kernels/line_coverage.h"
#include "base/options/options.h"
#include "ptx/execute/decode/line_counts.h"
#include "report/log.h"
#include "report/render.h"
#include "stack/foreign.h"
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    cuw_arena arena;
    size_t count, kernels_without_lines;
    cuw_line_count *lines;
    const char *latest_file, *latest_path; /* These are the last argument and result of path_of. */
    char record[128 * CUW_KIB];
} coverage_state;

static bool is_link(const char *path) {
    struct stat facts;
    return !lstat(path, &facts) && S_ISLNK(facts.st_mode);
}

/* Removes "." and ".." from a path. nvcc keeps those of the command line and of each #include. gcov
 * removes them, except after a symbolic link, and our paths must match gcov's. */
static const char *without_dots(cuw_arena *arena, const char *file) {
    char *path = cuw_arena_alloc(arena, strlen(file) + 1, 1), *end = path;
    for (size_t length; *file; file += length) {
        length = 1 + strcspn(file + 1, "/");
        char *last = strrchr(path, '/');
        if (length == 3 && !strncmp(file, "/..", 3) && last && strcmp(last, "/..") != 0 &&
            !is_link(path))
            end = last;
        else if (length > 2 || strncmp(file, "/.", length) != 0)
            end = mempcpy(end, file, length);
        *end = 0;
    }
    return path;
}

/* Returns the file's normalised path, or null if the file is not the user's. */
static const char *path_of(coverage_state *all, const char *file) {
    if (file != all->latest_file)
        all->latest_path = !*file || cuw_frame_is_foreign(&(cuw_frame){"", file, ""})
                               ? NULL
                               : without_dots(&all->arena, file);
    all->latest_file = file;
    return all->latest_path;
}

/* A library's kernel is shown at the first of the user's lines in it. */
static void log_kernel(coverage_state *all, const cuw_function_counts *kernel,
                       const cuw_line_count *place) {
    enum { LONGEST_NAME = 4000 };
    char name[LONGEST_NAME];
    cuw_text record = cuw_text_over(all->record, sizeof all->record),
             copy = cuw_text_over(name, sizeof name);
    cuw_text_add(&copy, "%s", cuw_symbols_demangle(cuw_span_copy(&all->arena, kernel->name)));
    cuw_text_add(&record, "{\"type\":\"kernel\",\"threads\":%" PRIu64 ",\"line\":%u,\"name\":",
                 kernel->entry.count, place->line);
    cuw_text_add_json(&record, name);
    cuw_text_add(&record, ",\"file\":");
    cuw_text_add_json(&record, without_dots(&all->arena, place->file));
    cuw_text_add(&record, "}\n");
    cuw_log_write(&record);
}

static void add_function(const cuw_function_counts *function, void *data) {
    coverage_state *all = data;
    size_t first = all->count;
    for (size_t i = 0; i < function->line_count; i++) {
        cuw_line_count line = function->lines[i];
        line.file = path_of(all, line.file);
        if (line.file)
            *CUW_APPEND(&all->arena, all->lines, all->count) = line;
    }
    if (!function->is_kernel)
        return;
    all->kernels_without_lines += !function->line_count;
    if (!function->line_count || path_of(all, function->entry.file))
        log_kernel(all, function, &function->entry);
    else if (all->count > first)
        log_kernel(all, function, &all->lines[first]);
}

static int by_place(const void *first, const void *second) {
    const cuw_line_count *a = first, *b = second;
    int order = a->file == b->file ? 0 : strcmp(a->file, b->file);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* Sorts the lines, and merges duplicates by adding their counts. */
static void merge_lines(coverage_state *all) {
    size_t kept = 0;
    if (!all->lines)
        return;
    qsort(all->lines, all->count, sizeof *all->lines, by_place);
    for (size_t i = 0; i < all->count; i++)
        if (kept && !by_place(&all->lines[kept - 1], &all->lines[i]))
            all->lines[kept - 1].count += all->lines[i].count;
        else
            all->lines[kept++] = all->lines[i];
    all->count = kept;
}

static void log_lines(coverage_state *all) {
    enum { LINES_TO_A_RECORD = 2048 };
    for (size_t first = 0, at = 0; all->lines && first < all->count; first = at) {
        cuw_text record = cuw_text_over(all->record, sizeof all->record);
        cuw_text_add(&record, "{\"type\":\"lines\",\"file\":");
        cuw_text_add_json(&record, all->lines[first].file);
        cuw_text_add(&record, ",\"counts\":[");
        for (; at < cuw_min(all->count, first + LINES_TO_A_RECORD) &&
               !strcmp(all->lines[at].file, all->lines[first].file);
             at++)
            cuw_text_add(&record, "%s[%u,%" PRIu64 "]", at > first ? "," : "", all->lines[at].line,
                         all->lines[at].count);
        cuw_text_add(&record, "]}\n");
        cuw_log_write(&record);
    }
}

static void print_totals(const coverage_state *all) {
    size_t ran = 0, lacking = all->kernels_without_lines;
    for (size_t i = 0; i < all->count; i++)
        ran += all->lines[i].count != 0;
    if (all->count && (cuw_options.summary || !cuw_log_is_open()))
        cuw_say("%zu of %zu kernel lines ran%s", ran, all->count,
                cuw_log_is_open() ? "" : "; with --log-dir, cuwarden report shows which");
    if (lacking)
        cuw_say("coverage leaves out %zu kernel%s without source lines; build with -lineinfo or -G",
                lacking, cuw_plural(lacking));
}

static void write_exclusively(void *data) {
    coverage_state *all = data;
    if (setjmp(all->arena.failure)) {
        cuw_say("coverage cannot be written: %s", all->arena.error);
        return;
    }
    cuw_line_counts_read(&all->arena, add_function, all);
    merge_lines(all);
    log_lines(all);
    print_totals(all);
}

void cuw_line_coverage_write(void) {
    static coverage_state all;
    static atomic_flag is_written = ATOMIC_FLAG_INIT;
    if (!cuw_options.coverage || atomic_flag_test_and_set(&is_written))
        return;
    cuw_render_exclusively(write_exclusively, &all);
    cuw_arena_free(&all.arena);
}
