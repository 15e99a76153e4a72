/* Follows an MPI message from its open to its close, and tells the checkers of its accesses. */
#include "ops/mpi/message.h"
#include "base/heap.h"
#include "base/locks.h"
#include "checkers/finite/arrivals.h"
#include "core/events.h"
#include "core/raise.h"
#include "ops/mpi/message_memory.h"
#include "ops/mpi/message_parts.h"
#include "ops/pair.h"
#include "ops/wait.h"
#include "registry/blocks.h"
#include "report/summary.h"

/* The race checker compares pieces one by one, and remembers 64 for each block. */
enum { MOST_PIECES_FOR_RACES = 32 };

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the buffer */
#define EACH_BUFFER(buffer, message)              \
    for (__auto_type buffer = (message)->buffers; \
         buffer < (message)->buffers + CUW_MESSAGE_BUFFERS; buffer++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns whether the range overlaps any CUDA allocation. Each thread caches some ranges that do
 * not, so that ordinary host buffers need no lock. A cached answer is valid until the next
 * allocation. The simulator is asked too, because it holds device variables that the registry
 * lacks. */
static bool holds_allocation(uintptr_t start, uintptr_t end) {
    enum { BITS = 5 };
    static _Thread_local struct clear_range {
        uintptr_t start, end;
        uint64_t allocations;
    } known[1 << BITS];
    struct clear_range *own = &known[start * 0x9e3779b97f4a7c15 >> (64 - BITS)];
    uint64_t allocations = cuw_blocks_serial() + cuw_sim_count_allocations();
    if (own->start == start && end <= own->end && own->allocations == allocations)
        return false;
    if (cuw_blocks_first(start, end, NULL, NULL, NULL) ||
        cuw_sim_overlaps_allocation(start, end - start))
        return true;
    *own = (struct clear_range){start, end, allocations};
    return false;
}

bool cuw_message_needs_check(uintptr_t start, size_t bytes) {
    uintptr_t end = cuw_min(cuw_add(start, bytes), CUW_IN_POOL);
    return start < end && (holds_allocation(start, end) || cuw_pairs_may_hold(start, bytes));
}

void cuw_message_allow_unknown(uintptr_t pointer) {
    cuw_count(CUW_COUNT_UNKNOWN_MPI);
    /* Drop all pairs, because their pages are protected and MPI may change either side unseen. */
    if (cuw_pairs_any())
        cuw_pairs_freed(0, SIZE_MAX);
    cuw_message_expose_all(pointer);
}

static void drop_parts(cuw_message_buffer *buffer) {
    cuw_heap_free(buffer->parts);
    buffer->parts = NULL;
    buffer->part_count = 0;
}

void cuw_message_open(cuw_call *call, cuw_message *message) {
    message->stack = cuw_call_stack(call);
    EACH_BUFFER (buffer, message) {
        if (buffer->piece_count && !cuw_message_check_parts(call, message->name, buffer)) {
            drop_parts(buffer);
            buffer->piece_count = 0;
            cuw_message_allow_unknown(buffer->pointer);
        }
    }
    EACH_BUFFER (buffer, message)
        cuw_message_open_memory(buffer);
}

static bool has_block(const cuw_message_buffer *buffer) {
    CUW_EACH_PART (part, buffer)
        if (part->in_block)
            return true;
    return false;
}

static uint64_t add_to_digest(uint64_t sum, const char *bytes, size_t count) {
    for (size_t at = 0; at < count; at += sizeof sum) {
        uint64_t word = 0;
        if (count - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, count - at);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    }
    return sum;
}

static uint64_t digest_of(const cuw_message_part *part) {
    uint64_t sum = 0;
    for (size_t i = 0; i < part->piece_count; i++) {
        const cuw_region *region = &part->pieces[i].region;
        for (size_t row = 0; row < region->rows * region->layers; row++)
            sum = add_to_digest(sum, (const char *)cuw_region_row(region, row), region->width);
    }
    return sum;
}

static bool is_also_written(const cuw_message *message, const cuw_message_buffer *read) {
    EACH_BUFFER (buffer, message)
        if (buffer->writes && buffer->piece_count && buffer->pointer == read->pointer)
            return true;
    return false;
}

/* MPI needs access to a pinned buffer, so its pages cannot be protected. Instead, a digest of a
 * send buffer is compared afterwards to detect writes by host code. On a GPU that would slow down
 * large sends, so only a few of those are checked at each call site. */
static bool can_digest(const cuw_message *message, const cuw_message_buffer *buffer,
                       const cuw_message_part *part) {
    return !is_also_written(message, buffer) && part->block.space == CUW_SPACE_PINNED &&
           part->block.serial &&
           (part->hull.width <= 16 * CUW_KIB || !cuw_device->is_gpu ||
            cuw_depot_take_costly_check(message->stack));
}

static void watch_host_use(const cuw_message *message, cuw_message_buffer *buffer) {
    bool is_watched = true;
    CUW_EACH_PART (part, buffer) {
        if (!part->in_block || (part->block.space == CUW_SPACE_DEVICE && !part->exposure.storage))
            continue;
        part->has_digest = can_digest(message, buffer, part);
        part->digest = part->has_digest ? digest_of(part) : 0;
        is_watched &= part->has_digest;
    }
    if (!is_watched)
        cuw_count(CUW_COUNT_MPI_UNWATCHED);
}

static void check_digests(const cuw_message *message, const cuw_message_buffer *buffer) {
    CUW_EACH_PART (part, buffer)
        if (part->has_digest && cuw_blocks_refresh(&part->block) &&
            part->block.state == CUW_BLOCK_LIVE && digest_of(part) != part->digest)
            cuw_raise(&(cuw_report){CUW_CAUSE_SEND_BUFFER_CHANGED, .name = message->name,
                                    .stack = message->stack, .block = &part->block,
                                    .address = part->hull.start, .size = part->hull.width});
}

static bool may_be_host_side(const cuw_message_part *part) {
    return (!part->in_block || part->block.space != CUW_SPACE_DEVICE) &&
           cuw_pairs_may_hold(part->hull.start, part->hull.width);
}

static void begin_loans(const cuw_message *message) {
    EACH_BUFFER (buffer, message)
        CUW_EACH_PART (part, buffer) {
            bool reads_all = !buffer->writes && part->piece_count == 1 &&
                             cuw_region_solid(&part->pieces->region);
            if (may_be_host_side(part))
                cuw_check_pair_lent(message->name, part->hull.start, part->hull.width, reads_all,
                                    message->outlives_call);
        }
}

static void end_loans(const cuw_message_buffer *buffer) {
    CUW_EACH_PART (part, buffer)
        if (may_be_host_side(part))
            cuw_pairs_end_loan(&part->hull);
}

/* Tells the checkers of a part's accesses. A part with too many pieces is emitted as one
 * CUW_PASSED_TO_KERNEL access to its whole range. */
static void emit_part(cuw_call *call, const cuw_message *message, bool writes,
                      const cuw_message_part *part) {
    bool is_exact = part->piece_count <= MOST_PIECES_FOR_RACES;
    if (!is_exact) {
        cuw_count(CUW_COUNT_MPI_SCATTERED);
        cuw_count_unchecked("the order of MPI buffers with gaps");
    }
    for (size_t i = 0; i < (is_exact ? part->piece_count : 1); i++) {
        cuw_access access = {!is_exact ? CUW_PASSED_TO_KERNEL
                             : writes  ? CUW_WRITES
                                       : CUW_READS,
                             .what = message->name,
                             .stack = message->stack,
                             .stream = CUW_STREAM_REQUEST,
                             .epoch = message->epoch,
                             .region = is_exact ? part->pieces[i].region : part->hull};
        cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, call, &part->block, .access = &access});
    }
}

static void start_buffer(cuw_call *call, const cuw_message *message, cuw_message_buffer *buffer) {
    uint64_t errors = cuw_counted(CUW_COUNT_ERRORS);
    cuw_count(CUW_COUNT_MESSAGES);
    CUW_EACH_PART (part, buffer)
        if (message->epoch.tick && part->in_block && part->block.state == CUW_BLOCK_LIVE)
            emit_part(call, message, buffer->writes, part);
    CUW_EACH_PART (part, buffer)
        for (size_t i = 0; part->in_block && i < part->piece_count; i++)
            if (!buffer->writes)
                cuw_arrivals_check(&part->pieces[i].region, &part->block,
                                   "it reached an MPI buffer", message->stack);
    /* After a finding the bytes may not exist, or may be changing for the reason just reported. */
    if (message->outlives_call && !call->status && errors == cuw_counted(CUW_COUNT_ERRORS))
        watch_host_use(message, buffer);
}

void cuw_message_start(cuw_call *call, cuw_message *message) {
    bool uses_blocks = false;
    message->use = CUW_MESSAGE_STARTED;
    begin_loans(message);
    EACH_BUFFER (buffer, message)
        uses_blocks |= has_block(buffer);
    if (!uses_blocks)
        return;
    uint64_t forgotten = cuw_counted(CUW_COUNT_FORGOTTEN);
    cuw_lock(CUW_LOCK_ORDER);
    bool has_slot = cuw_clocks_enqueue_request(&message->epoch);
    cuw_unlock(CUW_LOCK_ORDER);
    if (!has_slot)
        cuw_count(CUW_COUNT_FORGOTTEN);
    EACH_BUFFER (buffer, message)
        if (has_block(buffer))
            start_buffer(call, message, buffer);
    if (forgotten != cuw_counted(CUW_COUNT_FORGOTTEN))
        cuw_count(CUW_COUNT_MPI_EXCESS);
}

void cuw_message_lend(cuw_message *message) {
    begin_loans(message);
    EACH_BUFFER (buffer, message) {
        cuw_message_note_written(buffer, false);
        if (has_block(buffer)) {
            cuw_count(CUW_COUNT_MPI_LENT);
            cuw_count_unchecked(message->name);
        }
    }
    message->use = CUW_MESSAGE_LENT;
}

void cuw_message_close(cuw_call *call, cuw_message *message, bool has_ended) {
    EACH_BUFFER (buffer, message) {
        check_digests(message, buffer);
        if (message->use == CUW_MESSAGE_STARTED)
            cuw_message_note_written(buffer, has_ended);
        if (has_ended)
            cuw_message_close_memory(buffer);
        if (has_ended && message->use && message->outlives_call)
            end_loans(buffer);
        drop_parts(buffer);
    }
    message->use = CUW_MESSAGE_IDLE;
    if (!message->epoch.tick)
        return;
    cuw_clock clock = {.slots = message->epoch.slot + 1};
    clock.ticks[message->epoch.slot] = message->epoch.tick;
    message->epoch = (cuw_epoch){0};
    cuw_waits_ended(call, &clock, true);
}

void cuw_message_destroy(cuw_message *message) {
    EACH_BUFFER (buffer, message)
        cuw_heap_free(buffer->pieces);
}
