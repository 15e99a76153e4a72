/* Filters, suppresses and deduplicates findings, writes them, and runs the program's callbacks. */
#include "report/submit.h"
#include "base/heap.h"

#include "base/locks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "base/text/stderr.h"
#include "report/log.h"
#include "report/render.h"
#include "report/rules/severities.h"
#include "report/rules/signature.h"
#include "report/rules/suppressions.h"
#include "report/status_file.h"
#include "report/summary.h"
#include "stack/unwind.h"
#include <inttypes.h>
#include <unistd.h>

/* The key in the table of known findings. Findings of one kind and severity with the same first two
 * stacks are repeats. Suppression rules make finer distinctions, so the same table also has an
 * entry for each variant of a finding. */
typedef struct {
    const cuw_stack *stacks[2];
    uint64_t variant;   /* The signature's key, or 0 in the entry that counts repeats. */
    const char *label;  /* Set only in an entry that caches a suppression match. */
    const char *series; /* Separates findings with equal stacks, such as golden series. */
    uintptr_t kind, severity;
} identity;

typedef struct {
    identity key;
    uint64_t id, count, variants;
    bool printed;
    uint64_t *rule_uses; /* The use count of the rule that suppresses the finding, or null. */
    cuw_frame location;
    UT_hash_handle hh;
} known_finding;

typedef struct {
    cuw_filter filter;
    cuw_handler handler;
    void *filter_user, *handler_user;
} callback_set;

/* CUW_LOCK_REPORT protects these variables. */
static callback_set callbacks;
static known_finding *known;
static uint64_t last_id;
static char buffer[CUW_RENDER_BYTES];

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

bool cuw_submit_has_callbacks(void) {
    cuw_lock(CUW_LOCK_REPORT);
    bool any = callbacks.filter || callbacks.handler;
    cuw_unlock(CUW_LOCK_REPORT);
    return any;
}

static void open_output(void *backend) {
    CUW_HASH_FREE(known, cuw_heap_free);
    last_id = 0;
    cuw_summary_reset();
    cuw_suppressions_reset();
    cuw_log_open(backend);
    cuw_status_file_add(CUW_PROCESS_STARTED);
}

void cuw_submit_open(const char *backend) {
    cuw_render_exclusively(open_output, (void *)backend);
}

static void log_repeats(const known_finding *entry) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "{\"type\":\"repeats\",\"id\":%" PRIu64 ",\"count\":%" PRIu64 "}\n",
                 entry->id, entry->count);
    cuw_log_write(&text);
}

static bool write_finding(const cuw_prose *prose, uint64_t id) {
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    bool log_failed = *cuw_options.log_dir;
    if (cuw_log_is_open()) {
        cuw_render_json(&text, prose, id);
        log_failed = !cuw_log_write(&text);
    }
    const cuw_report *report = prose->report;
    if (report->kind == CUW_KIND_LEAK && report->leak.is_only_logged && !log_failed)
        return false;
    if (id > cuw_options.max_reports && !log_failed) {
        cuw_count(CUW_COUNT_UNPRINTED);
        return false;
    }
    text = cuw_text_over(buffer, sizeof buffer);
    cuw_render_text(&text, prose);
    cuw_stderr_note_finding();
    cuw_text_print(&text);
    return true;
}

static identity identify(const cuw_prose *prose) {
    const cuw_report *report = prose->report;
    /* A NaN spreads, so all later stores of one count as repeats of the first. */
    if (report->cause == CUW_CAUSE_NOT_FINITE_STORED)
        return (identity){.series = report->birth->is_nan ? "NaN" : "infinity",
                          .kind = report->kind,
                          .severity = report->severity};
    bool is_golden = report->cause == CUW_CAUSE_MISMATCH ? report->mismatch->golden.series != NULL
                                                         : report->cause == CUW_CAUSE_GOLDEN_FILE;
    return (identity){.stacks = {prose->notes[0].stack, prose->notes[1].stack},
                      .series = is_golden ? report->label : NULL,
                      .kind = report->kind,
                      .severity = report->severity};
}

static identity identify_variant(const cuw_prose *prose, const char *label) {
    cuw_fault fault = cuw_fault_of(prose);
    identity key = identify(prose);
    key.variant = cuw_signature_key(&fault);
    key.label = label;
    return key;
}

static known_finding *find_known(const identity *key) {
    known_finding *entry;
    HASH_FIND(hh, known, key, sizeof *key, entry);
    return entry;
}

/* Remembers a finding so that its repeats are recognised. Leaks are never treated as repeats. If
 * memory has run out, the repeats of a finding are reported as new findings. */
static void add_known(const known_finding *initial) {
    known_finding *entry =
        initial->key.kind == CUW_KIND_LEAK ? NULL : cuw_heap_alloc(sizeof *entry);
    if (!entry)
        return;
    *entry = *initial;
    HASH_ADD(hh, known, key, sizeof entry->key, entry);
    if (!entry->hh.tbl)
        cuw_heap_free(entry);
}

/* The input and output of a step that runs on the large stack. */
typedef struct {
    cuw_report *report;
    bool passes;
    callback_set callbacks;
    cuw_finding finding;
    char message[CUW_MAX_SENTENCE];
} step;

static void suppress(void *data) {
    step *work = data;
    cuw_prose prose;
    cuw_prose_write(&prose, work->report);
    identity key = identify_variant(&prose, work->report->label);
    const known_finding *before = find_known(&key);
    uint64_t *uses = before ? before->rule_uses : cuw_suppressions_match(&prose);
    if (!before)
        add_known(&(known_finding){.key = key, .rule_uses = uses});
    if (uses)
        ++*uses;
    else if (work->report->kind == CUW_KIND_LEAK)
        cuw_suppressions_count_leak(work->report);
    work->passes = !uses;
}

/* Returns whether this variant of the finding is new, and remembers it. Only the log uses
 * variants. */
static bool add_variant(const cuw_prose *prose) {
    if (!cuw_log_is_open())
        return false;
    identity key = identify_variant(prose, NULL);
    bool is_new = !find_known(&key);
    if (is_new)
        add_known(&(known_finding){.key = key});
    return is_new;
}

/* The number of variants is limited, because a label may contain a time step and so never
 * repeat. */
static void log_variant(known_finding *entry, const cuw_prose *prose) {
    enum { MOST_VARIANTS = 256 };
    if (entry->variants == MOST_VARIANTS || !add_variant(prose))
        return;
    entry->variants++;
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_render_json_variant(&text, prose, entry->id);
    cuw_log_write(&text);
}

/* Counts the finding, and writes it unless it is a repeat. The number of repeats is logged each
 * time it doubles, so that the log of a killed job is roughly right. */
static void record(void *data) {
    step *work = data;
    cuw_report *report = work->report;
    work->passes = report->kind != CUW_KIND_LEAK || !cuw_suppressions_accept_leak(report);
    if (!work->passes)
        return;
    if (report->severity == CUW_SEVERITY_ERROR && !cuw_counted(CUW_COUNT_ERRORS))
        cuw_status_file_add(CUW_PROCESS_FAILED);
    cuw_count(report->severity == CUW_SEVERITY_ERROR ? CUW_COUNT_ERRORS : CUW_COUNT_WARNINGS);
    cuw_prose prose;
    cuw_prose_write(&prose, report);
    identity key = identify(&prose);
    known_finding *entry = find_known(&key);
    if (entry) {
        log_variant(entry, &prose);
        entry->count++;
        if (entry->count >= 16 && !(entry->count & (entry->count - 1)))
            log_repeats(entry);
        return;
    }
    known_finding first = {.key = key, .id = ++last_id, .count = 1};
    first.printed = write_finding(&prose, first.id);
    first.location = cuw_render_location(&prose);
    add_known(&first);
    add_variant(&prose);
}

static void make_public_form(void *data) {
    step *work = data;
    const cuw_report *report = work->report;
    bool is_leak = report->kind == CUW_KIND_LEAK;
    cuw_prose prose;
    cuw_prose_write(&prose, report);
    cuw_frame location = cuw_render_location(&prose);
    work->callbacks = callbacks;
    work->finding = (cuw_finding){
        .size = sizeof(cuw_finding),
        .kind = cuw_kind_name(report->kind),
        .severity = report->severity,
        .line = location.line,
        .file = location.file,
        .function = location.function,
        .message = memcpy(work->message, prose.message.data, prose.message.length + 1),
        .label = report->label,
        .bytes = is_leak ? report->size : 0,
        .blocks = is_leak ? report->count : 0};
}

static _Thread_local bool callback_has_not_returned;

/* Runs the filter or the handler as the program's own code, with the hooks active. Returns the
 * filter's answer. */
__attribute__((noinline)) static bool run_callback(const step *work, bool filter) {
    int depth = cuw_inside;
    bool in_signal = cuw_in_signal, expected = false;
    cuw_inside = 0;
    cuw_in_signal = false;
    callback_has_not_returned = true;
    if (filter)
        expected = work->callbacks.filter(&work->finding, work->callbacks.filter_user);
    else
        work->callbacks.handler(&work->finding, work->callbacks.handler_user);
    callback_has_not_returned = false;
    cuw_in_signal = in_signal;
    cuw_inside = depth;
    return expected;
}

/* run_callback is called through this pointer, so that the compiler cannot clone it. is_in_callback
 * looks for its address on the stack. */
static bool (*const volatile call_back)(const step *, bool) = run_callback;

/* A finding that a callback itself causes is written, but not passed to the callbacks. A callback
 * that has not returned may have left by longjmp, so the stack is searched to be sure. */
static bool is_in_callback(void) {
    return callback_has_not_returned && cuw_unwind_is_within((uintptr_t)call_back);
}

static _Thread_local cuw_finding last;
static _Thread_local char last_message[CUW_MAX_SENTENCE];

const cuw_finding *cuw_submit_last(void) {
    return last.size ? &last : NULL;
}

static bool is_expected(step *work) {
    if (is_in_callback())
        return false;
    cuw_render_exclusively(make_public_form, work);
    last = work->finding;
    last.message = memcpy(last_message, work->message, sizeof last_message);
    return work->callbacks.filter && call_back(work, true);
}

bool cuw_submit_screen(cuw_report *report) {
    CUW_ASSERT_UNLOCKED();
    cuw_report_complete(report);
    step work = {.report = report, .passes = cuw_severities_apply(report)};
    if (is_expected(&work)) {
        cuw_count(CUW_COUNT_EXPECTED);
        return false;
    }
    if (work.passes && *cuw_options.suppressions)
        cuw_render_exclusively(suppress, &work);
    if (!work.passes)
        cuw_count(CUW_COUNT_SUPPRESSED);
    return work.passes;
}

bool cuw_submit_record(cuw_report *report) {
    step work = {.report = report};
    cuw_render_exclusively(record, &work);
    if (!work.passes)
        cuw_count(CUW_COUNT_SUPPRESSED);
    return work.passes;
}

void cuw_submit_notify(const cuw_report *report) {
    step work = {.report = (cuw_report *)report};
    if (is_in_callback())
        return;
    cuw_render_exclusively(make_public_form, &work);
    if (work.callbacks.handler)
        call_back(&work, false);
}

static void write_repeats(const known_finding *entry) {
    log_repeats(entry);
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "==%d==cuwarden: seen %" PRIu64 " times: %s", getpid(), entry->count,
                 cuw_kind_name((cuw_kind)entry->key.kind));
    cuw_render_place(&text, &entry->location);
    cuw_text_add(&text, "\n");
    if (entry->printed)
        cuw_text_print(&text);
}

typedef struct {
    const char *remark;
    const cuw_stats *device;
} ending;

static void close_output(void *data) {
    const ending *end = data;
    for (const known_finding *entry = known; entry; entry = entry->hh.next)
        if (entry->count > 1)
            write_repeats(entry);
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_suppressions_list();
    cuw_status_file_add(CUW_PROCESS_ENDED);
    cuw_summary_json(&text, end->device);
    cuw_log_write(&text);
    text = cuw_text_over(buffer, sizeof buffer);
    cuw_summary_text(&text, end->remark);
    if (cuw_options.summary || last_id)
        cuw_text_print(&text);
}

void cuw_submit_close(const char *remark, const cuw_stats *device) {
    cuw_render_exclusively(close_output, &(ending){remark, device});
}
