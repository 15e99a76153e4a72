/* Picks the object of a finding, according to its cause. */
#include "report/prose/object.h"

static cuw_object of_block(const cuw_block *block) {
    bool known = block && block->base && block->origin != CUW_ORIGIN_INTERNAL;
    return known ? (cuw_object){"block", block->base, block->bytes} : (cuw_object){0};
}

static cuw_object of_variable(const cuw_access_facts *facts) {
    return (cuw_object){facts->object, facts->base, facts->bytes};
}

/* Either thread's access may be the one that was traced to a variable. */
static cuw_object of_kernel_race(const cuw_access_facts *own) {
    return own->symbol          ? of_variable(own)
           : own->other->symbol ? of_variable(own->other)
                                : (cuw_object){0};
}

cuw_object cuw_report_object(const cuw_report *report) {
    switch (report->cause) {
    case CUW_CAUSE_HOST_OVERRUN:
        return (cuw_object){report->range.object->what, report->range.object->base,
                            report->range.object->bytes};
    case CUW_CAUSE_DEVICE_OVERRUN:
        return report->block ? of_block(report->block) : of_variable(report->access);
    case CUW_CAUSE_RACE_IN_WARP:
    case CUW_CAUSE_RACE_IN_BLOCK:
    case CUW_CAUSE_RACE_IN_GRID:
        return report->block ? of_block(report->block) : of_kernel_race(report->access);
    case CUW_CAUSE_UNDEFINED_USED: /* The block is only where the value came from. */
    case CUW_CAUSE_UNDEFINED_DOWNLOADED:
    case CUW_CAUSE_OVERLAP: /* These causes have two ranges. */
    case CUW_CAUSE_SELF_COPY:
        return (cuw_object){0};
    default:
        return of_block(report->block);
    }
}
