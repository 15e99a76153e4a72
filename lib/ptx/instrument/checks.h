/* What instrumented kernels and the host exchange. checks.ptx has the same offsets and numbers. */
#ifndef CUW_PTX_INSTRUMENT_CHECKS_H
#define CUW_PTX_INSTRUMENT_CHECKS_H

#include "base/base.h"

/* [start, stop) is a block with its padding, and `size` is 0 once that is freed. */
typedef struct {
    uint64_t start, stop, base, size;
} cuw_table_entry;

/* The base of an entry for the program's static data and heap, which a GPU may be able to use. */
enum { CUW_HOST_ENTRY = 1 };

/* The entries are sorted. The first starts at 0, and one that starts at UINT64_MAX follows the
 * last. */
typedef struct {
    uint64_t entries, count;
    uint64_t counters, log; /* the addresses of a cuw_fault_counter array, and of a cuw_fault_log */
    uint64_t is_off, unused; /* the first lets every access to global memory pass */
} cuw_table_header;

enum { CUW_LAUNCH_ID_BITS = 24, CUW_MOST_BOUNDS = 64 };

/* A table's header is aligned to 256 bytes, so one word holds its address and the launch's id. */
static inline uint64_t cuw_launch_word(uint64_t header, uint32_t id) {
    return header << (CUW_LAUNCH_ID_BITS - 8) | id;
}

/* The pointer's narrowest access is right at the offsets below `limit`. */
typedef struct {
    uint64_t base, limit;
} cuw_bounds;

/* The parameter that is added to a kernel. An access within its pointer's bounds is right; the
 * table decides about all others. */
typedef struct {
    uint64_t launch_word; /* 0 lets every access pass */
    uint64_t outdated;    /* the address of a byte that tells if the bounds are outdated, or 0 */
    /* If some threads of the middle block use the bounds that have a bit in `watched`, the word at
     * `witness` becomes the id, followed by those 32 bits. */
    uint64_t witness;
    uint32_t watched, id;
    cuw_bounds bounds[CUW_MOST_BOUNDS]; /* as many as the kernel wants */
} cuw_check_parameter;

/* A site's word: 32 bits of its module's hash, 24 of its number, and these. */
enum {
    CUW_SITE_ALIGNMENT = 7, /* as a power of two */
    CUW_SITE_VARIABLE = 8,  /* the pointer and the size are a variable's */
    CUW_SITE_ARGUMENT = 16, /* the pointer is a kernel's argument */
    CUW_SITE_GENERIC = 32,
    CUW_SITE_SHARED = 64, /* the address is anywhere in shared memory */
    CUW_SITE_VALUE = 128, /* the access is not judged, but has stored a NaN or an infinity */
    CUW_SITE_NUMBER_SHIFT = 8,
    CUW_MOST_SITES = 1 << 24
};

typedef enum {
    /* Left out. */
    CUW_FAULT_MISALIGNED = 1,
    CUW_FAULT_OUTSIDE_VARIABLE,
    CUW_FAULT_OUTSIDE_SHARED,
    CUW_FAULT_NO_LIVE_BLOCK,
    /* Carried out. All but the first are not counted, since a correct program may make them. */
    CUW_FAULT_OTHER_BLOCK, /* than the one whose base the pointer is */
    CUW_FAULT_SHIFTED,     /* the pointer lies outside the block that it is used for */
    CUW_FAULT_UNKNOWN,     /* neither the pointer nor the address lies in a block */
    CUW_FAULT_STORES_INFINITY,
    CUW_FAULT_STORES_NAN
} cuw_fault_type;

/* Says which object a fault belongs to, when that is known only at run time. It is 0 if the site
 * names the object, and otherwise a variable's symbol number plus 1, or one of the values below. */
typedef uint32_t cuw_given_variable;
#define CUW_LIVE_HEAP_BLOCK UINT32_MAX
#define CUW_FREED_HEAP_BLOCK (UINT32_MAX - 1)
#define CUW_WRONG_FREE (UINT32_MAX - 2) /* The fault is a call of free, and no access. */

/* The blocks of the device's malloc, which heap_checks.ptx records. A slot is 0, or has bits 4 to
 * 34 of a block's base, then whether it is freed, and then 32 bits of its size. */
typedef struct {
    uint64_t lowest_complement, highest; /* of all addresses that blocks have had */
    uint32_t levels, unused;
    uint64_t slots[1 << 20];
} cuw_heap_map;

/* The first fault of one type at one site, since the host last cleared its slot. */
typedef struct {
    uint64_t key; /* written last; its top bits are the launch's id */
    uint64_t site, address, pointer;
    /* For a variable this is its size, with a cuw_given_variable in the upper half. For a shifted
     * pointer it is the base of the block that was used. */
    uint64_t size;
    uint32_t bytes, type;
    uint32_t thread; /* x, y << 11 and z << 22 */
    uint32_t block_x;
    uint16_t block_y, block_z;
    uint32_t has_ended_kernel; /* The kernel kept making this fault, and so was made to trap. */
} cuw_device_fault;

enum { CUW_FAULT_SLOTS = 2048 };

/* In device memory, for its atomic operations. */
typedef struct {
    uint64_t key, count; /* Only the key's launch is counted here. */
    /* These two tell when a kernel keeps faulting. The first has the newest launch's id, above the
     * complement of the millisecond of its first fault. The second counts in all launches. */
    uint64_t since, total;
} cuw_fault_counter;

/* In pinned memory, so that it costs nothing to poll and can be read after a context has failed. */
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
