#include "report/submit.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "report/log.h"
#include "report/render.h"
#include "report/severities.h"
#include "report/status_file.h"
#include "report/summary.h"
#include "report/suppressions.h"
#include <inttypes.h>
#include <unistd.h>

/* Findings of one kind with the same first two stacks are repeats. */
typedef struct {
    const cuw_stack *stacks[2];
    const char *label; /* only of a suppressed one, since a label can be what is suppressed */
    uintptr_t kind, severity;
} fold_key;

typedef struct {
    fold_key key;
    uint64_t id, count;
    bool printed;
    uint64_t *rule_uses; /* of a suppressed one */
    cuw_frame location;
    UT_hash_handle hh;
} fold;

static struct {
    cuw_filter filter;
    cuw_handler handler;
    void *filter_user, *handler_user;
} callbacks;

static fold *folds;
static uint64_t last_id;
static char buffer[CUW_RENDER_BYTES];

/* A finding that a callback itself causes is written, but not given to the callbacks. */
static _Thread_local bool in_callback;

void cuw_submit_set_filter(cuw_filter filter, void *user) {
    cuw_lock(CUW_LOCK_REPORT);
    callbacks.filter = filter;
    callbacks.filter_user = user;
    cuw_unlock(CUW_LOCK_REPORT);
}

void cuw_submit_set_handler(cuw_handler handler, void *user) {
    cuw_lock(CUW_LOCK_REPORT);
    callbacks.handler = handler;
    callbacks.handler_user = user;
    cuw_unlock(CUW_LOCK_REPORT);
}

void cuw_submit_open(const char *backend) {
    cuw_lock(CUW_LOCK_REPORT);
    fold *entry = folds;
    HASH_CLEAR(hh, folds);
    for (fold *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
    last_id = 0;
    cuw_summary_reset();
    cuw_log_open(backend);
    cuw_status_file_add(CUW_PROCESS_STARTED);
    cuw_unlock(CUW_LOCK_REPORT);
}

static void log_repeats(const fold *entry) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "{\"type\":\"repeats\",\"id\":%" PRIu64 ",\"count\":%" PRIu64 "}\n",
                 entry->id, entry->count);
    cuw_log_write(&text);
}

static bool write_finding(const cuw_report *report, uint64_t id) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    bool log_failed = *cuw_options.log_dir;
    if (cuw_log_is_open()) {
        cuw_render_json(&text, report, id);
        log_failed = !cuw_log_write(&text);
    }
    if (id > cuw_options.max_reports && !log_failed) {
        cuw_count(CUW_COUNT_UNPRINTED);
        return false;
    }
    text = cuw_text_over(buffer, sizeof buffer);
    cuw_render_text(&text, report);
    cuw_text_print(&text);
    return true;
}

static fold_key key_of(const cuw_report *report, const char *label) {
    return (fold_key){
        {report->notes[0].stack, report->notes[1].stack}, label, report->kind, report->severity};
}

static fold *find_fold(const cuw_report *report, const char *label) {
    fold_key key = key_of(report, label);
    fold *entry;
    HASH_FIND(hh, folds, &key, sizeof key, entry);
    return report->distinct ? NULL : entry;
}

/* Without memory for it, the finding is merely not folded. */
static void add_fold(const cuw_report *report, const fold *initial) {
    fold *entry = report->distinct ? NULL : cuw_heap_alloc(sizeof *entry);
    if (!entry)
        return;
    *entry = *initial;
    HASH_ADD(hh, folds, key, sizeof entry->key, entry);
    if (!entry->hh.tbl)
        free(entry);
}

static bool is_suppressed(const cuw_report *report) {
    if (!*cuw_options.suppressions)
        return false;
    const fold *known = find_fold(report, report->label);
    uint64_t *uses = known ? known->rule_uses : cuw_suppressions_match(report);
    if (uses && !known)
        add_fold(report, &(fold){.key = key_of(report, report->label), .rule_uses = uses});
    if (uses)
        ++*uses;
    return uses;
}

/* The count reaches the log each time it doubles, so that a killed job's is roughly right. */
static void record(const cuw_report *report) {
    if (report->severity == CUW_SEVERITY_ERROR && !cuw_counted(CUW_COUNT_ERRORS))
        cuw_status_file_add(CUW_PROCESS_FAILED);
    cuw_count(report->severity == CUW_SEVERITY_ERROR ? CUW_COUNT_ERRORS : CUW_COUNT_WARNINGS);
    fold *entry = find_fold(report, NULL);
    if (entry) {
        entry->count++;
        if (entry->count >= 16 && !(entry->count & (entry->count - 1)))
            log_repeats(entry);
        return;
    }
    fold first = {.key = key_of(report, NULL), .id = ++last_id, .count = 1};
    first.printed = write_finding(report, first.id);
    first.location = cuw_render_location(report);
    add_fold(report, &first);
}

static cuw_finding public_form(const cuw_report *report) {
    cuw_frame location = cuw_render_location(report);
    return (cuw_finding){.size = sizeof(cuw_finding),
                         .kind = cuw_kind_name(report->kind),
                         .severity = report->severity,
                         .line = location.line,
                         .file = location.file,
                         .function = location.function,
                         .message = report->message,
                         .label = report->label,
                         .bytes = report->bytes,
                         .blocks = report->blocks};
}

/* Runs user code as the program's own. Returns the filter's answer. */
static bool call_back(const cuw_report *report, bool filter) {
    cuw_lock(CUW_LOCK_REPORT);
    __auto_type set = callbacks;
    bool wanted = !in_callback && (filter ? set.filter != NULL : set.handler != NULL);
    cuw_finding finding = wanted ? public_form(report) : (cuw_finding){0};
    cuw_unlock(CUW_LOCK_REPORT);
    if (!wanted)
        return false;
    int depth = cuw_inside;
    cuw_inside = 0;
    in_callback = true;
    bool expected = filter && set.filter(&finding, set.filter_user);
    if (!filter)
        set.handler(&finding, set.handler_user);
    in_callback = false;
    cuw_inside = depth;
    return expected;
}

static _Thread_local cuw_finding last;
static _Thread_local char last_message[sizeof((cuw_report *)0)->message];

static void keep_as_last(const cuw_report *report) {
    cuw_lock(CUW_LOCK_REPORT);
    last = public_form(report);
    cuw_unlock(CUW_LOCK_REPORT);
    last.message = memcpy(last_message, report->message, sizeof last_message);
}

const cuw_finding *cuw_submit_last(void) {
    return last.size ? &last : NULL;
}

void cuw_submit_notify(const cuw_report *report) {
    call_back(report, false);
}

bool cuw_submit_write(cuw_report *report) {
    bool off = !cuw_severities_apply(report);
    cuw_symbols_prepare();
    if (!in_callback)
        keep_as_last(report);
    if (call_back(report, true)) {
        cuw_count(CUW_COUNT_EXPECTED);
        return false;
    }
    cuw_lock(CUW_LOCK_REPORT);
    bool suppressed = off || is_suppressed(report);
    if (suppressed)
        cuw_count(CUW_COUNT_SUPPRESSED);
    else
        record(report);
    cuw_unlock(CUW_LOCK_REPORT);
    return !suppressed;
}

static void write_repeats(const fold *entry) {
    log_repeats(entry);
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "==%d==cuwarden: seen %" PRIu64 " times: %s", getpid(), entry->count,
                 cuw_kind_name((cuw_kind)entry->key.kind));
    cuw_render_place(&text, &entry->location);
    cuw_text_add(&text, "\n");
    if (entry->printed)
        cuw_text_print(&text);
}

void cuw_submit_close(const char *backend, const cuw_stats *device) {
    cuw_lock(CUW_LOCK_REPORT);
    for (const fold *entry = folds; entry; entry = entry->hh.next)
        if (entry->count > 1)
            write_repeats(entry);
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_suppressions_list();
    cuw_status_file_add(CUW_PROCESS_ENDED);
    cuw_summary_json(&text, device);
    cuw_log_write(&text);
    text = cuw_text_over(buffer, sizeof buffer);
    cuw_summary_text(&text, backend);
    if (cuw_options.summary || last_id)
        cuw_text_print(&text);
    cuw_unlock(CUW_LOCK_REPORT);
}
