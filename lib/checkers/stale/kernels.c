/* Applies the accesses of launches to the pairs. On the CPU we wait for each launch, without the
 * program knowing, so that its accesses are known before the host's next access. On a GPU they are
 * known from the launch's replay, if it has one. */
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "checkers/stale/stale.h"
#include "core/kernels/argument_uses.h"
#include "device/sim/await.h"
#include "sync/clocks.h"

void cuw_stale_note_given(const cuw_access *access) {
    bool is_kernel = !cuw_access_is_request(access);
    const cuw_region *region = &access->region;
    cuw_lock(CUW_LOCK_ORDER);
    bool stores = !is_kernel ? access->does != CUW_READS
                             : !cuw_mode()->sees_every_access &&
                                   cuw_argument_uses_of(access->what, access->parameter,
                                                        access->offset) != CUW_SEEN_READ;
    cuw_unlock(CUW_LOCK_ORDER);
    cuw_lock(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair) {
        CUW_EACH_PIECE (piece, pair, is_kernel ? pair->host : 0, region->start,
                        cuw_region_span(region))
            cuw_pair_stop_checking(&piece);
        CUW_EACH_PIECE (piece, pair, pair->device, region->start, cuw_region_span(region)) {
            pair->is_given |= is_kernel;
            pair->may_be_stored_in |= is_kernel && stores;
            if (!is_kernel && stores)
                cuw_pair_make_unrelated(&piece);
        }
    }
    cuw_unlock(CUW_LOCK_WATCH);
}

/* Calls `visit` for each run of bytes of the extent that lies in the pair's device side. */
static void each_run(cuw_pair *pair, const cuw_extent *extent, cuw_piece_function *visit,
                     cuw_stale_use *found) {
    size_t step = ~extent->bits ? CUW_EXTENT_WORD : extent->bytes;
    uintptr_t end = cuw_min(extent->start + extent->bytes, pair->device + pair->bytes);
    for (uintptr_t word = extent->start; word < end; word += step)
        for (uint64_t bits = extent->bits; bits;) {
            /* The carry clears the lowest run of set bits. */
            uint64_t after = bits + (bits & -bits);
            size_t from = (size_t)__builtin_ctzll(bits),
                   to = after ? (size_t)__builtin_ctzll(after) : step;
            CUW_EACH_PIECE (piece, pair, pair->device, word + from, to - from)
                visit(&piece, found);
            bits &= after;
        }
}

/* Notes that a kernel has written the piece, which makes the host's changes to it irrelevant. */
static void note_written(const cuw_pair_piece *piece, cuw_stale_use *writer) {
    cuw_pair_accept(piece);
    cuw_pair_set_newer(piece, true);
    piece->part->written_by = writer->newer;
}

void cuw_stale_note_operand(const cuw_access *access) {
    const cuw_region *region = &access->region;
    cuw_stale_use stale_read = {0}, writer = {.newer = *access};
    cuw_lock(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair) {
        CUW_EACH_PIECE (piece, pair, pair->host, region->start, cuw_region_span(region))
            cuw_pair_stop_checking(&piece);
        if (!cuw_regions_overlap(region, &(cuw_region){pair->device, pair->bytes, 1, 1}))
            continue;
        for (size_t row = 0; row < region->rows * region->layers; row++)
            CUW_EACH_PIECE (piece, pair, pair->device, cuw_region_row(region, row), region->width) {
                if (access->also_reads && !stale_read.address)
                    cuw_pair_find_changed(&piece, &stale_read);
                if (access->does == CUW_WRITES)
                    note_written(&piece, &writer);
            }
    }
    cuw_unlock(CUW_LOCK_WATCH);
    cuw_stale_report(CUW_CAUSE_STALE_KERNEL_READ, &stale_read, access);
}

/* The state of applying one launch to all pairs. */
typedef struct {
    cuw_footprint *footprint;
    cuw_access reader;
    cuw_stale_use stale_read, writer;
} visit;

static const cuw_stack *frames_of(cuw_footprint *footprint, unsigned site) {
    cuw_access_facts facts = {0};
    footprint->describe(footprint, site, &facts);
    return facts.frames;
}

/* Applies one class of the launch's accesses. The first site that writes a pair is recorded as the
 * writer for all of them. */
static void note_extents(visit *launch, cuw_pair *pair, unsigned class) {
    const cuw_extents *list = &launch->footprint->classes[class];
    cuw_region host = cuw_region_linear(pair->host, pair->bytes);
    if (cuw_extents_find(list, &host, &(cuw_overlap){0}))
        CUW_EACH_PIECE (piece, pair, pair->host, 0, SIZE_MAX)
            cuw_pair_stop_checking(&piece);
    for (size_t first = cuw_extents_skip(list, 0, pair->device), i = first;
         pair->device && i < list->count && list->at[i].start < pair->device + pair->bytes; i++)
        if (class & CUW_CLASS_WRITES) {
            if (i == first)
                launch->writer.newer.frames = frames_of(launch->footprint, list->at[i].site);
            each_run(pair, &list->at[i], note_written, &launch->writer);
        } else if (!launch->stale_read.address) {
            each_run(pair, &list->at[i], cuw_pair_find_changed, &launch->stale_read);
            if (launch->stale_read.address)
                launch->reader.frames = frames_of(launch->footprint, list->at[i].site);
        }
}

/* If only a sample of the blocks was replayed, or there is no footprint, the launch may have made
 * writes that we do not know of. */
static void note_pair(visit *launch, cuw_pair *pair) {
    bool is_unknown = cuw_mode()->sees_every_access ? pair->is_given && !launch->footprint
                                                    : pair->may_be_stored_in;
    if (pair->is_given && (!cuw_mode()->sees_every_access || !launch->footprint))
        cuw_pair_note_gap(pair);
    for (unsigned class = 0; launch->footprint && class < CUW_CLASSES; class ++)
        note_extents(launch, pair, class);
    CUW_EACH_PIECE (piece, pair, pair->device, 0, SIZE_MAX) {
        piece.part->is_unrelated |= is_unknown;
        if (piece.part->written_by.epoch.tick == launch->reader.epoch.tick)
            cuw_pair_settle(&piece);
    }
    pair->is_given = pair->may_be_stored_in = false;
}

/* Waits for the kernel, if that is safe. Returns whether the footprint is complete, which a
 * replay's always is. */
static bool await_launch(const cuw_launch_record *launch, const cuw_footprint *footprint) {
    if (cuw_mode()->sees_every_access && !cuw_clocks_may_hang())
        cuw_sim_await_kernel(launch->stream, launch->symbol, &footprint->signals_host);
    return footprint->has_ended;
}

void cuw_stale_note_launch(const cuw_launch_record *launch, cuw_footprint *footprint) {
    cuw_access access = {CUW_READS, .what = launch->symbol, launch->stack, launch->stream,
                         launch->epoch};
    visit own = {footprint && await_launch(launch, footprint) ? footprint : NULL, access,
                 .writer.newer = access};
    cuw_lock(CUW_LOCK_ACCESS);
    if (own.footprint && footprint->signals_host)
        own.footprint = NULL;
    cuw_lock(CUW_LOCK_WATCH);
    CUW_EACH_PAIR (pair)
        note_pair(&own, pair);
    cuw_unlock(CUW_LOCK_WATCH);
    cuw_unlock(CUW_LOCK_ACCESS);
    cuw_stale_report(CUW_CAUSE_STALE_KERNEL_READ, &own.stale_read, &own.reader);
}
