/* A lock-free list of findings that wait to be raised. */
#include "core/late.h"
#include "base/heap.h"
#include "core/raise.h"
#include "report/submit.h"
#include "report/summary.h"
#include <stdatomic.h>

static cuw_late_report *_Atomic newest;

cuw_late_report *cuw_late_create(void) {
    cuw_late_report *late = cuw_heap_alloc(sizeof *late);
    if (!late)
        cuw_count(CUW_COUNT_LOST_FAULTS);
    return late;
}

void cuw_late_add(cuw_late_report *late) {
    late->next = newest;
    while (!atomic_compare_exchange_weak(&newest, &late->next, late))
        continue;
}

cuw_late_report *cuw_late_take(void) {
    cuw_late_report *oldest = NULL, *next;
    for (cuw_late_report *at = newest ? atomic_exchange(&newest, NULL) : NULL; at; at = next) {
        next = at->next;
        LL_PREPEND(oldest, at);
    }
    return oldest;
}

void cuw_late_raise_all(void) {
    for (cuw_late_report *late = cuw_late_take(), *next; late; late = next) {
        next = late->next;
        cuw_raise(&late->report);
        cuw_heap_free(late);
    }
}

bool cuw_late_raise_in_background(void) {
    bool may_raise = !cuw_submit_has_callbacks();
    if (newest && may_raise)
        cuw_late_raise_all();
    return may_raise;
}

void cuw_late_checker(const cuw_event *event) {
    if (event->type == CUW_EVENT_FORKED)
        newest = NULL;
    else if (event->type == CUW_EVENT_WAITED || event->type == CUW_EVENT_FREED ||
             event->type == CUW_EVENT_LAUNCHED || event->type == CUW_EVENT_DEVICE_FAILED ||
             event->type == CUW_EVENT_CUDA_ENDING)
        cuw_late_raise_all();
}
