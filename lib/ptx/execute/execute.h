/* Runs a kernel on the CPU, a warp at a time, with its blocks spread over worker threads.
 *
 * Whatever the number of cores, the outcome is that of one serial order: each block runs until it
 * ends or only spins, and then the next block runs. A block may run ahead of its turn for as long
 * as it does nothing whose order could matter. schedule/grid.c explains the turns. */
#ifndef CUW_PTX_EXECUTE_EXECUTE_H
#define CUW_PTX_EXECUTE_EXECUTE_H

#include "ptx/execute/program.h"
#include "ptx/execute/texture.h"
#include "ptx/site.h"

/* As on a GPU, a block's shared memory begins with bytes that belong to the system. */
enum { CUW_RESERVED_SHARED_BYTES = 1024, CUW_MOST_STACK_BYTES = 512 << 10 };

typedef struct {
    const cuw_check_site *site; /* For a memory access, the site lasts as long as the program. */
    const cuw_ptx_module *module;
    const struct cuw_call_frame *frame;
    unsigned thread[3], block[3];
} cuw_thread_place;

/* Fills `stack` with the place and the calls that lead to it, innermost first. Returns the
 * depth. */
size_t cuw_place_stack(const cuw_thread_place *place, cuw_code_place stack[CUW_DEEPEST_PLACE]);

/* One thread's memory access. All addresses are in the generic address space. */
typedef struct {
    cuw_thread_place place;
    uint64_t address;
    unsigned bytes, alignment;
    uint64_t pointer;               /* The pointer that the address was computed from, or 0. */
    const cuw_ptx_symbol *variable; /* The variable that starts at `pointer`, or null. */
    size_t variable_bytes;
    cuw_ptx_space space; /* Where the address lies: global, shared, local or parameter space. */
    /* In shared memory, this range is the array that the address belongs to. In local memory and
     * among the parameters, it is the whole space. */
    uint64_t space_start;
    size_t space_bytes;
} cuw_thread_access;

/* A range of addresses in which the observer allows all aligned accesses, for one site and one
 * launch. The executor caches it, and does not ask about those accesses again. */
typedef struct {
    uint64_t start, bytes;
    /* The range of pointers that the addresses may be computed from. */
    uint64_t first_pointer, pointer_count;
    uint64_t to_host; /* The offset from a global address to its bytes on the host. */
    /* Unless this pointer is null, the window is valid only while `*changes` equals `version`. */
    const _Atomic uint64_t *changes;
    uint64_t version;
} cuw_window;

typedef enum { CUW_CARRY_OUT, CUW_LEAVE_OUT, CUW_END_KERNEL } cuw_access_verdict;

typedef enum {
    CUW_RAN_TO_END,
    CUW_STOP_ACCESS, /* A thread has made an invalid access. */
    CUW_STOP_TRAP,
    CUW_STOP_ASSERTION,
    CUW_STOP_DEADLOCK,
    CUW_STOP_BAD_CALL,
    CUW_STOP_BAD_FREE,
    CUW_STOP_STACK,
    CUW_STOP_UNSUPPORTED,
    CUW_STOP_NO_MEMORY,
    CUW_STOP_INTERRUPTED /* The process is ending. */
} cuw_stop;

typedef struct cuw_worker cuw_worker;

typedef struct cuw_observer {
    /* Decides whether an access is carried out. If it is, the function must set the window's
     * `to_host`, and may leave the window's range empty. A load that is left out gives zero.
     * Several workers call this function at once. */
    cuw_access_verdict (*admit)(struct cuw_observer *self, cuw_worker *worker,
                                const cuw_thread_access *access, cuw_window *window);
    /* Reports that a thread has stopped the kernel. `words` says what the thread does, as in "calls
     * a null function". */
    void (*stopped)(struct cuw_observer *self, const cuw_thread_place *place, cuw_stop cause,
                    const char *words);
    /* Reports what has been found so far. A long kernel calls it every few seconds. */
    void (*flush)(struct cuw_observer *self);
    /* Reports the faults so far, and tells whether the user accepts them all. It may be null. */
    bool (*accepts_faults)(struct cuw_observer *self);
    /* Ends the launch. The executor does not call this function; the caller of cuw_execute does. */
    void (*ended)(struct cuw_observer *self, uint64_t instructions);
    /* Reports that a thread uses a barrier or a warp operation in an undefined way. The thread goes
     * on. `other` is the thread that it conflicts with, or null. The function is called in the
     * worker's turn, and may be null. */
    void (*diverged)(struct cuw_observer *self, const cuw_thread_place *place,
                     const cuw_thread_place *other, const char *words);
} cuw_observer;

/* Waits for the worker's turn, which comes when all earlier work of the launch is done. Only one
 * worker has its turn at a time. Returns false if the kernel has been stopped. */
bool cuw_await_turn(cuw_worker *worker);

/* The functions through which a kernel prints, allocates, finds textures and reports progress. */
typedef struct {
    void (*print)(const char *text, size_t bytes);
    uint64_t (*allocate)(int device, size_t bytes);
    bool (*release)(int device, uint64_t address, size_t *bytes);
    bool (*find_texture)(uint64_t handle, bool is_surface, cuw_texture *texture);
    void (*progress)(cuw_span kernel, uint64_t launch, double fraction);
    /* Is called when a block spins, waiting for another block or for the host. */
    void (*spins)(void);
} cuw_services;

enum { CUW_MOST_SAMPLED_BLOCKS = 9 };

/* A subset of a grid's blocks, for replay. They run in the calling thread, and an error that would
 * stop the kernel ends only the block that it happens in. */
typedef struct {
    size_t count;
    uint64_t blocks[CUW_MOST_SAMPLED_BLOCKS]; /* Linear block indices, in rising order. */
    /* A warp is not scheduled again once it has run this many instructions. */
    uint64_t warp_instructions;
} cuw_sample;

typedef struct {
    const cuw_program_kernel *kernel;
    unsigned grid[3], block[3];
    size_t dynamic_bytes;
    void *parameters;          /* The buffer must have 8 spare bytes at its end. */
    const uint64_t *variables; /* The address of each of the program's variables. */
    int device;
    uint64_t number; /* The launch's number within the process. */
    /* For a cooperative launch, the address of 8 zeroed bytes of global memory. */
    uint64_t grid_workspace;
    uint32_t fill; /* The word that fills fresh shared and local memory. */
    cuw_observer *observer;
    const cuw_services *services;
    /* Each of these three may be null. They get only the events that `watches` chose when the
     * program was loaded. */
    struct cuw_tracer *tracer;
    struct cuw_value_watcher *value_watcher;
    struct cuw_birth_watcher *birth_watcher;
    const _Atomic bool *is_interrupted; /* The kernel stops when this is set. It may be null. */
    /* The bytes of stack that a thread has if it recurses. With 0 it has CUW_MOST_STACK_BYTES. */
    size_t stack_limit;
    unsigned cluster[3]; /* The cluster size in blocks, or zeroes if the launch has no clusters. */
    /* Shared arrays get adjacent addresses, as on a GPU, and count as one range of memory. */
    bool packs_shared_arrays;
    const cuw_sample *sample; /* With null the whole grid runs. */
} cuw_execution;

/* Runs the launch in the calling thread, and in more threads if the kernel is long. Adds the
 * instructions of all the kernel's threads to `*instructions`. For a sample, it returns the cause
 * that stopped the first block that did not run to its end. */
cuw_stop cuw_execute(const cuw_execution *launch, uint64_t *instructions);

#endif
