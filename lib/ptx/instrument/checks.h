/* The data that instrumented kernels and the host exchange. checks.ptx and heap_checks.ptx
 * hard-code these offsets and constants, so they must be changed together. */
#ifndef CUW_PTX_INSTRUMENT_CHECKS_H
#define CUW_PTX_INSTRUMENT_CHECKS_H

#include "base/base.h"

/* An entry of the block table. [start, stop) is the block with its padding, and `base` and `size`
 * describe the program's bytes. `size` is 0 once the block is freed. */
typedef struct {
    uint64_t start, stop, base, size;
} cuw_table_entry;

/* The `base` of the entry for the program's static data and heap, which a GPU may be able to
 * access. */
enum { CUW_HOST_ENTRY = 1 };

/* The header of the block table. The entries are sorted by address. The first starts at 0, and a
 * sentinel that starts at UINT64_MAX follows the last. */
typedef struct {
    uint64_t entries, count;
    uint64_t counters, log;  /* The addresses of a cuw_fault_counter array and a cuw_fault_log. */
    uint64_t is_off, unused; /* If `is_off` is set, every access to global memory passes. */
} cuw_table_header;

enum { CUW_LAUNCH_ID_BITS = 24, CUW_MOST_BOUNDS = 64 };

/* Returns the launch word, which packs the address of the table's header and the launch's id. Both
 * fit because the header is aligned to 256 bytes. */
static inline uint64_t cuw_launch_word(uint64_t header, uint32_t id) {
    return header << (CUW_LAUNCH_ID_BITS - 8) | id;
}

/* The bounds of a pointer argument. The smallest access that the kernel makes through the pointer
 * is valid at offsets from `base` that are below `limit`. */
typedef struct {
    uint64_t base, limit;
} cuw_bounds;

/* The parameter that instrumentation adds to a kernel. An access within its pointer's bounds is
 * valid. All other accesses are looked up in the block table. */
typedef struct {
    uint64_t launch_word; /* If this is 0, every access passes. */
    uint64_t outdated;    /* The address of a byte that is nonzero once `bounds` is stale, or 0. */
    /* A sample of threads in the grid's middle block reports which bounds they used, among those
     * with a bit in `watched`. They write `id` to the upper half of the word at `witness`, and the
     * bits to its lower half. This shows whether a pointer was also used inside its own block. */
    uint64_t witness;
    uint32_t watched, id;
    /* Only the first `pointer_count` of a cuw_checked_kernel are passed. */
    cuw_bounds bounds[CUW_MOST_BOUNDS];
} cuw_check_parameter;

/* A site word identifies an access. From the top, it holds 32 bits of the module's hash, 24 bits of
 * the site's number, and these flags. */
enum {
    CUW_SITE_ALIGNMENT = 7, /* The mask for the base 2 logarithm of the alignment. */
    CUW_SITE_VARIABLE = 8,  /* The pointer and the size describe a variable. */
    CUW_SITE_ARGUMENT = 16, /* The pointer is a kernel argument. */
    CUW_SITE_GENERIC = 32,
    CUW_SITE_SHARED = 64, /* The address may be anywhere in shared memory. */
    CUW_SITE_VALUE = 128, /* The access stored a NaN or an infinity; its address is not checked. */
    CUW_SITE_NUMBER_SHIFT = 8,
    CUW_MOST_SITES = 1 << 24
};

typedef enum {
    /* An access with one of these faults is skipped. */
    CUW_FAULT_MISALIGNED = 1,
    CUW_FAULT_OUTSIDE_VARIABLE,
    CUW_FAULT_OUTSIDE_SHARED,
    CUW_FAULT_NO_LIVE_BLOCK,
    /* An access with one of these faults is performed. Only CUW_FAULT_OTHER_BLOCK is counted,
     * because a correct program may cause the others. */
    /* The pointer is the base of one block, but the address is in another. */
    CUW_FAULT_OTHER_BLOCK,
    CUW_FAULT_SHIFTED, /* The pointer lies outside the block that it is used to access. */
    CUW_FAULT_UNKNOWN, /* Neither the pointer nor the address lies in a block. */
    CUW_FAULT_STORES_INFINITY,
    CUW_FAULT_STORES_NAN
} cuw_fault_type;

/* Says which object a fault belongs to, when that is known only at run time. It is 0 if the site
 * names the object, and otherwise a variable's symbol number plus 1, or one of the values below. */
typedef uint32_t cuw_given_variable;
#define CUW_LIVE_HEAP_BLOCK UINT32_MAX
#define CUW_FREED_HEAP_BLOCK (UINT32_MAX - 1)
#define CUW_WRONG_FREE (UINT32_MAX - 2) /* The fault is a call of free, not an access. */

/* The hash table in which heap_checks.ptx records the blocks of the device's malloc. An empty slot
 * is 0. From the top, a used slot holds bits 4 to 34 of the block's base, one bit that is set once
 * the block is freed, and the 32-bit size. */
typedef struct {
    /* The range of all blocks so far. The lower end is stored as its bitwise complement. */
    uint64_t lowest_complement, highest;
    uint32_t levels, unused;
    uint64_t slots[1 << 20];
} cuw_heap_map;

/* The first fault of one type at one site, since the host last cleared its slot. */
typedef struct {
    uint64_t key; /* The kernel writes this last. Its top bits are the launch's id. */
    uint64_t site, address, pointer;
    /* For a variable this is its size, with a cuw_given_variable in the upper half. For a shifted
     * pointer it is the base of the block that was used. */
    uint64_t size;
    uint32_t bytes, type;
    uint32_t thread; /* The thread's index, as x | y << 11 | z << 22. */
    uint32_t block_x;
    uint16_t block_y, block_z;
    uint32_t has_ended_kernel; /* The kernel kept making this fault, and so was made to trap. */
} cuw_device_fault;

enum { CUW_FAULT_SLOTS = 2048 };

/* Counts the faults of one slot of the log. It lies in device memory, because kernels update it
 * with atomic operations. */
typedef struct {
    uint64_t key, count; /* `count` covers only the launch whose id is in `key`. */
    /* These two detect a kernel that keeps faulting. `since` holds the newest launch's id in its
     * top bits, and below that the complement of the time of that launch's first fault, in
     * milliseconds. `total` counts the faults of all launches. */
    uint64_t since, total;
} cuw_fault_counter;

/* The fault log. It lies in pinned memory, so the host can poll it cheaply and can still read it
 * after the context has failed. */
typedef struct {
    cuw_device_fault faults[CUW_FAULT_SLOTS];
    uint32_t has_news, has_lost;
    /* A kernel sets this when a block does not fit into the heap's map, and stops using the map. */
    uint32_t has_lost_heap;
} cuw_fault_log;

_Static_assert(sizeof(cuw_device_fault) == 64, "checks.ptx relies on it");
_Static_assert(offsetof(cuw_fault_log, has_lost_heap) == 131080 &&
                   offsetof(cuw_heap_map, slots) == 24,
               "heap_checks.ptx relies on it");

#endif
