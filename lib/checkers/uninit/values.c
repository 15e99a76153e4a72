/* Names the origins of undefined values, and reports where those values are used.
 *
 * The executor keeps shadow memory with one bit for each undefined bit, and propagates those bits
 * through registers and memory (ptx/execute/memory/undefined.c). When a thread first reads
 * never-written memory, the executor asks this file for an origin number, which then travels with
 * the value and with all that is computed from it. Reading or copying an undefined value is not a
 * finding. It becomes one when the value decides a branch, forms an address, is printed or reaches
 * the host. The report then looks up the origin, to show where the value came from. */
#include "checkers/uninit/values.h"
#include "base/heap.h"
#include "base/locks.h"
#include "checkers/uninit/scan.h"
#include "core/late.h"
#include "device/sim/await.h"
#include "device/sim/direct.h"
#include "ptx/execute/memory/shadow.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include <stdatomic.h>

/* The source of an undefined value: a line that read never-written memory of one kind of block, or
 * an instruction whose result is undefined. Only the latter has `facts.verb`. Origins last until
 * exit. */
typedef struct {
    struct origin_key {
        const cuw_ptx_symbol *variable;
        const cuw_stack *frames, *allocated_at;
        const char *label;
        size_t bytes;
    } key;
    UT_hash_handle hh;
    uint32_t number;
    cuw_access_facts facts;
    cuw_block block; /* Its serial is 0 if the memory is in no block. */
} origin;

enum { TO_A_PAGE = 1024, PAGES = 1024 };

/* These change under CUW_LOCK_ACCESS. An origin is complete before its number is handed out, so
 * looking up a number needs no lock. */
static origin *origins, **by_number[PAGES];

typedef struct seen_use {
    struct seen_use *next;
    uint32_t origin;
    bool is_error;
    cuw_late_report *unreported; /* Null once the finding has been queued. */
} seen_use;

typedef struct {
    /* Must be first, because callbacks cast its address to this struct. */
    cuw_value_watcher watcher;
    const cuw_kernel *kernel;
    const cuw_stack *launched_at;
    seen_use *seen; /* Only the worker whose turn it is may use this list. */
} launch_watch;

static origin *add_origin(const origin *fresh) {
    uint32_t number = HASH_COUNT(origins) + 1, page = number / TO_A_PAGE;
    if (page == PAGES ||
        (!by_number[page] && !(by_number[page] = cuw_heap_alloc(TO_A_PAGE * sizeof(void *)))))
        return NULL;
    origin *added = cuw_heap_alloc(sizeof *added);
    if (!added)
        return NULL;
    *added = *fresh;
    added->number = number;
    HASH_ADD(hh, origins, key, sizeof added->key, added);
    if (added->hh.tbl)
        return by_number[page][number % TO_A_PAGE] = added;
    cuw_heap_free(added);
    return NULL;
}

static uint32_t name_origin(cuw_value_watcher *self, const cuw_thread_access *read) {
    origin fresh = {.facts.bytes = read->variable ? read->variable_bytes : read->space_bytes},
           *found;
    if (read->space == CUW_PTX_GLOBAL && !cuw_blocks_innermost(read->address, &fresh.block))
        fresh.block = (cuw_block){0};
    cuw_device_object(read->variable, read->space, &fresh.facts);
    cuw_lock(CUW_LOCK_ACCESS);
    fresh.facts.frames = cuw_device_frames_of(&read->place, ((launch_watch *)self)->kernel);
    fresh.key = (struct origin_key){read->variable, fresh.facts.frames, fresh.block.allocated_at,
                                    fresh.block.label, fresh.block.bytes};
    HASH_FIND(hh, origins, &fresh.key, sizeof fresh.key, found);
    bool is_by_design =
        read->space != CUW_PTX_GLOBAL &&
        (cuw_device_is_collective(fresh.facts.frames) ||
         cuw_device_is_algorithm(fresh.facts.frames, ((launch_watch *)self)->kernel));
    if (!found && is_by_design)
        cuw_count(CUW_COUNT_LIBRARY_READS);
    found = found ? found : add_origin(&fresh);
    cuw_unlock(CUW_LOCK_ACCESS);
    return found && !is_by_design ? found->number : CUW_NO_ORIGIN;
}

/* Results in library code count as defined, because CUB's reductions take values from any lane and
 * then discard those that do not count. */
static uint32_t name_result(cuw_value_watcher *self, const cuw_thread_place *place,
                            const char *words) {
    const cuw_kernel *kernel = ((launch_watch *)self)->kernel;
    origin fresh = {.facts.verb = words}, *found = NULL;
    cuw_lock(CUW_LOCK_ACCESS);
    fresh.facts.frames = cuw_device_frames_of(place, kernel);
    fresh.key = (struct origin_key){.frames = fresh.facts.frames, .label = words};
    if (!cuw_device_is_collective(fresh.facts.frames) &&
        !cuw_device_is_algorithm(fresh.facts.frames, kernel)) {
        HASH_FIND(hh, origins, &fresh.key, sizeof fresh.key, found);
        found = found ? found : add_origin(&fresh);
    }
    cuw_unlock(CUW_LOCK_ACCESS);
    return found ? found->number : CUW_NO_ORIGIN;
}

uint32_t cuw_values_name_read(const cuw_stack *stack, uintptr_t address) {
    origin fresh = {.facts = {stack, .object = "device memory"}}, *found;
    if (!cuw_blocks_innermost(address, &fresh.block))
        fresh.block = (cuw_block){0};
    fresh.key = (struct origin_key){NULL, stack, fresh.block.allocated_at, fresh.block.label,
                                    fresh.block.bytes};
    cuw_lock(CUW_LOCK_ACCESS);
    HASH_FIND(hh, origins, &fresh.key, sizeof fresh.key, found);
    found = found ? found : add_origin(&fresh);
    cuw_unlock(CUW_LOCK_ACCESS);
    return found ? found->number : 0;
}

/* Returns null if the origin number is 0, or if memory has run out. */
static cuw_late_report *begin_report(cuw_cause cause, const cuw_stack *stack, uint32_t number) {
    cuw_late_report *late = number ? cuw_late_create() : NULL;
    if (!late)
        return NULL;
    const origin *from = by_number[number / TO_A_PAGE][number % TO_A_PAGE];
    late->threads[0].other = &late->threads[1];
    late->threads[1] = from->facts;
    late->block = from->block;
    late->report =
        (cuw_report){cause, .stack = stack, .block = from->block.serial ? &late->block : NULL,
                     .access = late->threads};
    /* The hardware gives an undefined result some value, which programs may rely on. */
    if (from->facts.verb)
        late->report.severity = CUW_SEVERITY_WARNING;
    return late;
}

/* In one launch, each origin gets at most one warning and one error, since its first use causes the
 * later ones. */
static void used(cuw_value_watcher *self, const cuw_thread_place *place, cuw_value_use use,
                 uint32_t number) {
    static const char *const verbs[] = {"branches on", "takes an address from", "gives the host",
                                        "prints"};
    launch_watch *launch = (launch_watch *)self;
    bool is_error = use == CUW_MAKES_ADDRESS || use == CUW_GOES_TO_HOST;
    seen_use *seen = launch->seen;
    while (seen && (seen->origin != number || seen->is_error < is_error))
        seen = seen->next;
    if (seen || !(seen = cuw_heap_alloc(sizeof *seen)))
        return;
    cuw_late_report *late =
        begin_report(is_error ? CUW_CAUSE_UNDEFINED_ESCAPES : CUW_CAUSE_UNDEFINED_USED,
                     launch->launched_at, number);
    *seen = (seen_use){.origin = number, is_error, late};
    LL_APPEND(launch->seen, seen);
    if (!late)
        return;
    cuw_lock(CUW_LOCK_ACCESS);
    late->threads->frames = cuw_device_frames_of(place, launch->kernel);
    cuw_unlock(CUW_LOCK_ACCESS);
    late->threads->verb = verbs[use];
    memcpy(late->threads->thread, place->thread, sizeof place->thread);
    memcpy(late->threads->block, place->block, sizeof place->block);
}

static void flush(cuw_value_watcher *self) {
    for (seen_use *seen = ((launch_watch *)self)->seen; seen; seen = seen->next) {
        if (seen->unreported)
            cuw_late_add(seen->unreported);
        seen->unreported = NULL;
    }
}

static void ended(cuw_value_watcher *self) {
    launch_watch *launch = (launch_watch *)self;
    flush(self);
    for (seen_use *seen; (seen = launch->seen); cuw_heap_free(seen))
        launch->seen = seen->next;
    cuw_heap_free(launch);
}

cuw_value_watcher *cuw_value_watcher_create(const cuw_kernel *kernel,
                                            const cuw_stack *launched_at) {
    launch_watch *launch = cuw_heap_alloc(sizeof *launch);
    if (launch)
        *launch =
            (launch_watch){{name_origin, used, flush, ended, name_result}, kernel, launched_at};
    return (cuw_value_watcher *)launch;
}

void cuw_values_report_download(const cuw_stack *stack, uint32_t number, size_t offset,
                                size_t bytes) {
    cuw_late_report *late = begin_report(CUW_CAUSE_UNDEFINED_DOWNLOADED, stack, number);
    if (late) {
        late->report.size = bytes;
        late->report.count = offset;
        cuw_late_add(late);
    }
}

void cuw_values_report_result(const cuw_stack *stack, const char *call, uint32_t number) {
    cuw_late_report *late = begin_report(CUW_CAUSE_UNDEFINED_RETURNED, stack, number);
    if (late) {
        late->report.name = call;
        cuw_late_add(late);
    }
}

typedef struct {
    cuw_region from;
    cuw_block block; /* Its serial is 0 if the source is a variable. */
    const cuw_stack *stack;
} download;

/* Reports the bytes that were computed from undefined values, and returns whether there are any.
 * `hosts` is where the simulator keeps the download's source. */
static bool report_computed(const download *own, const cuw_region *hosts) {
    size_t count = 0, offset = 0;
    uint32_t first_origin = 0, number = 0;
    for (size_t row = 0; row < hosts->rows * hosts->layers; row++) {
        uintptr_t host = cuw_region_row(hosts, row), first = host;
        size_t found = cuw_shadow_find_computed(host, hosts->width, &first, &number);
        if (found && !count) {
            offset = row * hosts->width + first - host;
            first_origin = number;
        }
        count += found;
    }
    cuw_values_report_download(own->stack, first_origin, offset, count);
    return count;
}

static void report_unwritten(const download *own, const cuw_region *hosts) {
    cuw_report report = {.stack = own->stack};
    cuw_late_report *late =
        cuw_unwritten_find(&(cuw_search){*hosts, own->from, &own->block, CUW_IN_SHADOW}, &report)
            ? cuw_late_create()
            : NULL;
    if (!late)
        return;
    late->block = own->block;
    late->report = report;
    late->report.block = &late->block;
    cuw_late_add(late);
}

/* Checks a download's source. That is skipped if we have interrupted kernels, which then may not
 * have written their results. */
static void inspect_download(void *data) {
    const download *own = data;
    size_t span = cuw_region_span(&own->from);
    cuw_region hosts = own->from;
    if (!(hosts.start = cuw_sim_find_bytes(own->from.start, span, NULL)) ||
        cuw_sim_kernels_are_interrupted())
        return;
    if (cuw_shadow_may_be_undefined(hosts.start, span) && !report_computed(own, &hosts) &&
        own->block.serial)
        report_unwritten(own, &hosts);
}

void cuw_values_check_download(const cuw_region *from, const cuw_block *block, cuw_stream stream,
                               const cuw_stack *stack) {
    cuw_sim_inspect(stream, inspect_download,
                    &(download){*from, block ? *block : (cuw_block){0}, stack}, sizeof(download));
}
