#include "ops/message.h"
#include "base/locks.h"
#include "base/reach.h"
#include "core/events.h"
#include "core/raise.h"
#include "device/sim/direct.h"
#include "ops/copy.h"
#include "ops/lookup.h"
#include "ops/pair.h"
#include "ops/wait.h"
#include "report/summary.h"
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the buffer */
#define EACH_BUFFER(buffer, message)                                                         \
    for (__auto_type buffer = (message)->buffers; buffer < (message)->buffers + 2; buffer++) \
        if (buffer->use)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether the address lies in live memory other than the block's. Only pinned memory can be joined
 * with ordinary memory. */
static bool lies_elsewhere(uintptr_t address, const cuw_block *block) {
    cuw_block other;
    if (cuw_blocks_innermost(address, &other))
        return other.serial != block->serial && other.state == CUW_BLOCK_LIVE;
    return block->space == CUW_SPACE_PINNED && cuw_reach(address, 1, false);
}

/* A derived datatype may reach from one array into others. */
static bool joins_blocks(const cuw_message_buffer *buffer, const cuw_block *block) {
    uintptr_t first = buffer->region.start;
    return buffer->use == CUW_USES_PART &&
           (lies_elsewhere(first, block) ||
            lies_elsewhere(first + cuw_region_span(&buffer->region) - 1, block));
}

/* Returns whether it is valid. */
static bool check_buffer(cuw_call *call, const cuw_message *message, cuw_message_buffer *buffer) {
    cuw_address_info info = cuw_look_up(buffer->pointer, 0);
    if (info.state == CUW_STATE_UNKNOWN) { /* the host has the address of a freed block again */
        buffer->use = CUW_USES_NOTHING;
        return true;
    }
    buffer->use = joins_blocks(buffer, &info.block) ? CUW_USES_BLOCK : buffer->use;
    if (buffer->use == CUW_USES_BLOCK)
        buffer->region = cuw_region_linear(info.block.base, info.block.bytes);
    if (buffer->use == CUW_USES_REGION)
        cuw_count(CUW_COUNT_MESSAGES);
    else
        cuw_count_unchecked(buffer->use == CUW_USES_PART ? "the order of MPI buffers with gaps"
                                                         : message->name);
    cuw_use use = {message->name, "buffer", buffer->writes ? "writes" : "reads", buffer->writes,
                   .operand = cuw_operand_of(buffer->region, CUW_SIDE_ANY)};
    /* The program may have registered only some of its array. */
    bool is_valid = info.block.origin == CUW_ORIGIN_REGISTERED ||
                    cuw_check_use(call, &use, buffer->pointer, &info);
    buffer->block = info.block;
    return is_valid;
}

/* MPI would crash on bytes that the simulator does not have. */
static void reach_bytes(cuw_message_buffer *buffer) {
    cuw_window window;
    cuw_sim_hold_memory(1);
    buffer->is_open = true;
    if (!cuw_sim_open(buffer->region.start, cuw_region_span(&buffer->region), &window))
        cuw_halt();
    buffer->to_host = window.to_host;
}

void cuw_message_open(cuw_call *call, cuw_message *message) {
    message->stack = cuw_call_stack(call);
    EACH_BUFFER (buffer, message) {
        if (!check_buffer(call, message, buffer) && buffer->writes) /* no kernel is to blame */
            cuw_blocks_set_flags(&buffer->block, 0, CUW_HAS_REDZONE | CUW_HAS_POISON);
        if (buffer->use && buffer->block.space == CUW_SPACE_DEVICE && !cuw_device->runs_kernels)
            reach_bytes(buffer);
    }
}

static uint64_t digest_of(const cuw_region *region) {
    uint64_t sum = 0;
    for (size_t at = 0; at < region->width; at += sizeof sum) {
        uint64_t word = 0;
        memcpy(&word, (const char *)region->start + at, cuw_min(sizeof word, region->width - at));
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    }
    return sum;
}

/* MPI needs the pages of a pinned buffer, so host code's writes to one are found afterwards. */
static bool wants_digest(const cuw_call *call, const cuw_message *message,
                         const cuw_message_buffer *buffer) {
    return message->outlives_call && !call->status && !buffer->writes &&
           buffer->use == CUW_USES_REGION && buffer->region.rows == 1 &&
           buffer->block.space == CUW_SPACE_PINNED && buffer->block.serial &&
           message->buffers[1].pointer != buffer->pointer &&
           (buffer->region.width <= 16 * CUW_KIB || cuw_depot_take_costly_check(message->stack));
}

static void lend(const cuw_message *message) {
    for (const cuw_message_buffer *at = message->buffers; at < message->buffers + 2; at++)
        if (at->loan.width)
            cuw_check_pair_lent(message->name, at->loan.start, at->loan.width, at->reads_loan,
                                message->outlives_call);
}

void cuw_message_start(cuw_call *call, cuw_message *message) {
    lend(message);
    message->has_loans = message->outlives_call;
    if (!message->buffers[0].use && !message->buffers[1].use)
        return;
    cuw_lock(CUW_LOCK_ORDER);
    bool has_slot = cuw_clocks_enqueue_request(&message->epoch);
    cuw_unlock(CUW_LOCK_ORDER);
    if (!has_slot)
        cuw_count(CUW_COUNT_FORGOTTEN);
    EACH_BUFFER (buffer, message) {
        cuw_access access = {buffer->use != CUW_USES_REGION ? CUW_IS_GIVEN
                             : buffer->writes               ? CUW_WRITES
                                                            : CUW_READS,
                             .what = message->name,
                             .stack = message->stack,
                             .stream = CUW_STREAM_REQUEST,
                             .epoch = message->epoch,
                             .region = buffer->region};
        uint64_t errors = cuw_counted(CUW_COUNT_ERRORS);
        if (has_slot && buffer->block.state == CUW_BLOCK_LIVE)
            cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, call, &buffer->block, .access = &access});
        buffer->has_digest =
            errors == cuw_counted(CUW_COUNT_ERRORS) && wants_digest(call, message, buffer);
        buffer->digest = buffer->has_digest ? digest_of(&buffer->region) : 0;
    }
}

static void end_buffer(const cuw_message *message, cuw_message_buffer *buffer) {
    if (buffer->has_digest && cuw_blocks_refresh(&buffer->block) &&
        buffer->block.state == CUW_BLOCK_LIVE && digest_of(&buffer->region) != buffer->digest)
        cuw_raise(&(cuw_report){CUW_CAUSE_SEND_BUFFER_CHANGED, .name = message->name,
                                .stack = message->stack, .block = &buffer->block,
                                .address = buffer->region.start, .size = buffer->region.width});
    if (buffer->is_open && buffer->writes)
        cuw_sim_written(buffer->region.start, cuw_region_span(&buffer->region), true);
    if (buffer->is_open)
        cuw_sim_hold_memory(-1);
    buffer->is_open = buffer->has_digest = false;
}

void cuw_message_close(cuw_call *call, cuw_message *message) {
    EACH_BUFFER (buffer, message)
        end_buffer(message, buffer);
    for (int i = 0; message->has_loans && i < 2; i++)
        if (message->buffers[i].loan.width)
            cuw_pairs_end_loan(&message->buffers[i].loan);
    message->has_loans = false;
    if (!message->epoch.tick)
        return;
    cuw_clock clock = {.slots = message->epoch.slot + 1};
    clock.ticks[message->epoch.slot] = message->epoch.tick;
    message->epoch = (cuw_epoch){0};
    cuw_waits_ended(call, &clock, true);
}

void cuw_message_abandon(const cuw_message *message) {
    lend(message);
    EACH_BUFFER (buffer, message)
        if (buffer->is_open && buffer->writes)
            cuw_sim_written(buffer->region.start, cuw_region_span(&buffer->region), false);
}
