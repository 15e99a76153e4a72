/* Runs a kernel on the CPU, a warp at a time, with its blocks spread over the cores.
 *
 * The outcome is that of one order, whatever the number of cores: each block runs to its end, or
 * until it only spins, and then the next. A block runs ahead of its turn for as long as it does
 * nothing whose order could matter. */
#ifndef CUW_PTX_EXECUTE_EXECUTE_H
#define CUW_PTX_EXECUTE_EXECUTE_H

#include "ptx/execute/program.h"
#include "ptx/execute/texture.h"
#include "ptx/site.h"

/* As on a GPU, a block's shared memory begins with bytes that belong to the system. */
enum { CUW_RESERVED_SHARED_BYTES = 1024, CUW_MOST_STACK_BYTES = 512 << 10 };

typedef struct {
    const cuw_check_site *site; /* lasting, if it is an access's */
    const cuw_ptx_module *module;
    const struct cuw_call_frame *frame;
    unsigned thread[3], block[3];
} cuw_thread_place;

/* The place itself and the calls that lead to it, innermost first. Returns how many. */
size_t cuw_place_stack(const cuw_thread_place *place, cuw_code_place stack[CUW_DEEPEST_PLACE]);

/* All addresses are generic. */
typedef struct {
    cuw_thread_place place;
    uint64_t address;
    unsigned bytes, alignment;
    uint64_t pointer;               /* that the address was computed from, or 0 */
    const cuw_ptx_symbol *variable; /* that the pointer is the start of, or null */
    size_t variable_bytes;
    cuw_ptx_space space; /* that the address lies in: global, shared, local or parameter */
    /* In shared memory this range is the array that the address belongs to. In local memory and
     * among the parameters it is all there is. */
    uint64_t space_start;
    size_t space_bytes;
} cuw_thread_access;

/* Aligned accesses that need no more asking, at one site and in one launch. */
typedef struct {
    uint64_t start, bytes;
    uint64_t first_pointer, pointer_count; /* that they may come from */
    uint64_t to_host;                      /* is added to a global address */
    /* Unless this is null, the window holds only while it points to the value `version`. */
    const _Atomic uint64_t *changes;
    uint64_t version;
} cuw_window;

typedef enum { CUW_CARRY_OUT, CUW_LEAVE_OUT, CUW_END_KERNEL } cuw_access_verdict;

typedef enum {
    CUW_RAN_TO_END,
    CUW_STOP_ACCESS, /* by the observer's verdict */
    CUW_STOP_TRAP,
    CUW_STOP_ASSERTION,
    CUW_STOP_DEADLOCK,
    CUW_STOP_BAD_CALL,
    CUW_STOP_BAD_FREE,
    CUW_STOP_STACK,
    CUW_STOP_UNSUPPORTED,
    CUW_STOP_NO_MEMORY,
    CUW_STOP_INTERRUPTED /* because the process is ending */
} cuw_stop;

typedef struct cuw_worker cuw_worker;

typedef struct cuw_observer {
    /* Is called by several workers at once. To carry the access out it sets `to_host`, and it may
     * leave the window empty. A load that is left out gives zero. */
    cuw_access_verdict (*admit)(struct cuw_observer *self, cuw_worker *worker,
                                const cuw_thread_access *access, cuw_window *window);
    /* A thread ends the kernel. The words say what it does, as in "calls a null function". */
    void (*stopped)(struct cuw_observer *self, const cuw_thread_place *place, cuw_stop cause,
                    const char *words);
    /* Reports what has been found so far. A long kernel calls it every few seconds. */
    void (*flush)(struct cuw_observer *self);
    /* Reports the faults so far, and tells whether the user accepts them all. It may be null. */
    bool (*accepts_faults)(struct cuw_observer *self);
    /* For whoever called cuw_execute to call last. */
    void (*ended)(struct cuw_observer *self, uint64_t instructions);
    /* A thread uses a barrier or a warp operation in an undefined way, and goes on. `other` is the
     * thread that it meets, or null. It is called in the worker's turn, and may be null. */
    void (*diverged)(struct cuw_observer *self, const cuw_thread_place *place,
                     const cuw_thread_place *other, const char *words);
} cuw_observer;

/* Waits until the worker's block comes first; no other block then has its turn. False if the kernel
 * has been stopped. */
bool cuw_await_turn(cuw_worker *worker);

/* What the device gives its kernels. */
typedef struct {
    void (*print)(const char *text, size_t bytes);
    uint64_t (*allocate)(int device, size_t bytes);
    bool (*release)(int device, uint64_t address, size_t *bytes);
    bool (*find_texture)(uint64_t handle, bool is_surface, cuw_texture *texture);
    void (*progress)(cuw_span kernel, uint64_t launch, double fraction);
    void (*spins)(void); /* a block waits for something outside itself */
} cuw_services;

enum { CUW_MOST_SAMPLED_BLOCKS = 9 };

/* Some blocks of a grid. They run in the calling thread, and whatever stops one of them ends only
 * that block. */
typedef struct {
    size_t count;
    uint64_t blocks[CUW_MOST_SAMPLED_BLOCKS]; /* Their numbers rise, and x counts fastest. */
    uint64_t warp_instructions; /* A warp is no longer scheduled once it has run so many. */
} cuw_sample;

typedef struct {
    const cuw_program_kernel *kernel;
    unsigned grid[3], block[3];
    size_t dynamic_bytes;
    void *parameters;          /* with 8 bytes to spare */
    const uint64_t *variables; /* the address of each of the program's */
    int device;
    uint64_t number;         /* among the process's launches */
    uint64_t grid_workspace; /* of a cooperative launch: 8 zeroed bytes of global memory */
    uint32_t fill;           /* the word that shared and local memory start with */
    cuw_observer *observer;
    const cuw_services *services;
    /* Any may be null. They are told what the program was loaded to tell. */
    struct cuw_tracer *tracer;
    struct cuw_value_watcher *value_watcher;
    struct cuw_birth_watcher *birth_watcher;
    const _Atomic bool *is_interrupted; /* The kernel stops when this is set. It may be null. */
    /* The bytes of stack that a thread has if it recurses. With 0 it has CUW_MOST_STACK_BYTES. */
    size_t stack_limit;
    unsigned cluster[3]; /* in blocks; or zeroes if the launch has no clusters */
    /* Shared arrays get adjacent addresses, as on a GPU, and count as one range of memory. */
    bool packs_shared_arrays;
    const cuw_sample *sample; /* With null the whole grid runs. */
} cuw_execution;

/* Uses the calling thread, and more if the kernel is long. Adds the instructions of all the
 * kernel's threads to the count. For a sample it returns what has stopped the first block that did
 * not run to its end. */
cuw_stop cuw_execute(const cuw_execution *launch, uint64_t *instructions);

#endif
