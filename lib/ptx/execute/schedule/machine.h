/* The data structures of the interpreter: decoded code, and the state of the threads that run it.
 *
 * A launch (cuw_grid) is run by workers, which are host threads. A worker runs one block at a time,
 * and within the block one warp at a time. A warp's lanes are divided into groups, each with its
 * own call frame and program counter. A group runs ops, each of which works on all 32 lanes at
 * once. An op's operands are slots, which hold one value for each lane, of 32 bits (narrow) or 64
 * bits (wide). The scheduling at each level is explained in grid.c, block.c and warp.c. */
#ifndef CUW_PTX_EXECUTE_SCHEDULE_MACHINE_H
#define CUW_PTX_EXECUTE_SCHEDULE_MACHINE_H

#include "base/assert.h"
#include "ptx/execute/memory/shadow.h"
#include "ptx/execute/routines.h"
#include "ptx/execute/schedule/deferred.h"
#include "ptx/execute/watchers.h"

typedef struct cuw_op cuw_op;
typedef struct cuw_running cuw_running;

/* The function of an op that needs more than its inputs, such as a branch or a memory access. It
 * returns the next op. It returns null to leave the interpreter's loop, after it has either updated
 * the group's program counter and state, or stopped the kernel. */
typedef const cuw_op *cuw_step(cuw_running *run, const cuw_op *op, cuw_slot *result);

/* How undefined bits propagate through an op. */
typedef enum {
    CUW_FLOW_NONE,      /* The result is always defined. */
    CUW_FLOW_COMPUTES,  /* The op's `number` is a cuw_operation, which determines the rule. */
    CUW_FLOW_STORES,    /* The op stores its second input, and `number` is the size in bytes. */
    CUW_FLOW_DECIDES,   /* The first input decides a branch. */
    CUW_FLOW_VOTES,     /* The third input is a vote at a barrier. */
    CUW_FLOW_ADDRESSES, /* The first input is an address. */
    CUW_FLOW_OWN
} cuw_flow;

/* A set of shared arrays, as a bit mask. Several arrays may map to the same bit, and all dynamic
 * arrays do. */
typedef uint16_t cuw_shared_arrays;

enum { CUW_ALL_SHARED_ARRAYS = UINT16_MAX };

/* Memory that belongs to no array counts as part of every one. */
static inline cuw_shared_arrays cuw_shared_array_bit(const cuw_ptx_symbol *array) {
    enum { STATIC_BITS = 15 };
    return (cuw_shared_arrays)(!array ? CUW_ALL_SHARED_ARRAYS
                                      : 1U << (array->bytes ? array->number % STATIC_BITS
                                                            : STATIC_BITS));
}

/* An operation of the interpreter. Each PTX instruction is decoded into a few ops. A `compute`
 * function works on all 32 lanes, whether they are active or not. */
struct cuw_op {
    cuw_lane_function *compute; /* An op has either `compute` or `step`. */
    cuw_step *step;
    /* Byte offsets in the frame's slots. An odd input is an offset in the code's constants, plus
     * 1. */
    uint32_t result, inputs[3];
    bool is_wide; /* The result has 64 bits. */
    /* Other groups may hold values in the result's slot, so only the active lanes may be
     * written. */
    bool is_lasting;
    bool ends_basic_block; /* The op ends a basic block, and other groups may run after it. */
    bool has_result;
    bool is_invariant;      /* The op is a step whose result is the same throughout a launch. */
    bool stops_whole_block; /* The op is a barrier that waits for every thread of the block. */
    /* During decoding, these are the arrays that the op may write. Afterwards, in a barrier's op,
     * they are the arrays that may be written before the next barrier that stops the whole
     * block. */
    cuw_shared_arrays written_arrays;
    uint8_t wide_inputs; /* A bit for each input that has 64 bits. */
    uint8_t flow;
    uint32_t number; /* A small argument, whose meaning depends on the step. */
    unsigned location, instruction;
    const void *detail; /* A larger argument of the step. */
};

/* The 8-byte words of a kernel's parameters that hold the pointers through which it stores. */
typedef struct {
    bool are_unknown, has_variables;
    size_t count;
    uint16_t words[CUW_MOST_TARGETS];
} cuw_targets;

typedef struct cuw_code {
    const cuw_routine *routine;
    const cuw_op *ops, *end;
    const char *constants;
    /* The ops that compute the invariant values, once for each allocated frame. */
    const cuw_op *prologue;
    size_t prologue_count;
    /* The size of a frame's slots is `slot_bytes`. The slots that may be read before they are
     * written come first, and each call zeroes those `cleared_bytes`. */
    size_t cleared_bytes, slot_bytes;
    /* The arrays that may be written before the first barrier. */
    cuw_shared_arrays first_written_arrays;
    size_t window_count;
    size_t index; /* The index of the routine in its program. */
    cuw_targets targets;
    size_t block_count;             /* The number of basic blocks that are counted for coverage. */
    _Atomic uint64_t *block_counts; /* How many times a thread has entered each of those blocks. */
} cuw_code;

/* A cached window of one site, with what the checkers know about it. See memory/windows.h. */
typedef struct {
    const struct cuw_memory_site *site; /* Null until the entry is used. */
    cuw_ptx_space space;
    uint32_t frame_start; /* A window of local memory is valid only for a frame that starts here. */
    cuw_window window;
    cuw_mapping mapping;
    cuw_shared_arrays array;
    bool may_be_written; /* The tracer has found that the launch may write this memory. */
    uint8_t failed_scans;
    uint32_t origin; /* The cached origin of reads of never-written memory here, or 0. */
    uint64_t origin_path;
    uint64_t defined_at; /* The whole window was defined at this cuw_shadow_version. */
    uint64_t unscanned_accesses;
    /* If the launch only reads the window, this is a range that has been read through that path of
     * calls, and that has not yet been reported to the tracer. */
    struct {
        uint64_t path, from, to;
        unsigned reader;
    } reads;
} cuw_cached_window;

typedef struct {
    cuw_cached_window *latest; /* Is null, or points to `first` or into the worker's table. */
    cuw_cached_window first;
} cuw_site_windows;

/* A worker's hash table of more windows. It is replaced by a larger one if it proves too small. */
typedef struct cuw_window_table {
    /* The previous table is kept, since sites still point into it. */
    struct cuw_window_table *smaller;
    size_t count; /* The number of entries, which is a power of two. */
    cuw_cached_window entries[];
} cuw_window_table;

enum { CUW_MOST_PENDING_BYTES = 1 << 16 };

/* One call of a function, by some lanes of a warp. */
typedef struct cuw_call_frame {
    struct cuw_call_frame *caller; /* In a worker's free list, this is the next frame. */
    const cuw_op *call;
    const cuw_code *code;
    uint32_t lanes; /* The lanes that have not yet returned or exited. */
    uint32_t depth;
    uint32_t start, end;  /* The frame's range of offsets in local memory. */
    uint64_t path;        /* A hash of the calls that lead here. */
    uint32_t least_stack; /* The calls that lead here take at least so many bytes on a GPU. */
    struct cuw_slot_shadow *shadows;
    _Alignas(cuw_slot) char slots[];
} cuw_call_frame;

typedef enum {
    CUW_READY,
    CUW_YIELDED, /* The group waits for the block's next round. */
    CUW_AT_BARRIER,
    CUW_AT_COLLECTIVE
} cuw_group_state;

typedef struct {
    cuw_call_frame *frame;
    /* The program counter. In a waiting group it points just after the op that made it wait. */
    const cuw_op *at;
    uint32_t lanes;
    uint8_t state, barrier;
} cuw_group;

enum { CUW_BARRIERS = 16, CUW_POLLS = 8, CUW_KNOWN_ORIGINS = 128 };

/* A strong read that a warp remembers, to see whether it keeps making it. See branches.c. */
typedef struct {
    uint64_t hash;        /* A hash of the op, the lanes, their addresses and their values. */
    uint8_t repeats;      /* How many times the warp has made this read again. */
    uint8_t idle_repeats; /* The same, since the warp's last barrier or strong store. */
    uint8_t misses;       /* The number of other reads since the warp last made this one. */
    uint8_t most_misses;  /* After so many misses, the next other read replaces this one. */
} cuw_poll;

typedef struct {
    struct cuw_thread_block *block;
    unsigned index;
    uint32_t live; /* The lanes that have not exited. */
    int group_count;
    bool follows_undefined;
    /* The kernel's local variables have not yet been set to the launch's fill word. */
    bool has_stale_locals;
    cuw_group groups[CUW_LANES];
    char *local; /* The local memory of lane 0. Each further lane's is `local_stride` bytes on. */
    size_t local_stride;
    uint32_t
        *defined_locals; /* For each word of local memory, some lanes in which it is defined. */
    uint64_t instructions;
    uint32_t votes; /* The lanes that have voted true at the current barrier. */
    /* The number of warps that the barrier waits for, or 0 for all live warps. */
    uint32_t expected;
    uint32_t jumps;   /* The number of backward branches taken. */
    uint32_t skipped; /* The number of invalid accesses that were left out. */
    cuw_poll polls[CUW_POLLS];
    bool has_spun_busily; /* The warp has spun in a loop that also stores or passes barriers. */
    /* The remaining members hold each lane's operands for a collective (a shuffle, vote or the
     * like), and its result from a collective or a barrier. */
    uint32_t lack_sources; /* The lanes whose latest shuffle named a missing source lane. */
    cuw_slot offered, sources, members, received;
    cuw_undefined undefined_offers[CUW_LANES], undefined_receipts[CUW_LANES];
} cuw_warp;

typedef struct cuw_thread_block {
    struct cuw_thread_block *next; /* The next block in the queue of parked blocks. */
    unsigned index[3];
    uint64_t number, clock;
    bool is_ordered;      /* The block has used global memory in a way whose order matters. */
    bool has_handed_over; /* In this round, an atomic CAS or exchange has changed a value. */
    bool has_spun;        /* One of the block's warps has spun in a poll, or has slept. */
    /* With `should_park`, the block is parked after this round so that the other parked blocks run.
     * `has_given_way` says that this has happened since the block's last barrier. */
    bool should_park, has_given_way;
    uint32_t unstarted, live; /* These have a bit for each warp. */
    struct {
        uint32_t waiting; /* A bit for each waiting warp. */
        unsigned arrived, expected, votes;
    } barriers[CUW_BARRIERS];
    bool has_async_copies;
    /* The arrays that may be written between the last barrier of all threads and the next. */
    cuw_shared_arrays writable_arrays;
    /* Two sets of shared arrays, with a bit for each multiple of CUW_SHARED_STRIDE: the arrays that
     * are wholly defined, and those whose shadow has been scanned since the last barrier. */
    uint64_t defined_arrays, scanned_arrays;
    char *shared;
    cuw_block_trace *trace; /* Null if races are not checked. */
    cuw_warp warps[];
} cuw_thread_block;

/* What the workers of one launch share. */
typedef struct {
    cuw_slot thread_indices[CUW_LANES][3];
    const cuw_execution *launch;
    const cuw_lane_table *lanes;
    unsigned threads, warps; /* The numbers of threads and of warps in a block. */
    size_t shared_bytes;
    unsigned watches;
    /* The backward branches between two calls of a worker's `tick`. It is a power of two. */
    uint32_t jumps_to_a_tick;
    uint64_t warp_instructions; /* The most instructions that a warp may run. */
    _Atomic int stop;           /* A cuw_stop, which is nonzero once the kernel has been stopped. */
    /* Whether a worker has needed cuw_await_turn, and whether a block has ever been parked. */
    _Atomic bool needs_ordering, has_parked;
    _Atomic size_t worker_count;
    cuw_worker *workers;
} cuw_grid;

#define CUW_NO_TICKET UINT64_MAX

enum { CUW_CACHE_LINES = 128 }; /* Processors fetch lines of 64 bytes in pairs. */

/* A watcher's number for the undefined results, or for the births, of one instruction. */
typedef struct {
    uint64_t key;
    uint32_t origin;
} cuw_known_origin;

struct cuw_worker {
    /* The worker with the lowest ticket has its turn. Waiting workers poll the tickets, so each has
     * its cache lines to itself. */
    _Alignas(CUW_CACHE_LINES) _Atomic uint64_t ticket;
    _Alignas(CUW_CACHE_LINES) cuw_grid *grid;
    bool has_turn;
    void (*tick)(cuw_worker *worker); /* Is called periodically while the worker runs. */
    struct cuw_worker_cache {
        cuw_call_frame *free_frames;
        cuw_site_windows *windows;
        uint64_t *block_counts;     /* These follow the windows, in the same allocation. */
    } * caches;                     /* One for each routine. */
    cuw_window_table *more_windows; /* Null until the sites need more windows. */
    uint64_t replaced_windows;      /* The number of evictions since `more_windows` last grew. */
    uint64_t instructions, instructions_at_tick;
    cuw_deferred deferred;
    cuw_known_origin known_origins[CUW_KNOWN_ORIGINS];
    cuw_slot sink; /* Receives the stores of inactive lanes, and those that are left out. */
};

/* The warp's latest memory access, after address translation. Its masks of lanes exclude the lanes
 * whose access is left out. */
typedef struct {
    cuw_slot addresses;
    const struct cuw_memory_site *site;
    /* The access is at a fixed offset in the frame, and `addresses` is not meaningful. */
    bool is_in_frame;
    uint32_t lanes, shared, global, on_host;
    /* The lanes that the tracer must see, and the lanes whose memory may have undefined bits. */
    uint32_t traced, shadowed;
} cuw_located;

/* The context that a step gets: the running group, and what it belongs to. */
struct cuw_running {
    /* The bases for an op's inputs: the frame's slots, and the address of the constants minus 1. */
    const char *banks[2];
    cuw_worker *worker;
    const cuw_grid *grid;
    cuw_warp *warp;
    cuw_group *group;
    cuw_call_frame *frame;
    cuw_site_windows *windows;
    uint32_t lanes;
    cuw_lane_shape shape;
    cuw_located located;
};

static inline bool cuw_grid_watches(const cuw_grid *grid, unsigned what) {
    return grid->watches & what;
}

static inline const cuw_slot *cuw_input(const cuw_running *run, const cuw_op *op, int index) {
    return (const cuw_slot *)(run->banks[op->inputs[index] & 1] + op->inputs[index]);
}

static inline uint64_t cuw_input_lane(const cuw_running *run, const cuw_op *op, int index,
                                      uint32_t lane) {
    return cuw_slot_lane(cuw_input(run, op, index), op->wide_inputs >> index & 1, lane);
}

/* Computes an op whose flow is CUW_FLOW_COMPUTES, without the test for exceptional results that a
 * screened form makes (see lanes/lanes.h). */
static inline void cuw_compute_unscreened(const cuw_running *run, const cuw_op *op,
                                          cuw_slot *result) {
    run->grid->lanes->forms[op->number][op->wide_inputs & 1].function(
        result, cuw_input(run, op, 0), cuw_input(run, op, 1), cuw_input(run, op, 2), &run->shape);
}

static inline char *cuw_local_of(const cuw_warp *warp, uint32_t lane) {
    return warp->local + lane * warp->local_stride;
}

/* Moves some of a group's lanes to a new group, and returns it. If `lanes` is the whole group, this
 * returns the group itself. */
static inline cuw_group *cuw_group_split(cuw_warp *warp, cuw_group *group, uint32_t lanes) {
    CUW_ASSERT(lanes && !(lanes & ~group->lanes));
    if (lanes == group->lanes)
        return group;
    CUW_ASSERT(warp->group_count < CUW_LANES);
    cuw_group *part = &warp->groups[warp->group_count++];
    *part = *group;
    part->lanes = lanes;
    group->lanes &= ~lanes;
    return part;
}

static inline cuw_reader cuw_reader_of(const cuw_grid *grid, const cuw_cached_window *cached) {
    return (cuw_reader){cached->reads.reader, grid->worker_count == 1};
}

static inline void cuw_trace_pending_reads(const cuw_grid *grid, cuw_cached_window *cached) {
    if (cached->reads.to)
        grid->launch->tracer->add_range(grid->launch->tracer, cuw_reader_of(grid, cached),
                                        cached->reads.from, cached->reads.to);
    cached->reads.from = cached->reads.to = 0;
}

/* Suspends the running group in that state, to resume after `op`. Returns null, which the calling
 * step must return. */
static inline const cuw_op *cuw_suspend(cuw_running *run, const cuw_op *op, cuw_group_state state) {
    run->group->at = op + 1;
    run->group->state = (uint8_t)state;
    return NULL;
}

/* turns.c. Tells whether no other worker holds a lower ticket. */
bool cuw_comes_first(const cuw_worker *worker);
/* Is like cuw_await_turn, but does not make the launch hand out its blocks one at a time. */
bool cuw_take_turn(cuw_worker *worker);
cuw_thread_place cuw_place_of(const cuw_running *run, uint32_t lane, const cuw_check_site *site);
/* Stops the kernel, and reports the first of the running lanes as the cause. Returns null. */
const cuw_op *cuw_stop_kernel(cuw_running *run, const cuw_op *op, cuw_stop cause,
                              const char *format, ...) CUW_PRINTF(4, 5);

/* Tells the observer that the lane uses a barrier or a warp operation in an undefined way. */
void cuw_report_divergence(const cuw_running *run, const cuw_op *op, uint32_t lane,
                           const cuw_thread_place *other, const char *words);

/* translate.c. Decodes the routine on first use. On failure it returns null and sets `error`. */
const cuw_code *cuw_code_of(const cuw_routine *routine, char error[CUW_PROGRAM_ERROR_BYTES]);

/* frames.c. Returns a new frame for the running lanes. On failure it stops the kernel and returns
 * null. */
cuw_call_frame *cuw_frame_enter(cuw_running *run, const cuw_op *call, const cuw_code *code);
/* Removes the lanes from the frame, and recycles the frame if none is left. Returns the caller's
 * frame, or null if this is the kernel's. */
cuw_call_frame *cuw_frame_leave(cuw_worker *worker, cuw_call_frame *frame, uint32_t lanes);
/* Forgets, for all lanes, that these bytes of local memory are known to be defined. */
static inline void cuw_local_forget_defined(const cuw_warp *warp, size_t offset, size_t bytes) {
    enum { WORD = sizeof *warp->defined_locals };
    memset(warp->defined_locals + offset / WORD, 0, cuw_round_up(offset % WORD + bytes, WORD));
}

/* A kernel's local variables are filled lazily, since many kernels never use theirs. So
 * cuw_local_prepare must be called before each use of local memory. */
void cuw_local_fill(const cuw_running *run);
static inline void cuw_local_prepare(const cuw_running *run) {
    if (run->warp->has_stale_locals)
        cuw_local_fill(run);
}
void cuw_local_copy(const cuw_grid *grid, char *to, const char *from, size_t bytes);
void cuw_local_free(const cuw_grid *grid, cuw_warp *warp);
/* Returns the worker's cached windows for the function's sites, or null if memory has run out. */
cuw_site_windows *cuw_windows_of(cuw_worker *worker, const cuw_code *code);
void cuw_caches_free(cuw_worker *worker);

/* collectives.c. Resumes the waiting lanes whose partners have all arrived or exited. */
void cuw_collectives_settle(const cuw_running *run);
/* barriers.c. Records the arrival or the exit of a warp that has just run. Returns whether a
 * barrier has been passed, or the warp may go on after a bar.arrive. */
bool cuw_barriers_settle(cuw_worker *worker, cuw_warp *warp);

/* warp.c. Runs the warp until no group is ready, the kernel is stopped, or the warp has used up its
 * instructions. */
void cuw_warp_run(cuw_worker *worker, cuw_warp *warp);

/* block.c */
cuw_thread_block *cuw_block_create(const cuw_grid *grid);
void cuw_block_start(const cuw_grid *grid, cuw_thread_block *block, uint64_t number);
/* Returns true if the block has ended or the kernel has been stopped. Returns false if the block
 * should be parked, and run again later. */
bool cuw_block_run(cuw_worker *worker, cuw_thread_block *block);
void cuw_block_destroy(cuw_worker *worker, cuw_thread_block *block);

#endif
