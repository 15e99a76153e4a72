/* The happens-before relation within one launch, as the threads of one block see it.
 *
 * Each block has one logical time, which every barrier and fence advances. Each access gets a stamp
 * that holds its block, that time, its thread and its site. An earlier access happens before a new
 * one if the same thread made both, if a barrier of the whole block or of their common warp lies
 * between them, or if the new access's thread has learnt of it by other synchronisation.
 *
 * The first cases are the common ones, and need only the time of the latest barrier of the block
 * and of each warp. All other order (flags, locks, partial barriers) is kept in vector clocks,
 * which have entries for threads, warps and whole blocks. An entry of time T covers the accesses
 * that were stamped before T. */
#ifndef CUW_CHECKERS_RACE_KERNEL_ORDER_H
#define CUW_CHECKERS_RACE_KERNEL_ORDER_H

#include "checkers/race/kernel/thread_clock.h"
#include "ptx/execute/watchers.h"

/* Identifies one access; 0 means no access. From the high bits to the low, a stamp holds the
 * block's number plus 1, the time, the thread (10 bits, of which the upper 5 are the warp), the
 * flag CUW_STAMP_OUTDATED, and the site (14 bits). The boundary between the first two fields is
 * chosen for each launch, since a launch cannot be both very wide and very long. */
typedef uint64_t cuw_stamp;

/* The number of possible sites, and the bit positions of the other fields. */
enum { CUW_STAMP_SITES = 1 << 14, CUW_STAMP_THREAD = 15, CUW_STAMP_WARP = 20, CUW_STAMP_TIME = 25 };
/* Set in the stamp of a store whose value has since been overwritten with a different one. */
enum { CUW_STAMP_OUTDATED = CUW_STAMP_SITES };
enum { CUW_BLOCK_THREADS = 1024, CUW_BLOCK_WARPS = 32, CUW_NAMED_BARRIERS = 16 };

/* The vector clocks that threads have released through one address. Also the head of a hash table
 * of such addresses. */
typedef struct cuw_flag cuw_flag;
void cuw_flags_clear(cuw_flag **flags);

/* The address of a flag or a lock, and the value that a strong access finds there. */
typedef struct {
    uint64_t address, value;
} cuw_flag_value;

typedef struct {
    unsigned block_shift;
    cuw_stamp block;
    bool is_lost;   /* Memory, time bits or the join budget ran out, so order may be missing. */
    int64_t effort; /* The steps spent on joining clocks, beyond the allowance for each join. */
    /* The block's time, and the times of the latest barriers of the block and of each warp. */
    uint32_t now, block_time, warp_times[CUW_BLOCK_WARPS];
    cuw_thread_clock *known; /* The clock that all threads of the block share. */
    /* The warps, and the lanes of each warp, that may have a clock in `of_thread`. */
    uint32_t knowing_warps, knowing[CUW_BLOCK_WARPS];
    cuw_thread_clock *of_thread[CUW_BLOCK_THREADS], *of_barrier[CUW_NAMED_BARRIERS];
    /* The time of the latest fence of any thread, and of each thread. Index 0 counts all fences,
     * and index 1 only those that reach other blocks. */
    uint32_t fenced[2], thread_fenced[2][CUW_BLOCK_THREADS];
    cuw_flag *flags;     /* The clocks that are released to this block alone. */
    cuw_flag *sightings; /* The addresses whose values have decided what the block's threads do. */
    bool has_locks;
    bool has_used_lock; /* A lock has been used together with a fence, as a real lock is. */
    /* A lock protects only what follows a fence. `unfenced` has the lanes that have taken a lock
     * and made no fence yet, and `exposed` has those that used data in that state. The first index
     * is the same as in `fenced`. */
    uint32_t unfenced[2][CUW_BLOCK_WARPS], exposed[2][CUW_BLOCK_WARPS];
    /* Each thread's latest lock, with its value when free. */
    cuw_flag_value locks[CUW_BLOCK_THREADS];
} cuw_block_order;

/* Returns the bit position of the block number in the stamps of a launch with that many blocks. */
unsigned cuw_order_block_shift(uint64_t blocks);
/* Begins a block. `order` must be zeroed, or cleared by cuw_order_clear. */
void cuw_order_start(cuw_block_order *order, unsigned block_shift, uint64_t number);
void cuw_order_clear(cuw_block_order *order);

/* These four apply the cuw_tracer events of the same names. */
void cuw_order_fence(cuw_block_order *order, unsigned warp, uint32_t lanes, cuw_ptx_scope scope);
void cuw_order_meet(cuw_block_order *order, unsigned warp, uint32_t lanes, cuw_meeting how);
void cuw_order_arrive(cuw_block_order *order, unsigned barrier, unsigned warp);
void cuw_order_pass(cuw_block_order *order, unsigned barrier, uint32_t warps, bool are_all);

/* These two apply a thread's strong read and strong write. `of_launch` is the table of flags that
 * all blocks share, and using it needs the block's turn (see cuw_await_turn). It is null for shared
 * memory. */
void cuw_order_acquire(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                       cuw_flag **of_launch);
void cuw_order_release(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                       cuw_flag **of_launch);

/* Notes that the thread tries to take a lock with this compare-and-swap. */
void cuw_order_lock(cuw_block_order *order, unsigned thread, cuw_flag_value found,
                    const cuw_check_site *swap);

/* Notes that the lanes read or write data that a lock may be meant to protect. */
static inline void cuw_order_use_data(cuw_block_order *order, unsigned warp, uint32_t lanes,
                                      bool is_shared) {
    for (int reach = 0; order->has_locks && reach <= !is_shared; reach++)
        order->exposed[reach][warp] |= order->unfenced[reach][warp] & lanes;
}

/* What currently happens before one warp, in a form that is quick to test stamps against. */
typedef struct {
    const cuw_block_order *order;
    cuw_stamp first, count; /* The range of stamps that precede the block's latest barrier. */
    cuw_stamp warp_end;     /* The warp's own stamps below this one precede its latest barrier. */
    cuw_stamp agent_bits;
    bool has_clocks;
} cuw_warp_order;

/* Returns the bits of a stamp that hold its block and its thread. */
static inline cuw_stamp cuw_stamp_agent_bits(unsigned block_shift) {
    return UINT64_MAX << block_shift | (CUW_BLOCK_THREADS - 1) << CUW_STAMP_THREAD;
}

/* In shared memory, the stamps that earlier blocks have left count as preceding everything. */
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

/* Tells whether the vector clocks order the earlier access before this thread. */
bool cuw_order_knows(const cuw_block_order *order, cuw_stamp earlier, unsigned thread);

/* Tells whether `earlier` is 0, comes from the same thread as `own`, or precedes a barrier of that
 * thread's block or warp. */
static inline bool cuw_order_is_behind_barrier(const cuw_warp_order *warp, cuw_stamp earlier,
                                               cuw_stamp own) {
    cuw_stamp apart = (earlier ^ own) & warp->agent_bits;
    return !earlier | (earlier - warp->first < warp->count) | !apart |
           (!(apart >> CUW_STAMP_WARP) & (earlier < warp->warp_end));
}

/* Tells whether `earlier` is 0 or happens before `own`, a current access by one of the warp's
 * threads. */
static inline bool cuw_order_precedes(const cuw_warp_order *warp, cuw_stamp earlier,
                                      cuw_stamp own) {
    return cuw_order_is_behind_barrier(warp, earlier, own) ||
           (warp->has_clocks && cuw_order_knows(warp->order, earlier, cuw_stamp_thread(own)));
}

/* A strong read comes after all earlier strong writes of its address, with or without a fence. The
 * first function records such a read. The second tells whether one precedes the access `own`. */
void cuw_order_note_strong_read(cuw_block_order *order, uint64_t address, cuw_stamp stamp,
                                bool allows_read);
bool cuw_order_follows_strong_read(const cuw_warp_order *warp, uint64_t address, cuw_stamp own,
                                   bool reads);

typedef enum { CUW_SAME_WARP, CUW_SAME_BLOCK, CUW_OTHER_BLOCK } cuw_distance;

static inline cuw_distance cuw_order_distance(const cuw_warp_order *warp, cuw_stamp a,
                                              cuw_stamp b) {
    cuw_stamp apart = (a ^ b) & warp->agent_bits;
    return (cuw_distance)((apart >> CUW_STAMP_TIME != 0) + (apart >> CUW_STAMP_WARP != 0));
}

#endif
