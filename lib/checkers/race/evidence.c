#include "checkers/race/evidence.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/locks.h"
#include "core/raise.h"
#include "device/compare.h"
#include "registry/blocks.h"
#include "stack/depot.h"
#include "sync/clocks.h"

enum { PIECES = 16 };
#define PIECE (64 * CUW_KIB)

typedef struct {
    bool open, digested;
    uint64_t digest; /* of what the download brought */
    uint64_t target; /* the serial of the pinned block that it went to, or 0 */
    cuw_block block;
    cuw_access sides[2]; /* the earlier and the later */
} suspicion;

static suspicion suspicions[8]; /* under CUW_LOCK_ORDER */
static atomic_int open_count;
static cuw_budget budget;

static const cuw_access *side(const suspicion *in, bool download) {
    return &in->sides[(in->sides[1].does == CUW_READS) == download];
}

static void close_case(suspicion *in) {
    open_count -= in->open;
    in->open = false;
}

void cuw_evidence_seek(const cuw_block *block, const cuw_access *earlier, const cuw_access *later) {
    suspicion fresh = {.open = true, .block = *block, .sides = {*earlier, *later}};
    if (!cuw_depot_take_costly_check(side(&fresh, true)->stack) && !cuw_budget_open(&budget))
        return;
    cuw_block target;
    if (cuw_blocks_holding(side(&fresh, true)->into, &target))
        fresh.target = target.serial;
    cuw_lock(CUW_LOCK_ORDER);
    for (suspicion *slot = suspicions; slot < suspicions + CUW_COUNT(suspicions); slot++)
        if (!slot->open) {
            *slot = fresh;
            open_count++;
            break;
        }
    cuw_unlock(CUW_LOCK_ORDER);
}

void cuw_evidence_spoil(const cuw_block *block) {
    for (suspicion *at = suspicions; open_count && at < suspicions + CUW_COUNT(suspicions); at++)
        if (!block || cuw_block_root(&at->block) == cuw_block_root(block) ||
            (!at->digested && at->target == cuw_block_root(block)))
            close_case(at);
}

/* Of all of a small range, and of evenly spread pieces of a large one. `stage` is null to read
 * the host's copy. */
static bool digest(const suspicion *in, unsigned char *stage, uint64_t *sum) {
    const cuw_access *download = side(in, true);
    size_t bytes = download->region.width;
    size_t step = bytes <= PIECES * PIECE ? PIECE : (bytes - PIECE) / (PIECES - 1);
    *sum = 0;
    for (size_t at = 0, piece = 0; at < bytes && piece < PIECES; at += step, piece++) {
        size_t length = cuw_min(PIECE, bytes - at);
        const unsigned char *data = stage ? stage : (const unsigned char *)download->into + at;
        if (stage && cuw_device->compare->peek(in->block.context, download->region.start + at,
                                               stage, length))
            return false;
        for (size_t i = 0; i < length; i += sizeof *sum) {
            uint64_t word = 0;
            memcpy(&word, data + i, cuw_min(sizeof word, length - i));
            *sum = ((*sum << 5 | *sum >> 59) ^ word) * 0x100000001b3;
        }
    }
    return true;
}

static void weigh(const suspicion *in) {
    unsigned char *stage = cuw_heap_alloc(PIECE);
    uint64_t now = 0;
    cuw_lock(CUW_LOCK_GUARD); /* so that it is neither poisoned nor freed meanwhile */
    cuw_block block = in->block;
    bool intact = cuw_blocks_refresh(&block) && block.state <= CUW_BLOCK_FREEING && block.id &&
                  !(block.flags & CUW_HAS_POISON);
    bool changed = stage && intact && digest(in, stage, &now) && now != in->digest;
    cuw_unlock(CUW_LOCK_GUARD);
    cuw_heap_free(stage);
    if (changed)
        cuw_raise(&(cuw_report){CUW_CAUSE_RACE, .severity = CUW_SEVERITY_WARNING,
                                .block = &in->block, .address = side(in, true)->region.start,
                                .size = side(in, true)->region.width,
                                .race = {&in->sides[0], &in->sides[1], true}});
}

/* Needs the lock. Returns whether the case is ready to be weighed, and then closes it. */
static bool advance(suspicion *in) {
    cuw_epoch download = side(in, true)->epoch;
    if (!in->digested && cuw_clocks_done(download, false)) {
        /* If it only may have ended, the host may also have changed its copy. */
        in->digested = cuw_clocks_done(download, true) && digest(in, NULL, &in->digest);
        if (!in->digested)
            close_case(in);
    }
    bool ready = in->digested && cuw_clocks_done(side(in, false)->epoch, true);
    if (ready)
        close_case(in);
    return ready;
}

void cuw_evidence_settle(void) {
    if (!open_count)
        return;
    uint64_t since = cuw_nanoseconds();
    for (suspicion *at = suspicions; at < suspicions + CUW_COUNT(suspicions); at++) {
        cuw_lock(CUW_LOCK_ORDER);
        bool ready = at->open && advance(at);
        suspicion copy = *at;
        cuw_unlock(CUW_LOCK_ORDER);
        if (ready)
            weigh(&copy);
    }
    cuw_budget_spend(&budget, since);
}
