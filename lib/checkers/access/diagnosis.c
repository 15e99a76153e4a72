/* Decides which object a kernel's faulty access belongs to, and what is wrong with it. */

#include "base/heap.h"
#include "base/reach.h"
#include "checkers/access/faults.h"
#include "core/address.h"
#include "core/late.h"
#include "stack/symbols.h"

/* Finds the block at or next to an address, in the state that it had at the launch. */
static bool block_near(const cuw_read_fault *read, uintptr_t address, cuw_block *block) {
    if (!address || !cuw_blocks_innermost(address, block))
        return false;
    if (address - block->base > block->bytes)
        cuw_address_choose_nearer(block, address);
    if (block->state != CUW_BLOCK_LIVE &&
        (block->state == CUW_BLOCK_FREEING || block->freed_in > read->launch.registry_version))
        block->state = CUW_BLOCK_LIVE;
    return block->origin != CUW_ORIGIN_INTERNAL;
}

/* Finds the block that the pointer came from. If that is in doubt, chooses the block that the
 * access only just misses. */
static bool find_owner(const cuw_read_fault *read, cuw_block *owner) {
    const cuw_device_fault *fault = &read->fault;
    cuw_block near;
    if (block_near(read, fault->pointer, owner) && owner->base == fault->pointer &&
        owner->state != CUW_BLOCK_LIVE && fault->address - owner->base < owner->bytes)
        return true;
    bool has_pointer = block_near(read, read->home ? read->home : fault->pointer, owner);
    if (has_pointer && (owner->base == fault->pointer || fault->type == CUW_FAULT_OTHER_BLOCK))
        return true;
    if (!block_near(read, fault->address, &near) ||
        (has_pointer && owner->state == CUW_BLOCK_LIVE && near.state != CUW_BLOCK_LIVE))
        return has_pointer;
    *owner = near;
    return true;
}

/* Judges an access to memory that is in no live block. Returns false if nothing is known to be
 * wrong. */
static bool judge_unknown(const cuw_read_fault *read, cuw_report *report, cuw_block *block) {
    uintptr_t address = read->fault.address;
    if (block_near(read, address, block) && block->state != CUW_BLOCK_LIVE &&
        !cuw_reach(address, 1, false) &&
        (read->has_failed || cuw_address_find(address, CUW_ROOT_ONLY).state == CUW_STATE_FREED)) {
        report->cause = CUW_CAUSE_DEVICE_FREED;
        report->block = block;
        return true;
    }
    report->detail = cuw_reach(address, 1, false) ? "is host memory" : report->detail;
    return read->has_failed;
}

static void describe_variable(const cuw_read_fault *read, cuw_access_facts *facts) {
    facts->base = read->fault.pointer;
    facts->bytes = read->fault.size;
    cuw_device_object(read->variable,
                      read->fault.type == CUW_FAULT_OUTSIDE_SHARED ? CUW_PTX_SHARED : CUW_PTX_LOCAL,
                      facts);
}

static cuw_access_facts facts_of(const cuw_read_fault *read) {

    const cuw_device_fault *fault = &read->fault;
    const cuw_check_site *site = read->site;
    const cuw_kernel *kernel = read->launch.kernel;
    cuw_access_facts facts = {
        read->frames,
        site ? cuw_device_verbs[site->effect] : read->words,
        {fault->thread & 0x7ff, fault->thread >> 11 & 0x7ff, fault->thread >> 22},
        {fault->block_x, fault->block_y, fault->block_z},
        .alignment = 1U << (fault->site & CUW_SITE_ALIGNMENT),
        .in_graph = read->launch.id >= CUW_IN_GRAPH,
        .has_ended_kernel = fault->has_ended_kernel};
    if (site && site->pointer >= 0 && kernel &&
        site->argument.parameter < kernel->parameter_count) {
        facts.parameter = site->argument.parameter + 1;
        facts.member = kernel->parameters[site->argument.parameter].size > sizeof(void *)
                           ? site->argument.offset
                           : -1;
    }
    return facts;
}

static void describe_heap_fault(const cuw_read_fault *read, cuw_late_report *late) {
    bool is_freed = read->fault.type == CUW_FAULT_NO_LIVE_BLOCK;
    late->report.cause = is_freed ? CUW_CAUSE_DEVICE_FREED : CUW_CAUSE_DEVICE_OVERRUN;
    late->report.detail = "lies in a block of the device's malloc that has been freed";
    late->threads->object = "memory from the device's malloc";
    late->threads->base = read->fault.pointer;
    late->threads->bytes = read->fault.size;
}

static void describe_block_fault(const cuw_read_fault *read, cuw_late_report *late) {
    const cuw_device_fault *fault = &read->fault;
    const cuw_block *owner = late->report.block = &late->block;
    bool inside = fault->address - owner->base < owner->bytes &&
                  fault->address + fault->bytes - owner->base <= owner->bytes;
    late->report.cause = owner->state != CUW_BLOCK_LIVE         ? CUW_CAUSE_DEVICE_FREED
                         : !inside                              ? CUW_CAUSE_DEVICE_OVERRUN
                         : fault->type == CUW_FAULT_OTHER_BLOCK ? CUW_CAUSE_DEVICE_STRAYS
                                                                : CUW_CAUSE_DEVICE_FREED;
    if (fault->type == CUW_FAULT_OTHER_BLOCK && block_near(read, fault->address, &late->landed_in))
        late->threads->landed_in = &late->landed_in;
}

static void describe_stored_value(const cuw_read_fault *read, cuw_late_report *late) {
    late->birth = (cuw_birth_facts){read->frames, read->launch.stack, read->launch.of_kernel,
                                    .is_nan = read->fault.type == CUW_FAULT_STORES_NAN};
    memcpy(late->birth.thread, late->threads->thread, sizeof late->birth.thread);
    memcpy(late->birth.block, late->threads->block, sizeof late->birth.block);
    late->report = (cuw_report){CUW_CAUSE_NOT_FINITE_STORED, .stack = read->launch.stack,
                                .birth = &late->birth};
    if (block_near(read, read->fault.address, &late->block) &&
        read->fault.address - late->block.base < late->block.bytes) {
        late->report.block = &late->block;
        late->birth.arrival.element = (read->fault.address - late->block.base) / read->fault.bytes;
    }
}

/* Returns false if nothing is known to be wrong. */
static bool diagnose(const cuw_read_fault *read, cuw_late_report *late) {
    const cuw_device_fault *fault = &read->fault;
    if (!read->site) {
        late->report.cause = read->stop;
    } else if (fault->site & CUW_SITE_VALUE) {
        describe_stored_value(read, late);
    } else if (fault->type == CUW_FAULT_UNKNOWN) {
        return judge_unknown(read, &late->report, &late->block);
    } else if (read->is_on_heap) {
        describe_heap_fault(read, late);
    } else if (fault->site & (CUW_SITE_VARIABLE | CUW_SITE_SHARED) ||
               fault->type == CUW_FAULT_OUTSIDE_SHARED) {
        late->report.cause = CUW_CAUSE_DEVICE_OVERRUN;
        describe_variable(read, late->threads);
    } else if (find_owner(read, &late->block)) {
        describe_block_fault(read, late);
    }
    if (fault->type == CUW_FAULT_MISALIGNED)
        late->report.cause = CUW_CAUSE_DEVICE_MISALIGNED;
    return true;
}

void cuw_fault_report(const cuw_read_fault *read) {
    cuw_late_report *late = cuw_late_create();
    if (!late)
        return;
    *late->threads = facts_of(read);
    late->report = (cuw_report){CUW_CAUSE_DEVICE_WILD,       .detail = "belongs to no block",
                                .stack = read->launch.stack, .address = read->fault.address,
                                .size = read->fault.bytes,   .count = read->count,
                                .access = late->threads};
    if (diagnose(read, late))
        cuw_late_add(late);
    else
        cuw_heap_free(late);
}
