/* Runs the side effects of a launch's blocks in ticket order (see grid.c), so that results are
 * repeatable. Stopping the kernel and reporting divergence are such side effects. */
#include "ptx/execute/schedule/machine.h"
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

bool cuw_comes_first(const cuw_worker *worker) {
    const cuw_grid *grid = worker->grid;
    for (size_t i = 0; i < grid->worker_count; i++)
        if (grid->workers[i].ticket < worker->ticket)
            return false;
    return true;
}

bool cuw_take_turn(cuw_worker *worker) {
    enum { POLLS = 200, YIELDS = POLLS + 2000, NAP_MICROSECONDS = 100 };
    CUW_ASSERT(worker->ticket != CUW_NO_TICKET);
    CUW_ASSERT(!worker->has_turn || cuw_comes_first(worker));
    if (!worker->has_turn) {
        for (int tries = 0; !cuw_comes_first(worker); tries += tries < YIELDS)
            if (tries == YIELDS)
                usleep(NAP_MICROSECONDS);
            else if (tries >= POLLS)
                sched_yield();
        worker->has_turn = true;
        if (!worker->grid->stop)
            cuw_deferred_apply(&worker->deferred);
    }
    return !worker->grid->stop;
}

bool cuw_await_turn(cuw_worker *worker) {
    if (!worker->has_turn)
        worker->grid->needs_ordering = true;
    return cuw_take_turn(worker);
}

cuw_thread_place cuw_place_of(const cuw_running *run, uint32_t lane, const cuw_check_site *site) {
    cuw_thread_place place = {site, &run->grid->launch->kernel->routine->unit->module, run->frame};
    if (run->frame)
        place.module = &run->frame->code->routine->unit->module;
    for (int axis = 0; axis < 3; axis++) {
        place.thread[axis] = run->grid->thread_indices[run->warp->index][axis].narrow[lane];
        place.block[axis] = run->warp->block->index[axis];
    }
    return place;
}

size_t cuw_place_stack(const cuw_thread_place *place, cuw_code_place stack[CUW_DEEPEST_PLACE]) {
    size_t depth = 1;
    *stack = (cuw_code_place){place->module, place->site->function, place->site->location};
    for (const cuw_call_frame *at = place->frame; at && at->caller && depth < CUW_DEEPEST_PLACE;
         at = at->caller) {
        const cuw_routine *routine = at->caller->code->routine;
        stack[depth++] =
            (cuw_code_place){&routine->unit->module, routine->function, at->call->location};
    }
    return depth;
}

const cuw_op *cuw_stop_kernel(cuw_running *run, const cuw_op *op, cuw_stop cause,
                              const char *format, ...) {
    const cuw_execution *launch = run->grid->launch;
    const cuw_routine *routine = run->frame ? run->frame->code->routine : launch->kernel->routine;
    cuw_check_site site = {routine->function, op ? op->location : 0};
    cuw_thread_place place = cuw_place_of(run, (uint32_t)__builtin_ctz(run->lanes), &site);
    char words[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    if (cuw_await_turn(run->worker)) {
        run->worker->grid->stop = (int)cause;
        launch->observer->stopped(launch->observer, &place, cause, words);
    }
    return NULL;
}

void cuw_report_divergence(const cuw_running *run, const cuw_op *op, uint32_t lane,
                           const cuw_thread_place *other, const char *words) {
    cuw_observer *observer = run->grid->launch->observer;
    cuw_check_site site = {run->frame->code->routine->function, op->location};
    cuw_thread_place place = cuw_place_of(run, lane, &site);
    if (observer->diverged && cuw_await_turn(run->worker))
        observer->diverged(observer, &place, other, words);
}
