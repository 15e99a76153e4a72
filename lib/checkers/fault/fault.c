/* Reports that device code has failed, once until the next reset. On the CPU, the access checker
 * reports the failing thread instead. */
#include "checkers/fault/fault.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "base/reach.h"
#include "base/text/text.h"
#include "base/threads/large_stack.h"
#include "checkers/checkers.h"
#include "core/kernels/images.h"
#include "core/launch_log.h"
#include "core/raise.h"
#include "device/core_dump.h"
#include "registry/kernels.h"
#include "stack/symbols.h"
#include <stdatomic.h>

static atomic_bool reported;
static _Atomic uint32_t failed_context;
static cuw_fault_facts facts; /* Only the thread that has set `reported` may use this. */

/* Uses the kernel's PTX to tell which words of struct arguments it really loads. Padding holds
 * whatever was on the stack, which often looks like a host address. */
static void tell_members_from_padding(void *data) {
    static bool loaded[CUW_MAX_PARAMETER_BYTES / 8 + 1];
    int suspect = *(const int *)data, parameter = -1;
    const cuw_launch_record *launch = &facts.suspects.launches[suspect];
    bool known = false;
    for (int i = 0; i < launch->pointer_count; i++) {
        const cuw_pointer_argument *argument = &launch->pointers[i];
        bool doubtful = !argument->direct && !argument->serial;
        if (doubtful && parameter != argument->parameter)
            known = cuw_images_words_loaded(launch->symbol, parameter = argument->parameter, loaded,
                                            CUW_COUNT(loaded));
        facts.targets[suspect][i].use = !doubtful                      ? CUW_WORD_LOADED
                                        : !known                       ? CUW_WORD_MAY_BE_PADDING
                                        : loaded[argument->offset / 8] ? CUW_WORD_LOADED
                                                                       : CUW_WORD_NOT_LOADED;
    }
}

static void find_targets(int suspect) {
    cuw_on_large_stack(tell_members_from_padding, &suspect);
    const cuw_launch_record *launch = &facts.suspects.launches[suspect];
    for (int i = 0; i < launch->pointer_count; i++) {
        const cuw_pointer_argument *argument = &launch->pointers[i];
        cuw_block *block = &facts.targets[suspect][i].block;
        if (!cuw_blocks_innermost(argument->address, block) || block->serial != argument->serial)
            block->serial = 0;
        facts.targets[suspect][i].on_host =
            !argument->serial && argument->address && cuw_reach(argument->address, 1, false);
    }
}

/* Reports an argument that points to a freed block that is no longer mapped, which explains the
 * fault. */
static void report_stale_argument(int suspect) {
    const cuw_launch_record *launch = &facts.suspects.launches[suspect];
    for (int i = 0; i < launch->pointer_count; i++) {
        const cuw_block *block = &facts.targets[suspect][i].block;
        if (launch->pointers[i].state == CUW_STATE_FREED && block->serial &&
            (block->layout == CUW_LAYOUT_FENCED || !cuw_block_owns_addresses(block))) {
            cuw_raise(&(cuw_report){CUW_CAUSE_STALE_FAULT, .name = launch->symbol,
                                    .stack = launch->stack, .block = block,
                                    .address = launch->pointers[i].address});
            return;
        }
    }
}

/* Finds the block whose guard pages contain the address, or the freed block that was there. */
static bool find_fenced(uintptr_t address, cuw_block *block) {
    cuw_block next;
    bool has_before =
        cuw_blocks_before(address, block) && address - block->start < block->extent + CUW_FENCE_GAP;
    if (has_before && address - block->start < block->extent)
        return block->state != CUW_BLOCK_LIVE;
    if (cuw_blocks_first(address, address + CUW_FENCE_GAP, NULL, NULL, &next) &&
        (!has_before || next.base - address < address - block->base - block->bytes))
        *block = next;
    else if (!has_before)
        return false;
    return block->layout == CUW_LAYOUT_FENCED;
}

/* Returns the name of a thread whose address explains the fault, and records that address. Returns
 * null if the dump has no such thread. */
static const char *find_bad_access(const cuw_core_dump *dump) {
    enum { MISALIGNED = 716 };
    for (int i = 0; i < dump->count; i++) {
        uintptr_t address = dump->threads[i].address;
        if (address && (dump->status == MISALIGNED
                            ? address % dump->bytes && cuw_blocks_containing(address, &facts.near)
                            : find_fenced(address, &facts.near))) {
            facts.address = address;
            return dump->threads[i].name;
        }
    }
    return NULL;
}

static void describe_place(void *data) {
    const cuw_core_dump *dump = *(const cuw_core_dump **)data;
    cuw_text place = cuw_text_over(facts.place, sizeof facts.place);
    const char *thread = find_bad_access(dump);
    if (!thread && dump->warp == CUW_WARP_STOPPED)
        thread = dump->threads->name;
    if (*dump->symbol)
        cuw_text_add(&place, ", in %.240s", cuw_symbols_demangle(dump->symbol));
    if (*dump->line)
        cuw_text_add(&place, ", at %s", dump->line);
    if (thread)
        cuw_text_add(&place, ", %s", thread);
    else if (dump->warp == CUW_WARP_WAITING)
        cuw_text_add(&place, ", in the warp of %s", dump->threads->name);
    facts.names_line_and_thread = *dump->line && thread;
}

static void report_fault(cuw_call *call, cuw_result result) {
    const cuw_core_dump *dump = cuw_core_dump_read();
    facts.address = 0;
    facts.names_line_and_thread = false;
    *facts.place = '\0';
    if (dump)
        cuw_on_large_stack(describe_place, &dump);
    /* After a core dump, later launches and their checks run for a moment. So the launch at which
     * the checks were cut off may be innocent, and that record is cleared. */
    if (cuw_core_dump_is_enabled())
        cuw_launch_log_cut_off(0);
    bool names_kernel = dump && cuw_kernels_has_symbol(dump->symbol);
    cuw_launch_log_blame_fault(names_kernel ? dump->symbol : NULL, &facts.suspects);
    cuw_core_dump_remove();
    for (int i = 0; i < facts.suspects.count; i++)
        find_targets(i);
    cuw_raise(&(cuw_report){CUW_CAUSE_KERNEL_FAULT, .name = call ? call->name : NULL,
                            .detail = cuw_device->describe(result), .stack = cuw_call_stack(call),
                            .block = facts.address ? &facts.near : NULL, .address = facts.address,
                            .count = (uint64_t)result, .fault = &facts});
    for (int i = 0; i < facts.suspects.count; i++)
        report_stale_argument(i);
}

/* Tells whether the finding says that a pointer leads to no live block of the right kind. */
static bool is_about_dead_pointer(const cuw_report *report) {
    switch (report->cause) {
    case CUW_CAUSE_NULL_OPERAND:
    case CUW_CAUSE_UNMAPPED:
    case CUW_CAUSE_FREED_OPERAND:
    case CUW_CAUSE_FREE_UNKNOWN:
    case CUW_CAUSE_FREE_UNREGISTERED:
    case CUW_CAUSE_FREE_TWICE:
        return true;
    default:
        return false;
    }
}

void cuw_fault_report_unless_explained(cuw_call *call, cuw_report *report) {
    if (!reported || !is_about_dead_pointer(report))
        cuw_call_report(call, report);
    else if (!call->status)
        call->status = CUW_ERROR_KERNEL_FAULT;
}

uint32_t cuw_fault_context(void) {
    return failed_context;
}

void cuw_fault_checker(const cuw_event *event) {
    if (event->type == CUW_EVENT_DEVICE_FAILED && !atomic_exchange(&reported, true)) {
        if (cuw_mode()->sees_every_access || atomic_exchange(&cuw_process.has_trapped, false))
            failed_context = cuw_device->context();
        else
            report_fault(event->call, event->result);
    } else if (event->type == CUW_EVENT_CONTEXT_ENDED) {
        cuw_launch_log_cut_off(0);
        failed_context = 0;
        reported = false;
    }
}
