/* Which accesses of a launch happen before a block's threads.
 *
 * A block has one time, which each barrier and fence advances. Barriers of the whole block and of a
 * whole warp need one number each. All other order is kept in vector clocks, whose agents are
 * threads, warps and blocks. */
#ifndef CUW_CHECKERS_RACE_KERNEL_ORDER_H
#define CUW_CHECKERS_RACE_KERNEL_ORDER_H

#include "checkers/race/kernel/thread_clock.h"
#include "ptx/execute/watchers.h"

/* One access: from the top, its block's number plus 1, its time, its thread and its site. The
 * first two share their bits, since a launch cannot be both very wide and very long. 0 is none. */
typedef uint64_t cuw_stamp;

enum { CUW_STAMP_SITES = 1 << 14, CUW_STAMP_THREAD = 15, CUW_STAMP_WARP = 20, CUW_STAMP_TIME = 25 };
/* In the stamp of a store whose value is no longer there. */
enum { CUW_STAMP_OUTDATED = CUW_STAMP_SITES };
enum { CUW_BLOCK_THREADS = 1024, CUW_BLOCK_WARPS = 32, CUW_NAMED_BARRIERS = 16 };

/* An address through which threads have released their accesses. */
typedef struct cuw_flag cuw_flag;
void cuw_flags_clear(cuw_flag **flags);

/* The address of a flag or a lock, and the value that a strong access finds there. */
typedef struct {
    uint64_t address, value;
} cuw_flag_value;

typedef struct {
    unsigned block_shift;
    cuw_stamp block;
    bool is_lost;   /* memory or time has run out, so that order may be missing */
    int64_t effort; /* of joining clocks, beyond the usual */
    uint32_t now, block_time, warp_times[CUW_BLOCK_WARPS];
    cuw_thread_clock *known; /* to all its threads */
    uint32_t knowing_warps, knowing[CUW_BLOCK_WARPS];
    cuw_thread_clock *of_thread[CUW_BLOCK_THREADS], *of_barrier[CUW_NAMED_BARRIERS];
    /* The latest fence of any thread, and of each. The index says whether it reaches other blocks.
     */
    uint32_t fenced[2], thread_fenced[2][CUW_BLOCK_THREADS];
    cuw_flag *flags;     /* what is released to this block alone */
    cuw_flag *sightings; /* the addresses whose values have decided what its threads do */
    /* A lock protects only what follows a fence. These sets have the lanes that have taken a lock
     * and made no fence yet, and those that have used data meanwhile. They are indexed as `fenced`.
     */
    bool has_locks;
    bool has_used_lock; /* One of its locks has come with a fence, as a real lock does. */
    uint32_t unfenced[2][CUW_BLOCK_WARPS], exposed[2][CUW_BLOCK_WARPS];
    cuw_flag_value locks[CUW_BLOCK_THREADS]; /* Each thread's latest lock, as it was when free. */
} cuw_block_order;

/* Where the block's number begins in the stamps of a launch with that many. */
unsigned cuw_order_block_shift(uint64_t blocks);
/* The order is zeroed, or has been cleared. */
void cuw_order_start(cuw_block_order *order, unsigned block_shift, uint64_t number);
void cuw_order_clear(cuw_block_order *order);

/* As in cuw_tracer. */
void cuw_order_fence(cuw_block_order *order, unsigned warp, uint32_t lanes, cuw_ptx_scope scope);
void cuw_order_meet(cuw_block_order *order, unsigned warp, uint32_t lanes, cuw_meeting how);
void cuw_order_arrive(cuw_block_order *order, unsigned barrier, unsigned warp);
void cuw_order_pass(cuw_block_order *order, unsigned barrier, uint32_t warps, bool are_all);

/* A thread's strong read, and its strong write. `of_launch` are the flags that all blocks share,
 * which need the block's turn; or null for shared memory. */
void cuw_order_acquire(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                       cuw_flag **of_launch);
void cuw_order_release(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                       cuw_flag **of_launch);

/* The thread tries to take a lock with this compare-and-swap. */
void cuw_order_lock(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                    const cuw_check_site *swap);

/* The lanes read or write data that a lock may be meant to protect. */
static inline void cuw_order_use_data(cuw_block_order *order, unsigned warp, uint32_t lanes,
                                      bool is_shared) {
    for (int reach = 0; order->has_locks && reach <= !is_shared; reach++)
        order->exposed[reach][warp] |= order->unfenced[reach][warp] & lanes;
}

/* What one warp knows now, in the form that is quickest to ask. */
typedef struct {
    const cuw_block_order *order;
    cuw_stamp first, count; /* the stamps that a barrier has put behind all threads */
    cuw_stamp warp_end;     /* of those that a barrier has put behind this warp's */
    cuw_stamp agent_bits;
    bool has_clocks;
} cuw_warp_order;

/* Returns the bits of a stamp that hold its block and its thread. */
static inline cuw_stamp cuw_stamp_agent_bits(unsigned block_shift) {
    return UINT64_MAX << block_shift | (CUW_BLOCK_THREADS - 1) << CUW_STAMP_THREAD;
}

/* What earlier blocks have left in shared memory is behind everything. */
static inline cuw_warp_order cuw_order_of_warp(const cuw_block_order *order, unsigned warp,
                                               bool is_shared) {
    cuw_stamp first = is_shared ? 0 : order->block;
    return (cuw_warp_order){order,
                            first,
                            order->block + ((cuw_stamp)order->block_time << CUW_STAMP_TIME) - first,
                            order->block + ((cuw_stamp)order->warp_times[warp] << CUW_STAMP_TIME),
                            cuw_stamp_agent_bits(order->block_shift),
                            order->known || order->knowing[warp]};
}

static inline unsigned cuw_stamp_thread(cuw_stamp stamp) {
    return (unsigned)(stamp >> CUW_STAMP_THREAD) % CUW_BLOCK_THREADS;
}

static inline unsigned cuw_stamp_site(cuw_stamp stamp) {
    return (unsigned)stamp % CUW_STAMP_SITES;
}

bool cuw_order_knows(const cuw_block_order *order, cuw_stamp earlier, unsigned thread);

/* Whether `earlier` is none, is the thread's own, or lies behind a barrier of its block or warp. */
static inline bool cuw_order_is_behind_barrier(const cuw_warp_order *warp, cuw_stamp earlier,
                                               cuw_stamp own) {
    cuw_stamp apart = (earlier ^ own) & warp->agent_bits;
    return !earlier | (earlier - warp->first < warp->count) | !apart |
           (!(apart >> CUW_STAMP_WARP) & (earlier < warp->warp_end));
}

/* Whether it is none, or happens before an access that one of the warp's threads makes now. */
static inline bool cuw_order_precedes(const cuw_warp_order *warp, cuw_stamp earlier,
                                      cuw_stamp own) {
    return cuw_order_is_behind_barrier(warp, earlier, own) ||
           (warp->has_clocks && cuw_order_knows(warp->order, earlier, cuw_stamp_thread(own)));
}

/* A strong read comes after the strong writes of its address so far, with or without a fence. The
 * first function records such a read, and the second asks whether one precedes this access. */
void cuw_order_sight(cuw_block_order *order, uint64_t address, cuw_stamp stamp, bool allows_read);
bool cuw_order_has_sighted(const cuw_warp_order *warp, uint64_t address, cuw_stamp own, bool reads);

typedef enum { CUW_SAME_WARP, CUW_SAME_BLOCK, CUW_OTHER_BLOCK } cuw_distance;

static inline cuw_distance cuw_order_distance(const cuw_warp_order *warp, cuw_stamp a,
                                              cuw_stamp b) {
    cuw_stamp apart = (a ^ b) & warp->agent_bits;
    return (cuw_distance)((apart >> CUW_STAMP_TIME != 0) + (apart >> CUW_STAMP_WARP != 0));
}

#endif
