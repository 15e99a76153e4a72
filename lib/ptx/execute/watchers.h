/* The interfaces through which the executor reports events to the checkers of races, undefined
 * values and NaNs. A program that was loaded without the matching `watches` flag pays nothing for
 * them. */
#ifndef CUW_PTX_EXECUTE_WATCHERS_H
#define CUW_PTX_EXECUTE_WATCHERS_H

#include "ptx/execute/execute.h"
#include "ptx/execute/lanes/lanes.h"
#include "ptx/uses.h"

/* One instruction's access to shared or to global memory, by some lanes of a warp. */
typedef struct {
    const cuw_check_site *site;
    uint32_t site_index; /* A small number that is unique among the sites of one function. */
    uint64_t path;       /* A hash of the calls that lead to the site. */
    unsigned warp, bytes;
    uint32_t lanes, on_host; /* `on_host` has the lanes that use memory which the host can touch. */
    /* For an access to shared memory, this is the host address of the block's shared memory, and
     * `addresses` holds host addresses too. Otherwise it is 0. */
    uint64_t shared_start;
    /* `repeats` has the lanes that are known to use the same address as the previous lane, and
     * `follows` those that are known to use the bytes right after the previous lane's. */
    uint32_t repeats, follows;
    bool is_aligned; /* `bytes` is a power of two, and the addresses are multiples of it. */
    /* The lanes may mean only part of the bytes, as when an atomic operation on one byte uses the
     * whole word. */
    bool is_widened;
    bool is_part;  /* This event gives the bytes that the latest widened access really meant. */
    bool is_alone; /* No other worker is running this launch. */
    const uint64_t *addresses, *hosts; /* Each lane's generic address, and its host address. */
    unsigned offset;                   /* An offset that must be added to both kinds of address. */
    const cuw_slot *values;            /* The values that a store is about to write, or null. */
    cuw_worker *worker;
    const struct cuw_running *run;
} cuw_warp_access;

/* Returns the full description of one lane's access. */
cuw_thread_access cuw_warp_access_of(const cuw_warp_access *access, uint32_t lane);

/* Returns the CUW_USE_ flags for what the threads do with the loaded value, in this function and in
 * its callers. */
unsigned cuw_warp_access_uses(const cuw_warp_access *access);

enum { CUW_MOST_TARGETS = 64 };

/* The global memory that a kernel may store in. */
typedef struct {
    bool has_variables; /* The kernel stores in some __device__ variable by name. */
    size_t count;
    /* The pointer arguments that its other stores go through. */
    uint64_t pointers[CUW_MOST_TARGETS];
} cuw_store_targets;

/* Finds the kernel's store targets. Returns false if it may also store elsewhere in global
 * memory. */
bool cuw_warp_access_targets(const cuw_warp_access *access, cuw_store_targets *found);

/* How the lanes of a warp synchronise: in a shuffle, a vote or the like, or at a warp barrier. */
typedef enum { CUW_EXCHANGE, CUW_BARRIER_OF_SOME, CUW_BARRIER_OF_ALL } cuw_meeting;

typedef enum {
    CUW_COPIES_COMMITTED, /* The thread's latest asynchronous copies become a group. */
    CUW_COPIES_AWAITED,   /* The thread waits for all but the latest `operand` groups. */
    /* The mbarrier at offset `operand` in shared memory completes the copies. */
    CUW_COPIES_ATTACHED
} cuw_copy_event;

typedef struct cuw_block_trace cuw_block_trace;

typedef struct {
    unsigned number; /* The number that the tracer's find_reader has returned. */
    bool is_alone;   /* No other worker is running this launch. */
} cuw_reader;

/* The race checker's interface. It receives the accesses to shared and global memory, and every
 * event that orders threads. Several workers call it at once, but only one at a time for each
 * block. A set of warps has a bit for each warp. */
typedef struct cuw_tracer {
    /* Creates the state for a block with that much shared memory, or returns null. The state is
     * reused: `start` is called for each new block. */
    cuw_block_trace *(*create)(struct cuw_tracer *self, size_t shared_bytes);
    void (*start)(cuw_block_trace *block, uint64_t number);
    void (*destroy)(cuw_block_trace *block);
    void (*access)(cuw_block_trace *block, const cuw_warp_access *access);
    /* A plain read cannot race within the launch if the launch cannot write the window that the
     * read lies in. In that case find_reader returns a number for the reading site, and otherwise
     * 0. The executor reports such reads through add_range and add_lanes in place of `access`, and
     * perhaps with a delay. Reads of shared arrays that no thread can write between the surrounding
     * barriers are not reported at all. */
    unsigned (*find_reader)(cuw_block_trace *block, const cuw_warp_access *access,
                            const cuw_window *window);
    void (*add_range)(struct cuw_tracer *self, cuw_reader reader, uint64_t from, uint64_t to);
    void (*add_lanes)(struct cuw_tracer *self, cuw_reader reader, const uint64_t *addresses,
                      uint32_t lanes, unsigned bytes);
    /* Is called when a thread has freed this memory to the device's heap. */
    void (*forget)(cuw_block_trace *block, uint64_t address, size_t bytes);
    void (*fence)(cuw_block_trace *block, unsigned warp, uint32_t lanes, cuw_ptx_scope scope);
    void (*meet)(cuw_block_trace *block, unsigned warp, uint32_t lanes, cuw_meeting how);
    /* Is called only for a barrier that has an explicit thread count. */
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

/* Receives the uses of undefined values, which are those read from memory that was never written,
 * and all values that depend on them. Several workers call it at once. */
typedef struct cuw_value_watcher {
    /* Returns an origin, which is a number from 1 that identifies this read of never-written
     * memory. Returns CUW_NO_ORIGIN to have the value count as defined. */
    uint32_t (*name_origin)(struct cuw_value_watcher *self, const cuw_thread_access *read);
    /* Reports a use of an undefined value. It is called in the worker's turn. */
    void (*used)(struct cuw_value_watcher *self, const cuw_thread_place *place, cuw_value_use use,
                 uint32_t origin);
    void (*flush)(struct cuw_value_watcher *self);
    void (*ended)(struct cuw_value_watcher *self);
    /* Is like name_origin, for an instruction whose result is undefined. `words` is a static
     * string, such as "an integer division by zero". */
    uint32_t (*name_result)(struct cuw_value_watcher *self, const cuw_thread_place *place,
                            const char *words);
} cuw_value_watcher;

/* A birth: a thread makes a NaN out of numbers, or an infinity out of finite numbers. */
typedef struct {
    cuw_thread_place place;
    uint64_t key;        /* Identifies the instruction and its callers, within one launch. */
    const char *formula; /* A static string that has a # for each operand. */
    double operands[3];
    bool is_nan;
} cuw_birth;

/* Receives the births of NaNs and infinities, and the marked values that leave the device (see
 * memory/not_finite.h). Several workers call it at once. */
typedef struct cuw_birth_watcher {
    /* Returns a number below 2^30 that stands for the birth, or 0 to have it ignored. Sets
     * `*is_final` if the launch's later births with the same key may use that number too. */
    uint32_t (*name)(struct cuw_birth_watcher *self, const cuw_birth *birth, bool *is_final);
    /* Tells whether the first birth happened in an earlier launch than the second. */
    bool (*is_older)(uint32_t first, uint32_t second);
    /* Reports that a thread prints a marked value, or stores it at that global address. The address
     * is 0 for printing. The function is called in the worker's turn. */
    void (*escapes)(struct cuw_birth_watcher *self, const cuw_thread_place *place, uint32_t number,
                    uint64_t address, unsigned bytes);
    void (*ended)(struct cuw_birth_watcher *self);
} cuw_birth_watcher;

/* Ends the launch for every checker. The order puts causes before their effects: a race can leave a
 * value unwritten, and an unwritten value can make a wild address. */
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
