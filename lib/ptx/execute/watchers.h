/* What a program can be made to tell beyond its addresses. Code that is not asked to costs nothing.
 */
#ifndef CUW_PTX_EXECUTE_WATCHERS_H
#define CUW_PTX_EXECUTE_WATCHERS_H

#include "ptx/execute/execute.h"
#include "ptx/execute/lanes/lanes.h"
#include "ptx/uses.h"

/* One instruction's access to shared or to global memory, by some lanes of a warp. */
typedef struct {
    const cuw_check_site *site;
    uint32_t site_index; /* It is small, and differs among the sites of one function. */
    uint64_t path;       /* stands for the calls that lead to the site */
    unsigned warp, bytes;
    uint32_t lanes, on_host; /* the second: those that use memory that the host can touch */
    /* If the lanes lie in shared memory, this is its start on the host, and their addresses are the
     * host's too. Otherwise it is 0. */
    uint64_t shared_start;
    /* The lanes whose addresses are known to be those of the lanes before; and to follow those. */
    uint32_t repeats, follows;
    bool is_aligned; /* to its bytes, which are a power of two */
    bool is_widened; /* they may mean only some of the bytes, as an atomic operation on one does */
    bool is_part;    /* it gives those bytes, for the widened access that was told last */
    bool is_alone;   /* No other worker is running this launch. */
    const uint64_t *addresses, *hosts; /* generic ones, and where those lie */
    unsigned offset;                   /* is to be added to both */
    const cuw_slot *values;            /* that a store is about to write; else null */
    cuw_worker *worker;
    const struct cuw_running *run;
} cuw_warp_access;

/* The rest of what is known of one lane's part. */
cuw_thread_access cuw_warp_access_of(const cuw_warp_access *access, uint32_t lane);

/* What the threads do with the value that it reads, in this function and in its callers. */
unsigned cuw_warp_access_uses(const cuw_warp_access *access);

enum { CUW_MOST_TARGETS = 64 };

/* The global memory that a kernel may store in. */
typedef struct {
    bool has_variables; /* It stores in some __device__ variable by its name. */
    size_t count;
    uint64_t pointers[CUW_MOST_TARGETS]; /* the arguments that its other stores start from */
} cuw_store_targets;

/* Returns false if the kernel may store in global memory by any other way. */
bool cuw_warp_access_targets(const cuw_warp_access *access, cuw_store_targets *found);

/* Of a warp's lanes: a shuffle, vote or the like; or a warp barrier. */
typedef enum { CUW_EXCHANGE, CUW_BARRIER_OF_SOME, CUW_BARRIER_OF_ALL } cuw_meeting;

typedef enum {
    CUW_COPIES_COMMITTED, /* The thread's latest asynchronous copies become a group. */
    CUW_COPIES_AWAITED,   /* It waits for all groups but the given number of the latest. */
    CUW_COPIES_ATTACHED   /* The mbarrier at the given offset in shared memory completes them. */
} cuw_copy_event;

typedef struct cuw_block_trace cuw_block_trace;

typedef struct {
    unsigned number; /* from the tracer's find_reader */
    bool is_alone;   /* as in cuw_warp_access */
} cuw_reader;

/* Is told of every access to shared and global memory, and of all that orders threads. Several
 * workers call it at once, but only one for each block. Sets of warps have a bit for each. */
typedef struct cuw_tracer {
    /* The state of one block at a time, with that much shared memory; or null. */
    cuw_block_trace *(*create)(struct cuw_tracer *self, size_t shared_bytes);
    void (*start)(cuw_block_trace *block, uint64_t number);
    void (*destroy)(cuw_block_trace *block);
    void (*access)(cuw_block_trace *block, const cuw_warp_access *access);
    /* A plain read cannot race within the launch if the launch cannot write the window that it lies
     * in. The first function then returns a number for the reading site, and otherwise 0. The
     * executor tells the other two of such reads, in place of `access` and perhaps later. Reads of
     * shared arrays that no thread can write before the next barrier are not told at all. */
    unsigned (*find_reader)(cuw_block_trace *block, const cuw_warp_access *access,
                            const cuw_window *window);
    void (*add_range)(struct cuw_tracer *self, cuw_reader reader, uint64_t from, uint64_t to);
    void (*add_lanes)(struct cuw_tracer *self, cuw_reader reader, const uint64_t *addresses,
                      uint32_t lanes, unsigned bytes);
    /* The device's heap has taken the memory back. */
    void (*forget)(cuw_block_trace *block, uint64_t address, size_t bytes);
    void (*fence)(cuw_block_trace *block, unsigned warp, uint32_t lanes, cuw_ptx_scope scope);
    void (*meet)(cuw_block_trace *block, unsigned warp, uint32_t lanes, cuw_meeting how);
    /* Only at a barrier that counts its threads. */
    void (*arrive)(cuw_block_trace *block, unsigned barrier, unsigned warp);
    void (*pass)(cuw_block_trace *block, unsigned barrier, uint32_t warps, bool are_all);
    void (*copies)(cuw_block_trace *block, unsigned thread, cuw_copy_event event,
                   cuw_ptx_copy_queue queue, uint32_t operand);
    /* These two are as in cuw_observer. */
    void (*flush)(struct cuw_tracer *self);
    void (*ended)(struct cuw_tracer *self);
} cuw_tracer;

enum { CUW_NO_ORIGIN = INT32_MAX };

typedef enum {
    CUW_DECIDES_BRANCH,
    CUW_MAKES_ADDRESS,
    CUW_GOES_TO_HOST,
    CUW_IS_PRINTED
} cuw_value_use;

/* Is told what becomes of undefined values: those read from memory that was never written, and all
 * that depend on them. Several workers call it at once. */
typedef struct cuw_value_watcher {
    /* A number from 1 that stands for this read of never-written memory, or CUW_NO_ORIGIN to have
     * it count as defined. */
    uint32_t (*name_origin)(struct cuw_value_watcher *self, const cuw_thread_access *read);
    /* Is called in the worker's turn. */
    void (*used)(struct cuw_value_watcher *self, const cuw_thread_place *place, cuw_value_use use,
                 uint32_t origin);
    void (*flush)(struct cuw_value_watcher *self);
    void (*ended)(struct cuw_value_watcher *self);
    /* Is like name_origin, for an instruction whose result is undefined. The words are lasting, as
     * in "an integer division by zero". */
    uint32_t (*name_result)(struct cuw_value_watcher *self, const cuw_thread_place *place,
                            const char *words);
} cuw_value_watcher;

/* A thread makes a NaN or an infinity. */
typedef struct {
    cuw_thread_place place;
    uint64_t key;        /* It stands for the instruction and its callers, within one launch. */
    const char *formula; /* It is lasting, and has a # for each operand. */
    double operands[3];
    bool is_nan;
} cuw_birth;

/* Is told of births, and of marked values that leave the device. Several workers call it at once.
 */
typedef struct cuw_birth_watcher {
    /* Returns a number below 2^30 that stands for the birth, or 0 to have it ignored. */
    uint32_t (*name)(struct cuw_birth_watcher *self, const cuw_birth *birth);
    /* Tells whether the first happened in an earlier launch than the second. */
    bool (*is_older)(uint32_t first, uint32_t second);
    /* A thread prints such a value, or stores it at that global address. The address is 0 for
     * printing. It is called in the worker's turn. */
    void (*escapes)(struct cuw_birth_watcher *self, const cuw_thread_place *place, uint32_t number,
                    uint64_t address, unsigned bytes);
    void (*ended)(struct cuw_birth_watcher *self);
} cuw_birth_watcher;

/* Causes are reported first: a race can leave a value unwritten, and that can make a wild address.
 */
static inline void cuw_end_observers(const cuw_execution *launch, uint64_t instructions) {
    if (launch->tracer)
        launch->tracer->ended(launch->tracer);
    if (launch->value_watcher)
        launch->value_watcher->ended(launch->value_watcher);
    if (launch->birth_watcher)
        launch->birth_watcher->ended(launch->birth_watcher);
    launch->observer->ended(launch->observer, instructions);
}

#endif
