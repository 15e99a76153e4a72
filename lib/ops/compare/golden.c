/* Writes the steps of golden series to .npy files, and compares arrays with those files. */
#include "ops/compare/golden.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/text/files.h"
#include "base/text/names.h"
#include "core/raise.h"
#include "ops/compare/npy.h"
#include "ops/compare/pipeline.h"
#include "report/log.h"
#include "report/summary.h"
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *name;
    char folder[PATH_MAX];       /* An absolute path, so that a chdir does not move the series. */
    char draft[CUW_SERIES_PATH]; /* The folder for a replacement series, or empty. */
    pid_t drafter;               /* The process that created the draft folder. */
    const char *obstacle;        /* Why no step can be recorded or compared, or null. */
    _Atomic size_t steps, recorded_steps;
    _Atomic bool has_more; /* The series has a file for the step after the latest one. */
    UT_hash_handle hh;
} series;

typedef struct {
    series *of;
    size_t number;
    char path[CUW_SERIES_PATH];
    cuw_npy array;
} step;

static const char series_exists[] = "the series exists; --golden=replace writes it anew";

static series *all_series; /* under CUW_LOCK_COMPARE */

static bool choose_folder(char folder[PATH_MAX]) {
    char working[PATH_MAX] = "";
    const char *given = cuw_options.golden_dir;
    long rank = cuw_log_rank();
    if (*given != '/' && !getcwd(working, sizeof working))
        return false;
    errno = ENAMETOOLONG;
    return snprintf(folder, PATH_MAX, "%s%s%s/rank%ld", working, *working && *given ? "/" : "",
                    given, rank < 0 ? 0 : rank) < PATH_MAX;
}

/* Prepares for the first step. Returns why the series cannot be used, or null. A series always
 * comes from a single run, so it is never appended to. An old series stays intact until its
 * replacement is complete. */
static const char *open_series(series *own) {
    if (!choose_folder(own->folder) || !cuw_series_finish_replacement(own->folder, own->name))
        return strerror(errno);
    if (cuw_options.golden == CUW_GOLDEN_COMPARE || !cuw_series_exists(own->folder, own->name))
        return NULL;
    if (cuw_options.golden == CUW_GOLDEN_RECORD)
        return series_exists;
    if (!cuw_series_begin_draft(own->folder, own->name))
        return strerror(errno);
    cuw_series_draft_path(own->draft, own->folder, own->name);
    own->drafter = getpid();
    cuw_say("the golden series \"%s\" will be replaced if the program calls exit(0) or returns 0 "
            "from main",
            own->name);
    return NULL;
}

static series *find_series(const char *name) {
    series *found;
    name = cuw_names_intern(name, CUW_MAX_SERIES_NAME);
    cuw_lock(CUW_LOCK_COMPARE);
    HASH_FIND_PTR(all_series, &name, found);
    if (!found && *name && (found = cuw_heap_alloc(sizeof *found))) {
        found->name = name;
        found->obstacle = open_series(found);
        HASH_ADD_PTR(all_series, name, found);
    }
    bool is_added = found && found->hh.tbl;
    cuw_unlock(CUW_LOCK_COMPARE);
    if (!is_added)
        cuw_heap_free(found);
    return is_added ? found : NULL;
}

static const char *path_of(step *own, size_t number) {
    const series *of = own->of;
    return cuw_series_step_path(own->path, *of->draft ? of->draft : of->folder, of->name, number);
}

/* Sets the file's type and shape, using the extents that a report shows. Returns false if the
 * extents do not divide the number of elements. */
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

/* Writes to a temporary file, which gets its final name only when complete. Sets errno on
 * failure. */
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

/* Returns why the step could not be recorded, or null. */
static const char *write_step(cuw_call *call, step *own, const cuw_comparison *comparison) {
    char folder[PATH_MAX];
    if (cuw_counted(CUW_COUNT_SKIPPED))
        return "kernels have been skipped; use --cpu or a GPU";
    if (own->of->obstacle)
        return own->of->obstacle;
    errno = 0;
    if (!cuw_files_make_folder(memcpy(folder, own->of->folder, sizeof folder)) ||
        !write_file(call, own, comparison))
        return errno == EEXIST ? series_exists : strerror(errno);
    own->of->recorded_steps++;
    return NULL;
}

static void record(cuw_call *call, step *own, cuw_comparison *comparison) {
    if (!cuw_check_second_array(call, comparison))
        return;
    const char *error = write_step(call, own, comparison);
    if (error && !call->status)
        cuw_call_report(call, &(cuw_report){CUW_CAUSE_GOLDEN_UNRECORDED,
                                            .name = path_of(own, own->number), .detail = error,
                                            .label = own->of->name});
}

static void compare_elements(cuw_call *call, const step *own, cuw_comparison *comparison,
                             const char *recorded) {
    const cuw_region *values = &comparison->operands[1].region;
    comparison->operands[0] = cuw_operand_of(
        cuw_region_2d((uintptr_t)recorded, values->width, values->width, values->rows),
        CUW_SIDE_HOST);
    comparison->golden = (cuw_golden_step){own->of->name, own->path, own->number};
    cuw_check_compare(call, comparison, &(cuw_compare_result)CUW_COMPARE_RESULT_INIT);
}

/* Compares with a file that has the right shape, but the other element order (C or Fortran). */
static void compare_reordered(cuw_call *call, const step *own, cuw_comparison *comparison,
                              const cuw_npy *array, const char *elements, size_t bytes) {
    char *reordered = cuw_heap_alloc(bytes);
    if (!reordered) {
        cuw_call_outcome(call, CUW_RESULT_NO_MEMORY);
        return;
    }
    cuw_npy_reorder(array, elements, reordered);
    compare_elements(call, own, comparison, reordered);
    cuw_heap_free(reordered);
}

/* Compares with the file's contents. If that is not possible, adds the reason to `why`. */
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
    } else if (comparison->count && cuw_npy_same_order(&recorded, &own->array)) {
        compare_elements(call, own, comparison, file + start);
    } else if (comparison->count) {
        compare_reordered(call, own, comparison, &recorded, file + start, bytes - start);
    }
}

static void compare(cuw_call *call, step *own, cuw_comparison *comparison) {
    char buffer[512];
    cuw_text why = cuw_text_over(buffer, sizeof buffer);
    bool has_more = !access(path_of(own, own->number + 1), F_OK);
    bool had_more = atomic_exchange(&own->of->has_more, has_more);
    cuw_count_many(CUW_COUNT_GOLDEN_UNREACHED, (uint64_t)(has_more - had_more));
    struct stat status;
    int fd = open(path_of(own, own->number), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t bytes = fd < 0 || fstat(fd, &status) ? 0 : (size_t)status.st_size;
    void *file = bytes ? mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (own->of->obstacle)
        cuw_text_add(&why, "%s", own->of->obstacle);
    else if (file == MAP_FAILED)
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
    if (!own.of) {
        cuw_call_outcome(call, CUW_RESULT_NO_MEMORY);
        return;
    }
    own.number = own.of->steps++;
    if (!shape_array(comparison, &own.array))
        cuw_call_reject(call, CUW_KIND_BAD_ARGUMENT,
                        "the shape of \"%s\" does not divide its elements", name);
    else if (cuw_options.golden == CUW_GOLDEN_COMPARE)
        compare(call, &own, comparison);
    else
        record(call, &own, comparison);
}

static void conclude_draft(const series *own, int exit_status) {
    if (own->recorded_steps != own->steps)
        cuw_say("the golden series \"%s\" is not replaced, because a step could not be recorded",
                own->name);
    else if (exit_status)
        cuw_say(
            "the golden series \"%s\" is not replaced, because the program ends with status %d; "
            "this run's steps are in %s",
            own->name, exit_status, own->draft);
    else if (!cuw_series_publish_draft(own->folder, own->name))
        cuw_raise(&(cuw_report){CUW_CAUSE_GOLDEN_UNRECORDED, .name = own->draft,
                                .detail = strerror(errno), .label = own->name});
}

/* The caller may use the result without the lock, because no series is ever removed. That matters
 * because a report must not be raised under the lock. */
static series *series_after(const series *previous) {
    cuw_lock(CUW_LOCK_COMPARE);
    series *next = previous ? previous->hh.next : all_series;
    cuw_unlock(CUW_LOCK_COMPARE);
    return next;
}

void cuw_golden_conclude(int exit_status) {
    if (cuw_options.golden != CUW_GOLDEN_REPLACE)
        return;
    for (const series *each = NULL; (each = series_after(each));)
        if (each->drafter == getpid())
            conclude_draft(each, exit_status & 0xff);
}
