/* Opens and exposes the simulator's storage for the parts of an MPI buffer. */
#include "ops/mpi/message_memory.h"
#include "base/text/text.h"
#include "core/raise.h"
#include "ops/lookup.h"

static bool is_simulated(const cuw_message_part *part) {
    return part->in_block && part->block.space == CUW_SPACE_DEVICE && !cuw_device->is_gpu;
}

/* Returns the offset from the device addresses to their storage. */
static uintptr_t open_bytes(const cuw_region *range) {
    cuw_window window;
    if (!cuw_sim_open(range->start, range->width, &window))
        cuw_halt();
    return window.to_host;
}

static void expose(const cuw_region *range, cuw_sim_exposure *exposure) {
    if (cuw_sim_expose(range->start, range->width, exposure))
        return;
    cuw_say("cannot map the device memory at %p for MPI; memory has run out, or the program "
            "allocated it before it loaded MPI and was not started by mpirun",
            (void *)range->start);
    cuw_halt();
}

/* Returns whether all parts have the same offset to their storage, and sets `to_host` to it. */
static bool find_distance(const cuw_message_buffer *buffer, uintptr_t *to_host) {
    bool is_uniform = true;
    CUW_EACH_PART (part, buffer) {
        uintptr_t own = is_simulated(part) ? open_bytes(&part->hull) : 0;
        is_uniform &= part == buffer->parts || own == *to_host;
        *to_host = own;
    }
    return is_uniform;
}

void cuw_message_open_memory(cuw_message_buffer *buffer) {
    buffer->keeps_pointer |= !find_distance(buffer, &buffer->to_host);
    if (buffer->keeps_pointer)
        buffer->to_host = 0;
    CUW_EACH_PART (part, buffer)
        if (buffer->keeps_pointer && is_simulated(part))
            expose(&part->hull, &part->exposure);
    CUW_EACH_PART (part, buffer)
        if (is_simulated(part)) {
            cuw_sim_hold_memory(1);
            open_bytes(&part->hull); /* Open again, because the first open preceded the hold. */
            part->is_open = true;
        }
}

void cuw_message_note_written(const cuw_message_buffer *buffer, bool has_ended) {
    CUW_EACH_PART (part, buffer)
        for (size_t i = 0; buffer->writes && part->is_open && i < part->piece_count; i++) {
            const cuw_region *region = &part->pieces[i].region;
            for (size_t row = 0; row < region->rows * region->layers; row++)
                cuw_sim_written(cuw_region_row(region, row), region->width, has_ended);
        }
}

void cuw_message_close_memory(cuw_message_buffer *buffer) {
    CUW_EACH_PART (part, buffer) {
        cuw_sim_conceal(&part->exposure);
        if (part->is_open)
            cuw_sim_hold_memory(-1);
    }
}

/* Pass 0 exposes the block, which is most reliable while the simulator's memory is not held. Pass 1
 * opens the block and marks it as written. */
static void expose_for_good(const cuw_block *block, int pass) {
    cuw_region range = cuw_region_linear(block->base, block->bytes);
    if (block->space != CUW_SPACE_DEVICE || block->state != CUW_BLOCK_LIVE || !block->bytes ||
        block->origin == CUW_ORIGIN_INTERNAL)
        return;
    cuw_window window;
    if (pass == 0 && cuw_sim_overlaps_allocation(block->base, 1))
        expose(&range, &(cuw_sim_exposure){0});
    if (pass == 1 && cuw_sim_open(block->base, block->bytes, &window))
        cuw_sim_written(block->base, block->bytes, false);
}

void cuw_message_expose_all(uintptr_t pointer) {
    static _Atomic uint64_t exposed_until;
    uint64_t from = exposed_until, until = cuw_blocks_serial();
    if (cuw_device->is_gpu)
        return;
    cuw_address_info info = cuw_look_up(pointer, 0);
    bool is_variable = info.state == CUW_STATE_FOREIGN;
    for (int pass = 0; pass < 2 && (from < until || is_variable); pass++) {
        cuw_block block;
        if (pass == 1)
            cuw_sim_hold_memory(1);
        if (is_variable)
            expose_for_good(&info.block, pass);
        CUW_EACH_BLOCK (&block, 0, CUW_IN_POOL)
            if (block.serial > from)
                expose_for_good(&block, pass);
    }
    /* MPI's writes go unseen, so what a pool has marked as unwritten counts as written too. */
    if (info.state == CUW_STATE_LIVE && info.block.root)
        expose_for_good(&info.block, 1);
    exposed_until = until;
}
