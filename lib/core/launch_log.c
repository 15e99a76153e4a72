#include "core/launch_log.h"
#include "base/locks.h"
#include "base/reach.h"
#include "base/text.h"
#include "checkers/fault/core_dump.h"
#include "checkers/redzone/pending.h"
#include "report/prose.h"
#include "runtime/lifecycle.h"
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

enum { SHOWN = 4 };

static const char *const roles[SHOWN] = {"launch", "launch_2", "launch_3", "launch_4"};

/* Under CUW_LOCK_ORDER. */
static cuw_launch_record ring[CUW_HISTORY_LAUNCHES];
static uint64_t newest, ended, acquitted;

static atomic_bool fault_reported;

static uint64_t oldest(void) {
    return newest < CUW_HISTORY_LAUNCHES ? 1 : newest - CUW_HISTORY_LAUNCHES + 1;
}

static const cuw_launch_record *numbered(uint64_t number) {
    return &ring[number % CUW_HISTORY_LAUNCHES];
}

void cuw_launch_log_add(cuw_launch_record *launch) {
    launch->number = ++newest;
    memcpy(&ring[newest % CUW_HISTORY_LAUNCHES], launch,
           offsetof(cuw_launch_record, pointers) +
               (size_t)launch->pointer_count * sizeof *launch->pointers);
}

uint64_t cuw_launch_log_ended(void) {
    cuw_lock(CUW_LOCK_ORDER);
    ended = cuw_max(ended, oldest() - 1);
    while (ended < newest && cuw_clocks_done(numbered(ended + 1)->epoch, true))
        ended++;
    uint64_t number = ended;
    cuw_unlock(CUW_LOCK_ORDER);
    return number;
}

void cuw_launch_log_acquit(uint64_t number) {
    cuw_lock(CUW_LOCK_ORDER);
    acquitted = cuw_max(acquitted, number);
    cuw_unlock(CUW_LOCK_ORDER);
}

static bool was_given(const cuw_launch_record *launch, const cuw_block *block) {
    for (int i = 0; i < launch->pointer_count; i++)
        if (launch->pointers[i].serial == block->serial)
            return true;
    return false;
}

typedef struct {
    int count;
    bool more;
    cuw_launch_record launches[SHOWN];
} suspects;

/* The latest distinct launches in (after, until], with `block` among their arguments if it is set.
 */
static void gather(suspects *found, const cuw_block *block, uint64_t after, uint64_t until) {
    found->count = 0;
    found->more = false;
    cuw_lock(CUW_LOCK_ORDER);
    for (uint64_t number = cuw_min(until, newest); number > after && number >= oldest(); number--) {
        const cuw_launch_record *launch = numbered(number);
        bool wanted = !block || was_given(launch, block);
        for (int i = 0; i < found->count; i++)
            wanted &= found->launches[i].stack != launch->stack ||
                      found->launches[i].name != launch->name;
        found->more |= wanted && found->count == SHOWN;
        if (wanted && found->count < SHOWN)
            found->launches[found->count++] = *launch;
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

/* Whether work in other streams may have run beside the launch. */
static bool had_company(const cuw_launch_record *launch, const suspects *others) {
    for (int i = 0; i < others->count; i++)
        if (others->launches[i].stream != launch->stream)
            return true;
    return false;
}

bool cuw_launch_log_blame(cuw_report *report, const cuw_block *block, uint64_t pinpointed) {
    suspects found, one;
    cuw_lock(CUW_LOCK_ORDER);
    uint64_t since = acquitted;
    cuw_unlock(CUW_LOCK_ORDER);
    gather(&found, block, since, UINT64_MAX);
    gather(&one, NULL, pinpointed - 1, pinpointed);
    if (one.count && (was_given(one.launches, block) || !had_company(one.launches, &found))) {
        cuw_report_note(report, roles[0], one.launches->stack,
                        "it was %s, launched at:", one.launches->name);
        return true;
    }
    const char *when = found.count ? "since it was last seen whole" : "earlier";
    if (!found.count) /* the sweeps between only glance */
        gather(&found, block, 0, UINT64_MAX);
    for (int i = 0; i < found.count; i++)
        cuw_report_note(report, roles[i], found.launches[i].stack,
                        "%s was given the block %s, launched at:", found.launches[i].name, when);
    if (found.count > 1)
        cuw_report_hint(report, "%s--pinpoint names the one guilty kernel",
                        found.more ? "there were more; " : "");
    return found.count > 0;
}

/* Zero if it is not known. */
static cuw_block block_of(const cuw_pointer_argument *argument) {
    cuw_lock(CUW_LOCK_REGISTRY);
    const cuw_block *record = argument->serial ? cuw_blocks_innermost(argument->address) : NULL;
    cuw_block block = record && record->serial == argument->serial ? *record : (cuw_block){0};
    cuw_unlock(CUW_LOCK_REGISTRY);
    return block;
}

static void describe_argument(cuw_text *text, const cuw_pointer_argument *argument) {
    cuw_block block = block_of(argument);
    cuw_text_add(text, "%sargument %d is ", argument->direct ? "" : "a word of ",
                 argument->parameter + 1);
    if (argument->serial)
        cuw_text_add(text, "%s", argument->state == CUW_STATE_LIVE ? "live" : "FREED");
    else if (!argument->address)
        cuw_text_add(text, "null or 0");
    else
        cuw_text_add(text, "%s (0x%" PRIxPTR ")",
                     cuw_reach(argument->address, 1, false) ? "HOST MEMORY" : "unknown",
                     argument->address);
    if (block.serial)
        cuw_text_add(text, " (offset %td of %s)", (ptrdiff_t)(argument->address - block.base),
                     cuw_describe_name(&block).text);
}

static void add_launch(cuw_report *report, int index, const cuw_launch_record *launch,
                       const char *lead) {
    char buffer[sizeof report->notes->heading - 300];
    cuw_text arguments = cuw_text_over(buffer, sizeof buffer);
    for (int i = 0; i < launch->pointer_count; i++) {
        describe_argument(&arguments, &launch->pointers[i]);
        cuw_text_add(&arguments, "; ");
    }
    cuw_report_note(report, roles[index], launch->stack, "%s %.240s; %slaunched at:", lead,
                    launch->name, buffer);
}

/* A freed block that is no longer mapped explains the fault. */
static void report_stale_argument(const cuw_launch_record *launch) {
    for (const cuw_pointer_argument *at = launch->pointers;
         at < launch->pointers + launch->pointer_count; at++) {
        cuw_block block = block_of(at);
        if (at->state != CUW_STATE_FREED || !(block.fenced || block.state == CUW_BLOCK_RELEASED))
            continue;
        cuw_report report;
        cuw_report_init(&report, CUW_KIND_USE_AFTER_FREE,
                        "device code failed after %.300s was given %s, which is freed and unmapped",
                        launch->name, cuw_describe_name(&block).text);
        cuw_describe_block(&report, &block);
        cuw_report_locate(&report, "fault", launch->stack);
        cuw_process_submit(&report);
        return;
    }
}

void cuw_launch_log_report_fault(cuw_call *call, cuw_result result) {
    if (atomic_exchange(&fault_reported, true))
        return;
    cuw_patrol_collect(call, false);
    uint64_t guilty = cuw_patrol_failed_launch();
    suspects found;
    gather(&found, NULL, guilty ? guilty - 1 : cuw_launch_log_ended(),
           guilty ? guilty : UINT64_MAX);
    if (!found.count) /* while the driver writes a dump, a wait may succeed all the same */
        gather(&found, NULL, 0, UINT64_MAX);
    cuw_report report;
    cuw_report_init(&report, CUW_KIND_KERNEL_FAULT, "device code failed: %s (CUDA status %d)%s",
                    cuw_device->describe(result), result, cuw_core_dump_place().text);
    for (int i = 0; i < found.count; i++)
        add_launch(&report, i, &found.launches[i],
                   guilty || found.count == 1 ? "it was"
                   : i                        ? "before that came"
                                              : "the last kernel was");
    if (call)
        cuw_report_note(&report, "fault", cuw_call_stack(call),
                        "%s was the first to see it, at:", call->name);
    if (found.count > 1)
        cuw_report_hint(&report, "--pinpoint names the one guilty kernel");
    cuw_process_submit(&report);
    for (int i = 0; i < found.count; i++)
        report_stale_argument(&found.launches[i]);
}

void cuw_launch_log_forget_fault(void) {
    fault_reported = false;
}
