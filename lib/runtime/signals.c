#include "runtime/signals.h"
#include "base/locks.h"
#include "checkers/race/watch.h"
#include "report/prose.h"
#include "runtime/lifecycle.h"
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>

/* The program's action. A change fills the next slot, so the handler reads it without a lock. */
static struct sigaction actions[8];
static atomic_uint changes;
static struct sigaction *_Atomic programs;

bool cuw_signals_exchange(const struct sigaction *action, struct sigaction *old) {
    if (!programs)
        return false;
    struct sigaction before = *programs;
    if (action) {
        struct sigaction *slot = &actions[++changes % CUW_COUNT(actions)];
        *slot = *action;
        programs = slot;
    }
    if (old)
        *old = before;
    return true;
}

typedef struct {
    uintptr_t address;
    bool wrote;
    const cuw_stack *stack;
    cuw_block block;
    const cuw_access *transfer; /* whose watch it broke, or null */
} touch;

static _Thread_local const touch *pending;

static void report_touch(void) {
    const cuw_block *block = &pending->block;
    bool live = block->state == CUW_BLOCK_LIVE;
    cuw_report report;
    cuw_report_init(&report, live ? CUW_KIND_WRONG_SPACE : CUW_KIND_USE_AFTER_FREE,
                    "host code touches %s at offset %td, which is %s memory",
                    cuw_describe_name(block).text, (ptrdiff_t)(pending->address - block->base),
                    live ? "device" : "freed");
    cuw_describe_block(&report, block);
    if (block->space == CUW_SPACE_DEVICE)
        cuw_report_hint(&report, "the host cannot use a device pointer; copy the data first");
    cuw_report_locate(&report, "fault", pending->stack);
    cuw_process_submit(&report);
}

static void report_race(void) {
    bool upload = pending->transfer->does == CUW_READS;
    cuw_access access = {.does = upload || pending->wrote ? CUW_WRITES : CUW_READS,
                         .what = "host code",
                         .stack = pending->stack};
    cuw_races_report(&pending->block, pending->transfer, &access, CUW_SEVERITY_ERROR, "");
}

/* A signal stack may be a few KiB, and symbolising needs far more. */
static void on_roomy_stack(void (*function)(void)) {
    const size_t bytes = 4 * CUW_MIB;
    ucontext_t *contexts =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (contexts == MAP_FAILED)
        return;
    getcontext(&contexts[0]);
    contexts[0].uc_stack =
        (stack_t){.ss_sp = contexts + 2, .ss_size = bytes - 2 * sizeof *contexts};
    contexts[0].uc_link = &contexts[1];
    makecontext(&contexts[0], function, 0);
    swapcontext(&contexts[1], &contexts[0]);
    munmap(contexts, bytes);
}

static void report_from_handler(touch *seen) {
    cuw_process_start();
    seen->stack = cuw_depot_capture(NULL, CUW_FROM_SIGNAL);
    pending = seen;
    on_roomy_stack(seen->transfer ? report_race : report_touch);
    pending = NULL;
}

static void explain(uintptr_t address) {
    touch seen = {.address = address};
    cuw_lock(CUW_LOCK_REGISTRY);
    const cuw_block *block = cuw_blocks_holding(address);
    bool ours = block && (block->space == CUW_SPACE_DEVICE || block->state != CUW_BLOCK_LIVE);
    if (ours)
        seen.block = *block;
    cuw_unlock(CUW_LOCK_REGISTRY);
    if (!ours)
        return;
    report_from_handler(&seen);
}

static bool was_write(const ucontext_t *context) {
#ifdef __x86_64__
    return context->uc_mcontext.gregs[REG_ERR] & 2;
#else
    return !context; /* not known */
#endif
}

/* Returns whether the fault was a watch's doing. Our own code and the driver's may break one. */
static bool end_watch(uintptr_t address, const ucontext_t *context, bool is_programs) {
    cuw_watch broken;
    cuw_watch_outcome outcome = cuw_watch_fault(address, &broken);
    if (outcome == CUW_WATCH_BROKEN && is_programs)
        report_from_handler(&(touch){
            .wrote = was_write(context), .block = broken.block, .transfer = &broken.transfer});
    return outcome != CUW_NOT_WATCHED;
}

void cuw_signals_before_system_call(const void *buffer, size_t bytes, bool write) {
    cuw_watch broken;
    if (!cuw_watch_find((uintptr_t)buffer, bytes, write, &broken))
        return;
    cuw_watch_lift((uintptr_t)buffer, bytes);
    cuw_inside++;
    pending = &(touch){.wrote = write,
                       .stack = cuw_depot_capture(NULL, 0),
                       .block = broken.block,
                       .transfer = &broken.transfer};
    report_race();
    pending = NULL;
    cuw_inside--;
}

static void die(int number, const siginfo_t *info) {
    cuw_inside++;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    cuw_inside--;
    if (info->si_code <= 0) /* a real fault repeats by itself */
        raise(number);
}

static void pass_on(int number, siginfo_t *info, void *context) {
    struct sigaction action = *programs;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        if (action.sa_handler == SIG_DFL || info->si_code > 0)
            die(number, info);
        return;
    }
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        cuw_signals_exchange(&(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    bool is_fault = info->si_code > 0,
         is_programs = !cuw_inside++; /* inside, this thread may hold our locks */
    bool watched = is_fault && end_watch((uintptr_t)info->si_addr, context, is_programs);
    if (is_fault && is_programs && !watched)
        explain((uintptr_t)info->si_addr);
    cuw_inside--;
    errno = saved_errno;
    if (!watched)
        pass_on(number, info, context);
}

void cuw_signals_install(void) {
    struct sigaction ours = {.sa_sigaction = on_fault,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    sigaction(SIGSEGV, NULL, &actions[0]);
    programs = &actions[0];
    sigaction(SIGSEGV, &ours, NULL);
}
