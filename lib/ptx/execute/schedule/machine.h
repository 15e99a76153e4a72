/* Decoded code, and the state of the threads that run it.
 *
 * A warp's lanes are parted into groups, each at one place in the code. The group that runs is the
 * one in the deepest call and there the one that is furthest behind, so that groups meet again as
 * early as they can. */
#ifndef CUW_PTX_EXECUTE_SCHEDULE_MACHINE_H
#define CUW_PTX_EXECUTE_SCHEDULE_MACHINE_H

#include "ptx/execute/memory/shadow.h"
#include "ptx/execute/routines.h"
#include "ptx/execute/schedule/deferred.h"
#include "ptx/execute/watchers.h"

typedef struct cuw_op cuw_op;
typedef struct cuw_running cuw_running;

/* Returns the next op; or null, having seen to the group's place and state. */
typedef const cuw_op *cuw_step(cuw_running *run, const cuw_op *op, cuw_slot *result);

/* What an op does with undefined bits. */
typedef enum {
    CUW_FLOW_NONE,      /* its result has none */
    CUW_FLOW_COMPUTES,  /* its number is its cuw_operation */
    CUW_FLOW_STORES,    /* its number is the bytes */
    CUW_FLOW_DECIDES,   /* by its first input */
    CUW_FLOW_VOTES,     /* by its third */
    CUW_FLOW_ADDRESSES, /* memory, by its first */
    CUW_FLOW_OWN
} cuw_flow;

/* A set of shared arrays. Several arrays may have the same bit, and all dynamic ones do. */
typedef uint16_t cuw_shared_arrays;

enum { CUW_ALL_SHARED_ARRAYS = UINT16_MAX };

/* Memory that belongs to no array counts as part of every one. */
static inline cuw_shared_arrays cuw_shared_array_bit(const cuw_ptx_symbol *array) {
    enum { STATIC_BITS = 15 };
    return (cuw_shared_arrays)(!array ? CUW_ALL_SHARED_ARRAYS
                                      : 1U << (array->bytes ? array->number % STATIC_BITS
                                                            : STATIC_BITS));
}

/* An instruction becomes a few of these. Each computes in all lanes, whether they take part or not.
 */
struct cuw_op {
    cuw_lane_function *compute; /* or else */
    cuw_step *step;
    uint32_t result, inputs[3]; /* offsets in the frame; an odd one is that of a constant, plus 1 */
    bool is_wide;               /* the result */
    bool is_lasting;            /* other groups have values in the result's slot */
    bool ends_stretch;          /* other groups may run after it */
    bool has_result;
    bool is_invariant;      /* It is a step whose result is the same throughout a launch. */
    bool stops_whole_block; /* It is a barrier that waits for every thread. */
    /* While it is decoded these are the arrays that it may write. Afterwards, in a barrier's op,
     * they are those that may be written before the next barrier that stops the whole block. */
    cuw_shared_arrays written_arrays;
    uint8_t wide_inputs; /* a bit for each */
    uint8_t flow;
    uint32_t number; /* the step's own */
    unsigned location, instruction;
    const void *detail; /* the step's own */
};

/* The words of its parameters through which a kernel stores. */
typedef struct {
    bool are_unknown, has_variables;
    size_t count;
    uint16_t words[CUW_MOST_TARGETS];
} cuw_targets;

typedef struct cuw_code {
    const cuw_routine *routine;
    const cuw_op *ops, *end;
    const char *constants;
    const cuw_op *prologue; /* It computes the invariant values, once for each frame. */
    size_t prologue_count;
    /* A frame begins with the slots that may be read before they are written, and clears them. */
    size_t cleared_bytes, slot_bytes;
    cuw_shared_arrays first_written_arrays; /* before the first barrier */
    size_t window_count;
    size_t index; /* of its routine */
    cuw_targets targets;
    size_t block_count;             /* of the basic blocks that are counted */
    _Atomic uint64_t *block_counts; /* the threads that have entered each */
} cuw_code;

/* A window of one site. See memory/windows.h. */
typedef struct {
    const struct cuw_memory_site *site; /* It is null until the entry is used. */
    cuw_ptx_space space;
    uint32_t frame_start; /* that a window of local memory holds for */
    cuw_window window;
    cuw_mapping mapping;
    cuw_shared_arrays array;
    bool may_be_written; /* The tracer has said so. */
    uint8_t failed_scans;
    uint32_t origin; /* of what was never written there, or 0 */
    uint64_t origin_path;
    uint64_t defined_at; /* All of it was defined at this cuw_shadow_version. */
    uint64_t unscanned_accesses;
    /* If the launch only reads the window, these bytes have been read through that path of calls,
     * and the tracer has yet to be told. */
    struct {
        uint64_t path, from, to;
        unsigned reader;
    } reads;
} cuw_cached_window;

typedef struct {
    cuw_cached_window *latest; /* It is null, or `first`, or in the worker's table. */
    cuw_cached_window first;
} cuw_site_windows;

/* A worker's hash table of more windows. It is replaced by a larger one if it proves too small. */
typedef struct cuw_window_table {
    struct cuw_window_table *smaller; /* It lasts, since sites still point into it. */
    size_t count;                     /* It is a power of two. */
    cuw_cached_window entries[];
} cuw_window_table;

enum { CUW_MOST_PENDING_BYTES = 1 << 16 };

/* One call of a function, by some lanes of a warp. */
typedef struct cuw_call_frame {
    struct cuw_call_frame *caller; /* or the next that is free */
    const cuw_op *call;
    const cuw_code *code;
    uint32_t lanes; /* that have not left it */
    uint32_t depth;
    uint32_t start, end;  /* in local memory */
    uint64_t path;        /* a hash of the calls that lead here */
    uint32_t least_stack; /* The calls that lead here take at least so many bytes on a GPU. */
    struct cuw_slot_shadow *shadows;
    _Alignas(cuw_slot) char slots[];
} cuw_call_frame;

typedef enum {
    CUW_READY,
    CUW_YIELDED, /* until the block's next round */
    CUW_AT_BARRIER,
    CUW_AT_COLLECTIVE
} cuw_group_state;

typedef struct {
    cuw_call_frame *frame;
    const cuw_op *at; /* one that waits is just behind the op that it waits in */
    uint32_t lanes;
    uint8_t state, barrier;
} cuw_group;

enum { CUW_BARRIERS = 16, CUW_POLLS = 8, CUW_NAMED_RESULTS = 16 };

typedef struct {
    struct cuw_thread_block *block;
    unsigned index;
    uint32_t live; /* the lanes that have not exited */
    int group_count;
    bool follows_undefined;
    bool has_stale_locals; /* The kernel's local variables have yet to get the fill. */
    cuw_group groups[CUW_LANES];
    char *local; /* of its first lane */
    size_t local_stride;
    uint32_t
        *defined_locals; /* For each word of local memory, some lanes in which it is defined. */
    uint64_t instructions;
    uint32_t votes;    /* at a barrier */
    uint32_t expected; /* warps there; 0 for all that are live */
    uint32_t jumps;    /* backward */
    uint32_t skipped;  /* faulty accesses */
    struct {
        uint64_t hash;
        unsigned repeats;
    } polls[CUW_POLLS];
    /* What each lane brings to a collective, and what it gets there or at a barrier. */
    uint32_t lack_sources; /* The lanes whose latest shuffle had no lane to take from. */
    cuw_slot offered, sources, members, received;
    cuw_undefined undefined_offers[CUW_LANES], undefined_receipts[CUW_LANES];
} cuw_warp;

typedef struct cuw_thread_block {
    struct cuw_thread_block *next; /* among the parked ones */
    unsigned index[3];
    uint64_t number, clock;
    bool is_ordered;               /* it has used global memory in a way whose order matters */
    bool has_handed_over;          /* In this round a swap or an exchange has changed a value. */
    bool has_spun;                 /* one of its warps, in a poll */
    bool gives_way, has_given_way; /* to the parked blocks; the second since its last barrier */
    uint32_t unstarted, live;      /* a bit for each warp */
    struct {
        uint32_t waiting; /* a bit for each warp */
        unsigned arrived, expected, votes;
    } barriers[CUW_BARRIERS];
    bool has_async_copies;
    cuw_shared_arrays
        writable_arrays; /* since the last barrier of all threads, or until the next */
    /* These have a bit for each stride of shared addresses: the arrays that are wholly defined, and
     * those whose shadow has been scanned since the last barrier. */
    uint64_t defined_arrays, scanned_arrays;
    char *shared;
    cuw_block_trace *trace; /* or null */
    cuw_warp warps[];
} cuw_thread_block;

/* What the workers of one launch share. */
typedef struct {
    cuw_slot thread_indices[CUW_LANES][3];
    const cuw_execution *launch;
    const cuw_lane_table *lanes;
    unsigned threads, warps; /* of a block */
    size_t shared_bytes;
    unsigned watches;
    uint32_t jumps_to_a_tick;   /* a power of two */
    uint64_t warp_instructions; /* the most that a warp may run */
    _Atomic int stop;           /* cuw_stop */
    _Atomic bool has_turns, has_parked;
    _Atomic size_t worker_count;
    cuw_worker *workers;
} cuw_grid;

#define CUW_NO_TICKET UINT64_MAX

enum { CUW_CACHE_LINES = 128 }; /* Processors fetch lines of 64 bytes in pairs. */

struct cuw_worker {
    /* The worker with the lowest ticket has its turn. Waiting workers poll the tickets, so each has
     * its cache lines to itself. */
    _Alignas(CUW_CACHE_LINES) _Atomic uint64_t ticket;
    _Alignas(CUW_CACHE_LINES) cuw_grid *grid;
    bool has_turn;
    void (*tick)(cuw_worker *worker); /* is called now and then in a long loop */
    struct cuw_worker_cache {
        cuw_call_frame *free_frames;
        cuw_site_windows *windows;
        uint64_t *block_counts;     /* They lie behind the windows, in the same allocation. */
    } * caches;                     /* for each routine */
    cuw_window_table *more_windows; /* or null */
    uint64_t replaced_windows;      /* since that was created */
    uint64_t instructions, instructions_at_tick;
    cuw_deferred deferred;
    struct cuw_named_result {
        uint64_t key;
        uint32_t origin;
    } named_results[CUW_NAMED_RESULTS]; /* It caches the value watcher's name_result. */
    cuw_slot sink;                      /* takes the stores that are left out */
};

/* The latest access. Its sets of lanes lack those that are left out.
 */
typedef struct {
    cuw_slot addresses;
    const struct cuw_memory_site *site;
    bool is_in_frame; /* It is at a fixed place there, and has no addresses. */
    uint32_t lanes, shared, global, on_host;
    uint32_t traced, shadowed; /* The tracer must see these, and these may have undefined bits. */
} cuw_located;

struct cuw_running {
    const char *banks[2]; /* the frame's slots; and the constants, less 1 */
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

/* For an op whose flow is CUW_FLOW_COMPUTES. */
static inline void cuw_compute_unscreened(const cuw_running *run, const cuw_op *op,
                                          cuw_slot *result) {
    run->grid->lanes->forms[op->number][op->wide_inputs & 1].function(
        result, cuw_input(run, op, 0), cuw_input(run, op, 1), cuw_input(run, op, 2), &run->shape);
}

static inline char *cuw_local_of(const cuw_warp *warp, uint32_t lane) {
    return warp->local + lane * warp->local_stride;
}

/* Gives some of a group's lanes a group of their own, unless they are all. */
static inline cuw_group *cuw_group_split(cuw_warp *warp, cuw_group *group, uint32_t lanes) {
    if (lanes == group->lanes)
        return group;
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

/* For a step to return. */
static inline const cuw_op *cuw_suspend(cuw_running *run, const cuw_op *op, cuw_group_state state) {
    run->group->at = op + 1;
    run->group->state = (uint8_t)state;
    return NULL;
}

/* turns.c */
bool cuw_comes_first(const cuw_worker *worker);
/* Is like cuw_await_turn, but does not make the launch hand out its blocks one at a time. */
bool cuw_take_turn(cuw_worker *worker);
cuw_thread_place cuw_place_of(const cuw_running *run, uint32_t lane, const cuw_check_site *site);
/* Ends the kernel on behalf of the first of the running lanes. Returns null. */
const cuw_op *cuw_stop_kernel(cuw_running *run, const cuw_op *op, cuw_stop cause,
                              const char *format, ...) CUW_PRINTF(4, 5);

/* Tells the observer that the lane uses a barrier or a warp operation in an undefined way. */
void cuw_tell_divergence(const cuw_running *run, const cuw_op *op, uint32_t lane,
                         const cuw_thread_place *other, const char *words);

/* translate.c. Null, with the cause, if the function cannot be decoded. */
const cuw_code *cuw_code_of(const cuw_routine *routine, char error[CUW_PROGRAM_ERROR_BYTES]);

/* frames.c. A new frame for the running lanes, or null if that has stopped the kernel. */
cuw_call_frame *cuw_frame_enter(cuw_running *run, const cuw_op *call, const cuw_code *code);
/* Returns the caller's, or null for a kernel's. */
cuw_call_frame *cuw_frame_leave(cuw_worker *worker, cuw_call_frame *frame, uint32_t lanes);
static inline void cuw_local_doubt(const cuw_warp *warp, size_t offset, size_t bytes) {
    enum { WORD = sizeof *warp->defined_locals };
    memset(warp->defined_locals + offset / WORD, 0, cuw_round_up(offset % WORD + bytes, WORD));
}

/* Comes before each use of local memory, since many kernels that have some never use it. */
void cuw_local_fill(const cuw_running *run);
static inline void cuw_local_prepare(const cuw_running *run) {
    if (run->warp->has_stale_locals)
        cuw_local_fill(run);
}
void cuw_local_copy(const cuw_grid *grid, char *to, const char *from, size_t bytes);
void cuw_local_free(const cuw_grid *grid, cuw_warp *warp);
/* Null if memory has run out. */
cuw_site_windows *cuw_windows_of(cuw_worker *worker, const cuw_code *code);
void cuw_caches_free(cuw_worker *worker);

/* collectives.c. Lets the lanes go on whose partners have all arrived or exited. */
void cuw_collectives_settle(const cuw_running *run);
/* barriers.c. After a warp has run. Returns whether any group can go on that could not before. */
bool cuw_barriers_settle(cuw_worker *worker, cuw_warp *warp);

/* warp.c. Runs until no group is ready. */
void cuw_warp_run(cuw_worker *worker, cuw_warp *warp);

/* block.c */
cuw_thread_block *cuw_block_create(const cuw_grid *grid);
void cuw_block_start(const cuw_grid *grid, cuw_thread_block *block, uint64_t number);
/* Returns false if the block only spins, and should be run again later. */
bool cuw_block_run(cuw_worker *worker, cuw_thread_block *block);
void cuw_block_destroy(cuw_worker *worker, cuw_thread_block *block);

#endif
