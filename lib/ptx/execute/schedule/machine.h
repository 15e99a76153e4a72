/* Decoded code, and the state of the threads that run it.
 *
 * A warp's lanes are parted into groups, each at one place in the code. The group that runs is the
 * one in the deepest call and there the one that is furthest behind, so that groups meet again as
 * early as they can. */
#ifndef CUW_PTX_EXECUTE_SCHEDULE_MACHINE_H
#define CUW_PTX_EXECUTE_SCHEDULE_MACHINE_H

#include "ptx/execute/memory/shadow.h"
#include "ptx/execute/routines.h"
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
    uint8_t wide_inputs; /* a bit for each */
    uint8_t flow;
    uint32_t number; /* the step's own */
    unsigned location, instruction;
    const void *detail; /* the step's own */
};

/* The words of its parameters through which a kernel stores. */
typedef struct {
    bool are_unknown;
    size_t count;
    uint16_t words[CUW_MOST_TARGETS];
} cuw_targets;

typedef struct cuw_code {
    const cuw_routine *routine;
    const cuw_op *ops, *end;
    const char *constants;
    size_t lasting_bytes, slot_bytes; /* the first are at the start of the second */
    size_t window_count;
    size_t index; /* of its routine */
    cuw_targets targets;
    size_t block_count;             /* of the basic blocks that are counted */
    _Atomic uint64_t *block_counts; /* the threads that have entered each */
} cuw_code;

typedef struct {
    cuw_window window;
    cuw_ptx_space space;
    uint32_t frame_start; /* that a window of local memory holds for */
    uint32_t origin;      /* of what was never written there, or 0 */
    uint64_t origin_path;
} cuw_cached_window;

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
    cuw_group groups[CUW_LANES];
    char *local; /* of its first lane */
    size_t local_stride;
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
    bool has_spun;                 /* one of its warps, in a poll */
    bool gives_way, has_given_way; /* to the parked blocks; the second since its last barrier */
    uint32_t unstarted, live;      /* a bit for each warp */
    struct {
        uint32_t waiting; /* a bit for each warp */
        unsigned arrived, expected, votes;
    } barriers[CUW_BARRIERS];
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

struct cuw_worker {
    _Alignas(cuw_slot) cuw_grid *grid;
    _Atomic uint64_t ticket; /* the lowest has its turn */
    bool has_turn;
    void (*tick)(cuw_worker *worker); /* is called now and then in a long loop */
    struct cuw_worker_cache {
        cuw_call_frame *free_frames;
        cuw_cached_window *windows;
        uint64_t *block_counts; /* They lie behind the windows, in the same allocation. */
    } * caches;                 /* for each routine */
    uint64_t instructions;
    pthread_t thread;
    struct cuw_named_result {
        uint64_t key;
        uint32_t origin;
    } named_results[CUW_NAMED_RESULTS]; /* It caches the value watcher's name_result. */
    cuw_slot sink;                      /* takes the stores that are left out */
};

/* The latest access, in code that is watched. Its sets of lanes lack those that are left out. */
typedef struct {
    cuw_slot kept;
    const struct cuw_memory_site *site;
    const uint64_t *addresses; /* null for a fixed place in the frame */
    uint32_t lanes, shared, global, on_host;
    uint32_t repeats, follows; /* as in cuw_warp_access, and on the host too */
} cuw_located;

struct cuw_running {
    const char *banks[2]; /* the frame's slots; and the constants, less 1 */
    cuw_worker *worker;
    const cuw_grid *grid;
    cuw_warp *warp;
    cuw_group *group;
    cuw_call_frame *frame;
    cuw_cached_window *windows;
    uint32_t lanes;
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
        result, cuw_input(run, op, 0), cuw_input(run, op, 1), cuw_input(run, op, 2));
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

/* For a step to return. */
static inline const cuw_op *cuw_suspend(cuw_running *run, const cuw_op *op, cuw_group_state state) {
    run->group->at = op + 1;
    run->group->state = (uint8_t)state;
    return NULL;
}

/* turns.c */
bool cuw_comes_first(const cuw_worker *worker);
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
void cuw_local_copy(const cuw_grid *grid, char *to, const char *from, size_t bytes);
void cuw_local_free(const cuw_grid *grid, cuw_warp *warp);
/* Null if memory has run out. */
cuw_cached_window *cuw_windows_of(cuw_worker *worker, const cuw_code *code);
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
