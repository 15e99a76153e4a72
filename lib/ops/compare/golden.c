#include "ops/compare/golden.h"
#include "base/files.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/names.h"
#include "base/options.h"
#include "ops/compare/npy.h"
#include "ops/compare/pipeline.h"
#include "report/log.h"
#include "report/summary.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *name;
    _Atomic size_t steps;
    bool has_more; /* files than steps so far */
    UT_hash_handle hh;
} series;

typedef struct {
    series *of;
    size_t number;
    char folder[PATH_MAX], path[PATH_MAX + CUW_MAX_SERIES_NAME + 32];
    cuw_npy array;
} step;

static series *find_series(const char *name) {
    static series *all;
    series *found;
    name = cuw_names_intern(name, CUW_MAX_SERIES_NAME);
    cuw_lock(CUW_LOCK_COMPARE);
    HASH_FIND_PTR(all, &name, found);
    if (!found && *name && (found = cuw_heap_alloc(sizeof *found))) {
        found->name = name;
        HASH_ADD_PTR(all, name, found);
    }
    bool is_added = found && found->hh.tbl;
    cuw_unlock(CUW_LOCK_COMPARE);
    if (!is_added)
        cuw_heap_free(found);
    return is_added ? found : NULL;
}

static const char *path_of(step *own, size_t number) {
    snprintf(own->path, sizeof own->path, "%s/%s.%06zu.npy", own->folder, own->of->name, number);
    return own->path;
}

/* With the extents that a report shows. False if they do not divide the elements. */
static bool shape_array(const cuw_comparison *comparison, cuw_npy *array) {
    const cuw_compare_options *options = &comparison->options;
    size_t rest = cuw_bytes(comparison->count, cuw_max(options->rows, 1)), extents[3], rank = 0;
    size_t given[] = {options->shape[0]   ? options->shape[0]
                      : options->rows > 1 ? comparison->count
                                          : 0,
                      options->shape[1]};
    for (; rank < 2 && given[rank]; rest /= given[rank++])
        if (rest % (extents[rank] = given[rank]))
            return false;
    extents[rank++] = rest;
    *array = (cuw_npy){options->type, options->flags & CUW_ONE_BASED, rank};
    for (size_t i = 0; i < rank; i++)
        array->shape[array->is_fortran ? i : rank - 1 - i] = extents[i];
    return true;
}

static bool write_values(cuw_call *call, const cuw_comparison *comparison, FILE *file) {
    size_t element = cuw_type_bytes_(comparison->options.type),
           most = cuw_min(comparison->count, 16 * CUW_MIB / element),
           total = comparison->count * comparison->operands[1].region.rows;
    char *stage = cuw_heap_alloc(most * element + 1);
    bool is_written = stage;
    for (size_t done = 0, count; is_written && done < total; done += count) {
        count = cuw_min(most, comparison->count - done % comparison->count);
        is_written =
            cuw_call_outcome(call, cuw_pipeline_fetch(comparison, 1, done, count, stage)) &&
            fwrite(stage, element, count, file) == count;
    }
    cuw_heap_free(stage);
    return is_written;
}

/* The file takes its name only once it is whole. Sets errno on failure. */
static bool write_file(cuw_call *call, step *own, const cuw_comparison *comparison) {
    char temporary[sizeof own->path + 32], buffer[256];
    cuw_text header = cuw_text_over(buffer, sizeof buffer);
    cuw_npy_write(&header, &own->array);
    snprintf(temporary, sizeof temporary, "%s.%d.part", path_of(own, own->number), getpid());
    FILE *file = fopen(temporary, "we");
    if (!file)
        return false;
    bool is_whole = fwrite(buffer, header.length, 1, file) &&
                    write_values(call, comparison, file) && !fflush(file) && !fsync(fileno(file));
    is_whole = !fclose(file) && is_whole &&
               !(cuw_options.golden == CUW_GOLDEN_REPLACE ? rename : link)(temporary, own->path);
    int error = errno;
    unlink(temporary);
    errno = error;
    return is_whole;
}

/* A series is one run's: it is neither continued, nor left with an older run's last steps. */
static void record(cuw_call *call, step *own, cuw_comparison *comparison) {
    const char *error = NULL;
    if (!cuw_check_second_array(call, comparison))
        return;
    errno = 0;
    if (cuw_counted(CUW_COUNT_SKIPPED))
        error = "kernels have been skipped; use --cpu or a GPU";
    else if (own->of->has_more || !cuw_files_make_folder(own->folder) ||
             !write_file(call, own, comparison))
        error = own->of->has_more || errno == EEXIST
                    ? "the series exists; --golden=replace writes it anew"
                    : strerror(errno);
    own->of->has_more |= error && errno == EEXIST;
    for (size_t later = 1; !error && !own->number && cuw_options.golden == CUW_GOLDEN_REPLACE &&
                           !unlink(path_of(own, later));)
        later++;
    if (error && !call->status)
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_GOLDEN_UNRECORDED,
                                            .name = path_of(own, own->number), .detail = error,
                                            .label = own->of->name});
}

/* Adds why the file cannot be compared with, if it cannot. */
static void compare_with(cuw_call *call, const step *own, cuw_comparison *comparison,
                         const char *file, size_t bytes, cuw_text *why) {
    cuw_npy recorded;
    size_t start;
    const char *error = cuw_npy_read(file, bytes, &recorded, &start);
    if (error) {
        cuw_text_add(why, "%s", error);
    } else if (!cuw_npy_alike(&recorded, &own->array)) {
        cuw_text_add(why, "it holds ");
        cuw_npy_describe(why, &recorded);
        cuw_text_add(why, ", and this run has ");
        cuw_npy_describe(why, &own->array);
    } else if (comparison->count) {
        const cuw_region *values = &comparison->operands[1].region;
        comparison->operands[0] = cuw_operand_of(
            cuw_region_2d((uintptr_t)file + start, values->width, values->width, values->rows),
            CUW_SIDE_HOST);
        comparison->golden = (cuw_golden_step){own->of->name, own->path, own->number};
        cuw_check_compare(call, comparison, &(cuw_compare_result)CUW_COMPARE_RESULT_INIT);
    }
}

static void compare(cuw_call *call, step *own, cuw_comparison *comparison) {
    char buffer[512];
    cuw_text why = cuw_text_over(buffer, sizeof buffer);
    bool has_more = !access(path_of(own, own->number + 1), F_OK);
    cuw_count_many(CUW_COUNT_GOLDEN_UNREACHED, (uint64_t)(has_more - own->of->has_more));
    own->of->has_more = has_more;
    struct stat status;
    int fd = open(path_of(own, own->number), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t bytes = fd < 0 || fstat(fd, &status) ? 0 : (size_t)status.st_size;
    void *file = bytes ? mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (file == MAP_FAILED)
        cuw_text_add(&why, "%s", fd >= 0 && !bytes ? "it is empty" : strerror(errno));
    else
        compare_with(call, own, comparison, file, bytes, &why);
    if (file != MAP_FAILED)
        munmap(file, bytes);
    if (fd >= 0)
        close(fd);
    if (why.length)
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_GOLDEN_FILE, .name = own->path,
                                            .detail = buffer, .label = own->of->name});
}

void cuw_check_golden(cuw_call *call, const char *name, cuw_comparison *comparison) {
    step own = {find_series(name)};
    long rank = cuw_log_rank();
    if (!own.of) {
        cuw_call_outcome(call, CUW_RESULT_NO_MEMORY);
        return;
    }
    own.number = own.of->steps++;
    snprintf(own.folder, sizeof own.folder, "%s/rank%ld",
             *cuw_options.golden_dir ? cuw_options.golden_dir : ".", rank < 0 ? 0 : rank);
    if (!shape_array(comparison, &own.array))
        cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT,
                        "the shape of \"%s\" does not divide its elements", name);
    else if (cuw_options.golden == CUW_GOLDEN_COMPARE)
        compare(call, &own, comparison);
    else
        record(call, &own, comparison);
}
