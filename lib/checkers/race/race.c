#include "checkers/race/race.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "checkers/race/evidence.h"
#include "report/prose.h"
#include "report/summary.h"
#include "runtime/lifecycle.h"
#include "sync/streams.h"
#include <stdio.h>

typedef struct {
    uint64_t key;
    UT_hash_handle hh;
    int count, room;
    cuw_access *accesses; /* oldest first */
} history;

static history *histories; /* under CUW_LOCK_ORDER, oldest first */

bool cuw_races_enabled(void) {
    return cuw_options.races == CUW_RACES_AUTO ? cuw_process_sees_all
                                               : cuw_options.races == CUW_RACES_ON;
}

static cuw_phrase whose(const cuw_access *access) {
    cuw_phrase phrase;
    if (!access->stream)
        snprintf(phrase.text, sizeof phrase.text, "%.200s", access->what);
    else if (access->stream == CUW_STREAM_LEGACY || access->stream == CUW_STREAM_PER_THREAD)
        snprintf(phrase.text, sizeof phrase.text, "%.200s in %s default stream", access->what,
                 access->stream == CUW_STREAM_LEGACY ? "the" : "a thread's");
    else
        snprintf(phrase.text, sizeof phrase.text, "%.200s in stream %p", access->what,
                 (void *)access->stream);
    return phrase;
}

static void hint_at_wait(const cuw_access *earlier, const cuw_access *later, cuw_report *report) {
    char stream[32] = "0";
    if (earlier->stream != CUW_STREAM_LEGACY)
        snprintf(stream, sizeof stream,
                 earlier->stream == CUW_STREAM_PER_THREAD ? "cudaStreamPerThread" : "%p",
                 (void *)earlier->stream);
    cuw_report_hint(
        report, "%scall cudaStreamSynchronize(%s) between the two%s",
        earlier->seems_to_end ? "the earlier call may return before its work has ended; " : "",
        stream,
        later->stream ? ", or record an event there and have the later stream wait for it "
                        "with cudaStreamWaitEvent"
                      : "");
}

void cuw_races_report(const cuw_block *block, const cuw_access *earlier, const cuw_access *later,
                      cuw_severity severity, const char *evidence) {
    static const char *const verbs[] = {"reads", "writes", "is given", "allocates", "frees"};
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_STREAM_RACE,
                    "%s %s %s, with nothing to order it after the %s that %s it%s",
                    whose(later).text, verbs[later->does], cuw_describe_name(block).text,
                    whose(earlier).text, verbs[earlier->does], evidence);
    report.severity = severity;
    cuw_report_note(&report, "earlier", earlier->stack,
                    "the earlier %s was at:", whose(earlier).text);
    cuw_block live = *block;
    live.state = CUW_BLOCK_LIVE;
    cuw_describe_block(&report, &live);
    hint_at_wait(earlier, later, &report);
    cuw_report_locate(&report, "fault", later->stack);
    cuw_process_submit(&report);
}

static bool is_whole(const cuw_block *block, const cuw_region *region) {
    size_t padding =
        block->row_bytes ? cuw_round_up(block->row_bytes, CUW_PITCH_UNIT) - block->row_bytes : 0;
    bool solid =
        region->rows == 1 || region->width >= (block->row_bytes ? block->row_bytes : region->pitch);
    return region->start == block->base && solid &&
           cuw_region_span(region) + padding >= block->bytes;
}

typedef enum { HARMLESS, NEEDS_EVIDENCE, LIKELY, CERTAIN } clash;

/* What a kernel does with a block is not known. Parts of one are the normal pipeline. */
static clash with_kernel(const cuw_block *block, const cuw_access *other) {
    if (other->does == CUW_IS_GIVEN || !is_whole(block, &other->region) ||
        block->allocated_at == NULL || block->allocated_at->origin != CUW_MODULE_PROGRAM)
        return HARMLESS;
    return other->does == CUW_WRITES ? LIKELY : other->into ? NEEDS_EVIDENCE : HARMLESS;
}

static clash judge(const cuw_block *block, const cuw_access *earlier, const cuw_access *later) {
    if (earlier->does == CUW_ALLOCATES && !later->stream)
        return HARMLESS;
    if (earlier->does == CUW_ALLOCATES || later->does == CUW_FREES)
        return earlier->doubtful || later->doubtful ? LIKELY : CERTAIN;
    if (earlier->does == CUW_IS_GIVEN || later->does == CUW_IS_GIVEN)
        return with_kernel(block, earlier->does == CUW_IS_GIVEN ? later : earlier);
    bool writes = earlier->does == CUW_WRITES || later->does == CUW_WRITES;
    return writes && cuw_regions_overlap(&earlier->region, &later->region) ? CERTAIN : HARMLESS;
}

static bool is_ordered(const cuw_access *earlier, const cuw_access *later) {
    if (!later->stream)
        return cuw_clocks_done(earlier->epoch, false);
    /* One that another thread enqueued while this call waited is not earlier at all. */
    return earlier->epoch.tick >= later->epoch.tick ||
           cuw_clocks_ordered(earlier->epoch, later->epoch);
}

static bool replaces(const cuw_access *later, const cuw_access *earlier) {
    return earlier->epoch.slot == later->epoch.slot && earlier->does == later->does &&
           earlier->doubtful >= later->doubtful &&
           !memcmp(&earlier->region, &later->region, sizeof later->region);
}

/* Drops what has ended or is replaced, and finds the gravest and latest clash. */
static clash review(history *past, const cuw_block *block, const cuw_access *access,
                    cuw_access *other) {
    clash worst = HARMLESS;
    int kept = 0;
    for (const cuw_access *at = past->accesses; at < past->accesses + past->count; at++) {
        clash found = is_ordered(at, access) ? HARMLESS : judge(block, at, access);
        if (found && found >= worst) {
            worst = found;
            *other = *at;
        }
        if (!cuw_clocks_done(at->epoch, false) && !replaces(access, at))
            past->accesses[kept++] = *at;
    }
    past->count = kept;
    return worst;
}

static void drop(history *past) {
    HASH_DELETE(hh, histories, past);
    free(past->accesses);
    free(past);
}

static bool has_ended(const history *past) {
    for (int i = 0; i < past->count; i++)
        if (!cuw_clocks_done(past->accesses[i].epoch, false))
            return false;
    return true;
}

/* Takes the oldest one's place as soon as that has ended, so that the table stays in the cache. */
static history *add_history(uint64_t key) {
    enum { KEPT_FOR_REUSE = 256 };
    if (HASH_COUNT(histories) > KEPT_FOR_REUSE && has_ended(histories))
        drop(histories);
    history *past = histories;
    bool ended = past && has_ended(past);
    if (ended || HASH_COUNT(histories) >= CUW_BLOCKS_IN_USE) {
        if (!ended)
            cuw_count(CUW_COUNT_FORGOTTEN);
        HASH_DELETE(hh, histories, past);
        past->count = 0;
    } else if (!(past = cuw_heap_alloc(sizeof *past))) {
        return NULL;
    }
    past->key = key;
    HASH_ADD(hh, histories, key, sizeof key, past);
    if (past->hh.tbl)
        return past;
    free(past->accesses);
    free(past);
    return NULL;
}

static void remember(history *past, const cuw_access *access) {
    int wanted = past->count == past->room && past->room < CUW_USES_PER_BLOCK
                     ? 2 * past->room + 2 * !past->room
                     : 0;
    cuw_access *larger = wanted ? cuw_heap_alloc((size_t)wanted * sizeof *larger) : NULL;
    if (larger) {
        for (int i = 0; i < past->count; i++)
            larger[i] = past->accesses[i];
        free(past->accesses);
        past->accesses = larger;
        past->room = wanted;
    }
    if (past->count == past->room)
        cuw_count(CUW_COUNT_FORGOTTEN);
    if (past->room && past->count == past->room)
        memmove(past->accesses, past->accesses + 1, (size_t)--past->count * sizeof *access);
    if (past->room)
        past->accesses[past->count++] = *access;
}

void cuw_races_note(const cuw_block *block, const cuw_access *access) {
    /* Graphs share their memory in an order that only the driver knows. */
    if (!block->serial && (!block->base || cuw_counted(CUW_COUNT_UNRECORDED)))
        return;
    uint64_t key = block->serial ? block->serial : ~block->base;
    history *past;
    cuw_access other;
    cuw_lock(CUW_LOCK_ORDER);
    HASH_FIND(hh, histories, &key, sizeof key, past);
    clash found = past ? review(past, block, access, &other) : HARMLESS;
    if (access->does == CUW_FREES && past)
        drop(past);
    else if (access->does != CUW_FREES && !cuw_clocks_opaque(access->epoch) &&
             (past || (past = add_history(key))))
        remember(past, access);
    if (access->does != CUW_READS && block->serial)
        cuw_evidence_spoil(block->serial);
    cuw_unlock(CUW_LOCK_ORDER);
    if (found == NEEDS_EVIDENCE)
        cuw_evidence_seek(block, &other, access);
    else if (found)
        cuw_races_report(block, &other, access,
                         found == CERTAIN ? CUW_SEVERITY_ERROR : CUW_SEVERITY_WARNING, "");
}

void cuw_races_note_lifetime(const cuw_block *block, bool frees, cuw_stream stream,
                             const cuw_stack *stack) {
    cuw_access access = {.does = frees ? CUW_FREES : CUW_ALLOCATES,
                         .what = !frees   ? "allocation"
                                 : stream ? "free"
                                          : "cudaFree, which does not wait here,",
                         .stack = stack,
                         .stream = stream};
    if ((!stream || cuw_streams_work(stream, &access.epoch)) && cuw_races_enabled())
        cuw_races_note(block, &access);
}
