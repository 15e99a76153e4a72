/* Cuts a comparison into pieces, which worker threads stage and scan. */
#include "ops/compare/pipeline.h"
#include "base/locks.h"
#include "base/process.h"
#include "base/threads/threads.h"
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Up to this size, downloading the data is faster than launching a kernel. */
#define SMALL (4 * CUW_KIB)

typedef struct {
    const cuw_comparison *comparison;
    uint32_t context; /* The context that scans, or 0 if the host does. */
    bool staged[2], uploaded[2];
    size_t piece_count, piece_rows; /* The elements in a piece's row, and its number of rows. */
    size_t pieces_per_row, pieces;
    atomic_size_t next;
} plan;

typedef struct {
    plan *shared;
    pthread_t thread;
    int lane;
    cuw_result result;
    cuw_statistics_ statistics;
} worker;

static bool on_host(const cuw_address_info *info) {
    return cuw_space_on_host(cuw_address_space(info));
}

static cuw_result bring(const cuw_address_info *info, cuw_region from, void *into) {
    cuw_region to = cuw_region_2d((uintptr_t)into, from.width, from.width, from.rows);
    if (!on_host(info))
        return cuw_device->transfer(&(cuw_transfer){.to = cuw_operand_of(to, CUW_SIDE_ANY),
                                                    .from = cuw_operand_of(from, CUW_SIDE_ANY),
                                                    .stream = CUW_STREAM_PER_THREAD});
    for (size_t row = 0; row < from.rows; row++)
        memcpy((void *)(to.start + row * to.pitch), (const void *)(from.start + row * from.pitch),
               from.width);
    return CUW_RESULT_OK;
}

static uintptr_t address_of(const cuw_comparison *comparison, int array, uint64_t index) {
    return comparison->operands[array].region.start +
           cuw_offset_(&comparison->options, array, comparison->count, index);
}

cuw_result cuw_pipeline_fetch(const cuw_comparison *comparison, int array, uint64_t index,
                              size_t count, void *into) {
    size_t bytes = count * cuw_type_bytes_(comparison->options.type);
    return bring(&comparison->infos[array],
                 cuw_region_linear(address_of(comparison, array, index), bytes), into);
}

static cuw_scan piece_of(const plan *whole, size_t number) {
    const cuw_comparison *comparison = whole->comparison;
    size_t row = number / whole->pieces_per_row * whole->piece_rows;
    size_t column = number % whole->pieces_per_row * whole->piece_count;
    uint64_t first = row * comparison->count + column;
    return (cuw_scan){{address_of(comparison, 0, first), address_of(comparison, 1, first)},
                      {comparison->operands[0].region.pitch, comparison->operands[1].region.pitch},
                      cuw_min(whole->piece_count, comparison->count - column),
                      cuw_min(whole->piece_rows, comparison->operands[0].region.rows - row),
                      first,
                      comparison->options};
}

static cuw_result stage_piece(const plan *whole, cuw_scan *piece, int array, unsigned char *stage) {
    size_t width = piece->count * cuw_type_bytes_(piece->options.type);
    cuw_region from = cuw_region_2d(piece->at[array], piece->pitch[array], width, piece->rows);
    piece->at[array] = (uintptr_t)stage;
    piece->pitch[array] = width;
    return bring(&whole->comparison->infos[array], from, stage);
}

static cuw_result do_piece(worker *self, cuw_scan piece) {
    const plan *whole = self->shared;
    void *stage = NULL;
    cuw_result result = CUW_RESULT_OK;
    for (int array = 0; array < 2 && !result; array++)
        if (whole->staged[array] &&
            !(result = cuw_device->compare->stage(whole->context, self->lane, &stage)))
            result = stage_piece(whole, &piece, array,
                                 (unsigned char *)stage + (size_t)array * CUW_STAGE_BYTES);
    for (int array = 0; array < 2 && !result; array++)
        if (whole->uploaded[array])
            result = cuw_device->compare->upload(whole->context, self->lane, &piece.at[array],
                                                 piece.count * cuw_type_bytes_(piece.options.type));
    if (!whole->context)
        cuw_scan_on_host(&piece, &self->statistics);
    else if (!result)
        result = cuw_device->compare->scan(whole->context, self->lane, &piece, &self->statistics);
    return result;
}

static void *work(void *data) {
    worker *self = data;
    cuw_inside++;
    for (size_t number; !self->result && (number = self->shared->next++) < self->shared->pieces;)
        self->result = do_piece(self, piece_of(self->shared, number));
    cuw_inside--;
    return NULL;
}

/* The copy engine reads pinned memory faster than a kernel or the host does. The range must lie in
 * one block, because CUDA refuses a copy that spans two allocations. */
static bool is_worth_uploading(const cuw_address_info *info, const cuw_region *region) {
    return cuw_address_space(info) == CUW_SPACE_PINNED && region->rows == 1 &&
           region->width > 4 * (size_t)CUW_UPLOAD_BYTES &&
           cuw_add(region->start - info->block.base, region->width) <= info->block.bytes;
}

static bool can_upload(uint32_t context) {
    cuw_lock(CUW_LOCK_COMPARE);
    bool has_room = context && !cuw_device->compare->prepare_uploads(context);
    cuw_unlock(CUW_LOCK_COMPARE);
    return has_room;
}

static void choose_processor(plan *whole) {
    const cuw_address_info *infos = whole->comparison->infos, *leader = &infos[on_host(&infos[0])];
    if (on_host(leader))
        return;
    int device = leader->block.device;
    /* A stream-ordered block may have outlived its context. */
    bool has_context = leader->block.context && cuw_device->context_alive(leader->block.context);
    whole->context = has_context ? leader->block.context : cuw_device->context();
    if (!has_context)
        cuw_device->get_device(&device);
    for (int i = 0; i < 2; i++) {
        cuw_space space = cuw_address_space(&infos[i]);
        bool own_pinned =
            infos[i].state == CUW_STATE_LIVE && infos[i].block.origin != CUW_ORIGIN_REGISTERED;
        whole->staged[i] = space == CUW_SPACE_DEVICE ? infos[i].block.device != device
                                                     : space != CUW_SPACE_MANAGED && !own_pinned;
        whole->uploaded[i] =
            is_worth_uploading(&infos[i], &whole->comparison->operands[i].region) &&
            can_upload(whole->context);
        whole->staged[i] &= !whole->uploaded[i];
    }
}

static void cut_into_pieces(plan *whole) {
    const cuw_region *region = &whole->comparison->operands[0].region;
    size_t count = whole->comparison->count;
    bool uploads = whole->uploaded[0] || whole->uploaded[1];
    bool at_once = whole->context && !whole->staged[0] && !whole->staged[1] && !uploads;
    size_t bytes = uploads ? CUW_UPLOAD_BYTES : CUW_STAGE_BYTES;
    whole->piece_count =
        at_once ? count : cuw_min(count, bytes / cuw_type_bytes_(whole->comparison->options.type));
    whole->piece_rows = at_once ? region->rows : cuw_max(CUW_STAGE_BYTES / region->width, 1);
    whole->pieces_per_row = (count - 1) / whole->piece_count + 1;
    whole->pieces = whole->pieces_per_row * ((region->rows - 1) / whole->piece_rows + 1);
}

__attribute__((noinline)) static cuw_result run_small(const plan *whole,
                                                      cuw_statistics_ *statistics) {
    unsigned char stages[2][SMALL];
    cuw_scan piece = piece_of(whole, 0);
    cuw_result result = CUW_RESULT_OK;
    for (int array = 0; array < 2 && !result; array++)
        if (!on_host(&whole->comparison->infos[array]))
            result = stage_piece(whole, &piece, array, stages[array]);
    if (!result)
        cuw_scan_on_host(&piece, statistics);
    return result;
}

static int workers_for(const plan *whole) {
    size_t pieces = whole->pieces,
           lanes = whole->uploaded[0] || whole->uploaded[1] ? CUW_UPLOAD_LANES : CUW_SCAN_LANES;
    cpu_set_t cpus;
    if (pieces < 4 || sched_getaffinity(0, sizeof cpus, &cpus))
        return 1;
    return (int)cuw_min(cuw_min(pieces / 2, lanes), (size_t)CPU_COUNT(&cpus));
}

cuw_result cuw_pipeline_run(const cuw_comparison *comparison, cuw_statistics_ *statistics) {
    plan whole = {.comparison = comparison};
    choose_processor(&whole);
    cut_into_pieces(&whole);
    const cuw_region *region = &comparison->operands[0].region;
    bool any_on_host = on_host(&comparison->infos[0]) || on_host(&comparison->infos[1]);
    if (region->width * region->rows <= SMALL && any_on_host)
        return run_small(&whole, statistics);
    if (!whole.context && !(on_host(&comparison->infos[0]) && on_host(&comparison->infos[1])))
        return CUW_RESULT_NO_MEMORY;

    worker workers[CUW_SCAN_LANES] = {{.shared = &whole}};
    int wanted = workers_for(&whole), started = 1;
    for (int lane = 0; lane < wanted; lane++)
        workers[lane] = (worker){.shared = &whole, .lane = lane};
    cuw_result result = CUW_RESULT_OK;
    cuw_lock(CUW_LOCK_COMPARE);
    while (started < wanted && cuw_thread_start(&workers[started].thread, work, &workers[started]))
        started++;
    work(&workers[0]);
    for (int lane = 0; lane < started; lane++) {
        if (lane)
            pthread_join(workers[lane].thread, NULL);
        cuw_statistics_merge_(statistics, &workers[lane].statistics);
        result = result ? result : workers[lane].result;
    }
    cuw_unlock(CUW_LOCK_COMPARE);
    return result;
}
