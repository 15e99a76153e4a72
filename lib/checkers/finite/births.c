/* Keeps a numbered record of each birth of a NaN or an infinity, and reports each line once. */
#include "checkers/finite/births.h"
#include "base/heap.h"
#include "base/locks.h"
#include "core/late.h"
#include "registry/blocks.h"
#include <stdatomic.h>

/* A program may produce and discard NaNs in every step. So only a line's first births get a record
 * each. After those, a line gets one record for each launch. When the table is full, the line's
 * latest record is used for all further births. */
enum { MOST_EXACT_BIRTHS = 4096, TO_A_PAGE = 1024, PAGES = 256 };

typedef struct {
    const cuw_stack *frames;
    UT_hash_handle hh;
    uint32_t birth_count, latest;
    atomic_bool is_reported;
} source_line;

typedef struct {
    source_line *line;
    uint64_t serial; /* The launch's number among the launches of all kernels. */
    cuw_birth_facts facts;
} record;

/* These last until exit, and change under CUW_LOCK_ACCESS. A record is complete before its number
 * is handed out, so looking up a number needs no lock. */
static source_line *lines;
static record *pages[PAGES];
static uint32_t record_count;

/* Caches an instruction's source line for one launch, because finding the line is slow. */
typedef struct {
    uint64_t key;
    source_line *line; /* Null if the instruction's births are ignored. */
    UT_hash_handle hh;
} instruction;

typedef struct {
    /* Must be first, because callbacks cast its address to this struct. */
    cuw_birth_watcher watcher;
    const cuw_kernel *kernel;
    const cuw_stack *launched_at;
    uint64_t serial, launch;
    instruction *instructions;
} launch_watch;

static record *record_of(uint32_t number) {
    return &pages[number / TO_A_PAGE][number % TO_A_PAGE];
}

/* The next two return null if memory has run out. */
static source_line *find_line(const cuw_stack *frames) {
    source_line *line;
    HASH_FIND_PTR(lines, &frames, line);
    if (line || !frames || !(line = cuw_heap_alloc(sizeof *line)))
        return line;
    line->frames = frames;
    HASH_ADD_PTR(lines, frames, line);
    if (line->hh.tbl)
        return line;
    cuw_heap_free(line);
    return NULL;
}

static source_line *line_of(launch_watch *launch, const cuw_birth *birth) {
    instruction *known;
    HASH_FIND(hh, launch->instructions, &birth->key, sizeof birth->key, known);
    if (known)
        return known->line;
    source_line *line = find_line(cuw_device_frames_of(&birth->place, launch->kernel));
    if ((known = cuw_heap_alloc(sizeof *known))) {
        *known = (instruction){birth->key, line};
        HASH_ADD(hh, launch->instructions, key, sizeof known->key, known);
    }
    if (known && !known->hh.tbl)
        cuw_heap_free(known);
    return line;
}

static void add_record(const launch_watch *launch, source_line *line, const cuw_birth *birth) {
    uint32_t number = record_count + 1, page = number / TO_A_PAGE;
    if (page == PAGES ||
        (!pages[page] && !(pages[page] = cuw_heap_alloc(TO_A_PAGE * sizeof(record)))))
        return;
    record *added = record_of(line->latest = record_count = number);
    *added = (record){line,
                      launch->serial,
                      {line->frames, launch->launched_at, launch->launch, birth->formula,
                       .is_nan = birth->is_nan}};
    memcpy(added->facts.operands, birth->operands, sizeof birth->operands);
    memcpy(added->facts.thread, birth->place.thread, sizeof birth->place.thread);
    memcpy(added->facts.block, birth->place.block, sizeof birth->place.block);
    line->birth_count++;
}

static uint32_t name(cuw_birth_watcher *self, const cuw_birth *birth, bool *is_final) {
    launch_watch *launch = (launch_watch *)self;
    cuw_lock(CUW_LOCK_ACCESS);
    source_line *line = line_of(launch, birth);
    if (line && (line->birth_count < MOST_EXACT_BIRTHS ||
                 record_of(line->latest)->serial != launch->serial))
        add_record(launch, line, birth);
    uint32_t number = line ? line->latest : 0;
    *is_final = !line || line->birth_count >= MOST_EXACT_BIRTHS;
    cuw_unlock(CUW_LOCK_ACCESS);
    return number;
}

bool cuw_births_is_older(uint32_t first, uint32_t second) {
    return record_of(first)->serial < record_of(second)->serial;
}

cuw_birth_facts cuw_births_describe(uint32_t number) {
    return record_of(number)->facts;
}

uintptr_t cuw_births_unreported_line(uint32_t number) {
    const source_line *line = record_of(number)->line;
    return line->is_reported ? 0 : (uintptr_t)line;
}

void cuw_births_report(uint32_t number, const cuw_arrival *arrival, const cuw_block *block) {
    const record *own = record_of(number);
    cuw_late_report *late =
        atomic_exchange(&own->line->is_reported, true) ? NULL : cuw_late_create();
    if (!late)
        return;
    late->birth = own->facts;
    late->birth.arrival = *arrival;
    late->block = block ? *block : (cuw_block){0};
    late->report = (cuw_report){CUW_CAUSE_NOT_FINITE_MADE, .stack = own->facts.launched_at,
                                .block = block ? &late->block : NULL, .birth = &late->birth};
    cuw_late_add(late);
}

static void escapes(cuw_birth_watcher *self, const cuw_thread_place *place, uint32_t number,
                    uint64_t address, unsigned bytes) {
    cuw_block block;
    if (!cuw_births_unreported_line(number))
        return;
    bool has_block = address && cuw_blocks_innermost(address, &block);
    cuw_arrival arrival = {address ? "it was stored" : "it was printed",
                           .element = has_block ? (address - block.base) / bytes : 0};
    cuw_lock(CUW_LOCK_ACCESS);
    arrival.stack = cuw_device_frames_of(place, ((launch_watch *)self)->kernel);
    cuw_unlock(CUW_LOCK_ACCESS);
    cuw_births_report(number, &arrival, has_block ? &block : NULL);
}

static void ended(cuw_birth_watcher *self) {
    CUW_HASH_FREE(((launch_watch *)self)->instructions, cuw_heap_free);
    cuw_heap_free(self);
}

cuw_birth_watcher *cuw_birth_watcher_create(const cuw_kernel *kernel,
                                            const cuw_stack *launched_at) {
    static _Atomic uint64_t serial;
    launch_watch *launch = cuw_heap_alloc(sizeof *launch);
    if (launch)
        *launch = (launch_watch){{name, cuw_births_is_older, escapes, ended},
                                 kernel,
                                 launched_at,
                                 ++serial,
                                 cuw_kernels_launches(kernel) + 1};
    return (cuw_birth_watcher *)launch;
}
