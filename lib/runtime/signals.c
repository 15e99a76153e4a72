/* Implements the SIGSEGV handler, which diagnoses a fault and then resumes or forwards it. */
#include "runtime/signals.h"
#include "base/locks.h"
#include "base/process.h"
#include "base/threads/large_stack.h"
#include "checkers/race/watch.h"
#include "core/raise.h"
#include "ops/pair.h"
#include "registry/blocks.h"
#include "report/summary.h"
#include "runtime/last_checks.h"
#include "runtime/start.h"
#include <errno.h>
#include <stdatomic.h>

#include <ucontext.h>

/* The program's SIGSEGV action. Each change fills the next slot of a ring, so the handler can read
 * the current action without a lock. */
static struct sigaction actions[8];
static atomic_uint changes;
static struct sigaction *_Atomic program_action;

bool cuw_signals_exchange(const struct sigaction *action, struct sigaction *old) {
    if (!program_action)
        return false;
    struct sigaction before = *program_action;
    if (action) {
        struct sigaction *slot = &actions[++changes % CUW_COUNT(actions)];
        *slot = *action;
        program_action = slot;
    }
    if (old)
        *old = before;
    return true;
}

/* An access by host code, which a signal has stopped or a system call is about to make. */
typedef struct {
    uintptr_t address;
    size_t bytes;
    bool writes;
    int line;          /* CUW_FROM_SIGNAL or 0 */
    bool is_ours;      /* The access is ours or the driver's, so this thread may hold our locks. */
    bool may_be_own;   /* The program may have mapped the address itself, to handle its faults. */
    bool is_uncertain; /* The access may not happen, so it is not reported. */
    bool was_watched;
    sigset_t *mask;
} host_access;

static void block_signals(sigset_t *before) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, before);
}

static void report_race(const host_access *seen, const cuw_watch *broken) {
    cuw_access access = {broken->transfer.does == CUW_READS || seen->writes ? CUW_WRITES
                                                                            : CUW_READS,
                         .what = "host code", .stack = cuw_depot_capture(NULL, seen->line)};
    cuw_start();
    cuw_raise(&(cuw_report){CUW_CAUSE_RACE, .block = &broken->block, .address = seen->address,
                            .size = seen->line ? 0 : seen->bytes,
                            .race = {&broken->transfer, &access}});
}

static void explain_fault(const host_access *seen) {
    cuw_block block;
    if (!cuw_blocks_containing(seen->address, &block) ||
        (block.space != CUW_SPACE_DEVICE && block.state == CUW_BLOCK_LIVE) ||
        (!cuw_block_owns_addresses(&block) && seen->may_be_own))
        return;
    cuw_start();
    cuw_raise(&(cuw_report){block.state == CUW_BLOCK_LIVE ? CUW_CAUSE_HOST_TOUCHES_DEVICE
                                                          : CUW_CAUSE_HOST_TOUCHES_FREED,
                            .stack = cuw_depot_capture(NULL, CUW_FROM_SIGNAL), .block = &block,
                            .address = seen->address});
}

static bool examine_pairs(const host_access *seen) {
    bool is_silent = seen->is_ours || seen->is_uncertain;
    return cuw_pairs_may_hold(seen->address, seen->bytes) &&
           cuw_check_pair_access(
               &(cuw_access){seen->writes ? CUW_WRITES : CUW_READS, .what = "host code",
                             .stack = is_silent ? NULL : cuw_depot_capture(NULL, seen->line),
                             .region = cuw_region_linear(seen->address, seen->bytes)});
}

static void examine(host_access *seen) {
    cuw_watch broken;
    cuw_watch_outcome outcome = cuw_watch_break(seen->address, seen->bytes, seen->writes, &broken);
    /* Another thread may have ended the watch since the fault, so the access is retried if any
     * watch has changed. A fault with another cause then simply happens again. */
    seen->was_watched = (seen->line && cuw_watch_has_changed()) || outcome;
    seen->was_watched |= examine_pairs(seen);
    if (outcome == CUW_BREAKS_WATCH && (seen->is_uncertain || seen->is_ours))
        cuw_count(CUW_COUNT_UNWATCHED);
    else if (outcome == CUW_BREAKS_WATCH)
        report_race(seen, &broken);
    else if (seen->line && !seen->was_watched && !seen->is_ours)
        explain_fault(seen);
}

/* The program's alternate signal stack is disabled while we run on the large stack. Otherwise a
 * second signal would start at its top again, and overwrite our handler's frames. */
static void examine_on_large_stack(void *data) {
    static const stack_t none = {.ss_flags = SS_DISABLE};
    host_access *seen = data;
    stack_t programs_stack;
    bool in_signal = cuw_in_signal, disabled = !sigaltstack(&none, &programs_stack);
    sigset_t *mask = seen->mask;
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    cuw_in_signal = true;
    examine(seen);
    cuw_in_signal = in_signal;
    block_signals(mask);
    if (disabled)
        sigaltstack(&programs_stack, NULL);
}

static void handle(host_access *seen) {
    int saved_errno = errno;
    sigset_t mask;
    seen->mask = &mask;
    seen->is_ours = cuw_inside++;
    block_signals(&mask);
    cuw_on_large_stack(examine_on_large_stack, seen);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    cuw_inside--;
    errno = saved_errno;
}

static bool was_write(const ucontext_t *context) {
#ifdef __x86_64__
    return context->uc_mcontext.gregs[REG_ERR] & 2;
#else /* AArch64: a record after the registers holds the exception syndrome. */
    enum { WRITE_NOT_READ = 1 << 6 };
    for (const struct esr_context *at = (const void *)context->uc_mcontext.__reserved;
         at->head.magic; at = (const void *)((const char *)at + at->head.size))
        if (at->head.magic == ESR_MAGIC)
            return at->esr & WRITE_NOT_READ;
    return true;
#endif
}

/* Returns false while this thread holds CUW_LOCK_WATCH. That happens when another library's fork
 * handler makes a system call. */
static bool may_be_protected(uintptr_t start, size_t bytes, bool write) {
    return bytes && !(cuw_locks_held() >> CUW_LOCK_WATCH & 1) &&
           (cuw_watch_covers(start, bytes, write) || cuw_pairs_may_hold(start, bytes));
}

void cuw_signals_before_system_call(uintptr_t start, size_t bytes, bool write) {
    if (may_be_protected(start, bytes, write))
        handle(&(host_access){start, bytes, write});
}

bool cuw_signals_lift_protections(uintptr_t start, size_t bytes, bool write) {
    bool any = may_be_protected(start, bytes, write);
    if (any)
        handle(&(host_access){start, bytes, write, .is_uncertain = true});
    return any;
}

bool cuw_signals_is_library_code(const void *address) {
    /* The linker defines these two. */
    extern const char start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
    extern const char end[] __asm__("_etext") __attribute__((visibility("hidden")));
    return (uintptr_t)address >= (uintptr_t)start && (uintptr_t)address < (uintptr_t)end;
}

static void die(int number, const siginfo_t *info) {
    cuw_process.is_failing = true;
    cuw_last_checks_before_death();
    cuw_inside++;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    cuw_inside--;
    if (info->si_code <= 0) /* A real fault recurs when the handler returns. */
        raise(number);
}

static void pass_on(int number, siginfo_t *info, void *context) {
    struct sigaction action = *program_action;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        if (action.sa_handler == SIG_DFL || info->si_code > 0)
            die(number, info);
        return;
    }
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        cuw_signals_exchange(&(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    /* With SIGSEGV blocked, touching a protected page in the handler would kill the process. */
    if (sigismember(&action.sa_mask, SIGSEGV))
        cuw_signals_lift_protections(0, SIZE_MAX, true);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    const struct sigaction *action = program_action;
    host_access seen = {(uintptr_t)info->si_addr, 1, was_write(context), CUW_FROM_SIGNAL,
                        .may_be_own =
                            info->si_code != SEGV_MAPERR && action->sa_handler != SIG_DFL};
    if (info->si_code > 0)
        handle(&seen);
    if (!seen.was_watched)
        pass_on(number, info, context);
}

void cuw_signals_install(void) {
    struct sigaction ours = {.sa_sigaction = on_fault,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    sigaction(SIGSEGV, NULL, &actions[0]);
    program_action = &actions[0];
    sigaction(SIGSEGV, &ours, NULL);
}
