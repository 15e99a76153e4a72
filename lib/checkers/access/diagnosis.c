/* Decides which object a kernel's faulty access belongs to, and what is wrong with it. */

#include "base/reach.h"
#include "checkers/access/faults.h"
#include "core/address.h"
#include "core/raise.h"
#include "stack/symbols.h"

/* The block at or next to an address, in the state that it had at the launch. */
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

/* The block that the pointer came from. Where that is in doubt, the one that the access only just
 * misses. */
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

/* False if nothing is known to be wrong. */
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
        .in_graph = read->launch.id >= CUW_IN_GRAPH};
    if (site && site->pointer >= 0 && kernel &&
        site->argument.parameter < kernel->parameter_count) {
        facts.parameter = site->argument.parameter + 1;
        facts.member = kernel->parameters[site->argument.parameter].size > sizeof(void *)
                           ? site->argument.offset
                           : -1;
    }
    return facts;
}

void cuw_fault_report(const cuw_read_fault *read) {
    const cuw_device_fault *fault = &read->fault;
    cuw_access_facts facts = facts_of(read);
    cuw_block owner, landed_in;
    cuw_report report = {CUW_CAUSE_DEVICE_WILD,
                         .detail = "belongs to no block",
                         .stack = read->launch.stack,
                         .address = fault->address,
                         .size = fault->bytes,
                         .count = read->count,
                         .access = &facts};
    if (!read->site) {
        report.cause = read->stop;
    } else if (fault->type == CUW_FAULT_UNKNOWN) {
        if (!judge_unknown(read, &report, &owner))
            return;
    } else if (fault->site & (CUW_SITE_VARIABLE | CUW_SITE_SHARED) ||
               fault->type == CUW_FAULT_OUTSIDE_SHARED) {
        report.cause = CUW_CAUSE_DEVICE_OVERRUN;
        describe_variable(read, &facts);
    } else if (find_owner(read, &owner)) {
        bool inside = fault->address - owner.base < owner.bytes &&
                      fault->address + fault->bytes - owner.base <= owner.bytes;
        report.cause = owner.state != CUW_BLOCK_LIVE          ? CUW_CAUSE_DEVICE_FREED
                       : !inside                              ? CUW_CAUSE_DEVICE_OVERRUN
                       : fault->type == CUW_FAULT_OTHER_BLOCK ? CUW_CAUSE_DEVICE_STRAYS
                                                              : CUW_CAUSE_DEVICE_FREED;
        report.block = &owner;
        if (fault->type == CUW_FAULT_OTHER_BLOCK && block_near(read, fault->address, &landed_in))
            facts.landed_in = &landed_in;
    }
    if (fault->type == CUW_FAULT_MISALIGNED)
        report.cause = CUW_CAUSE_DEVICE_MISALIGNED;
    cuw_raise(&report);
}
