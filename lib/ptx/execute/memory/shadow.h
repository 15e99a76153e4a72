/* Shadow memory, which records for each bit of memory whether it is undefined. It is indexed by
 * host address, and any thread may use it. All bits are defined at first. If memory for the shadow
 * runs out, bits stay defined. */
#ifndef CUW_PTX_EXECUTE_MEMORY_SHADOW_H
#define CUW_PTX_EXECUTE_MEMORY_SHADOW_H

#include "ptx/execute/lanes/lanes.h"

/* A flag in an origin: the value was computed, and is not just a copy of never-written memory. */
#define CUW_IS_COMPUTED ((uint32_t)1 << 31)

/* A flag in an origin: the bits are not undefined, but mark a NaN or an infinity. See
 * not_finite.h. */
#define CUW_IS_NOT_FINITE ((uint32_t)1 << 30)

/* The bits that mark a NaN or an infinity of each float type. The mask of a bfloat16 lacks one bit
 * of its exponent, so that it differs from the upper half of a float's mask. */
enum { CUW_HALF_EXPONENT = 0x7c00, CUW_BFLOAT_EXPONENT = 0x7f00, CUW_FLOAT_EXPONENT = 0x7f800000 };
#define CUW_DOUBLE_EXPONENT ((uint64_t)0x7ff << 52)

/* The undefined bits of a value of up to eight bytes, and their origin: a number that tells the
 * value watcher where they came from. Memory has one origin for each four bytes, which is 0 until a
 * kernel has stored an undefined value there. */
typedef struct {
    uint64_t bits;
    uint32_t origin;
} cuw_undefined;

static inline bool cuw_is_not_finite(cuw_undefined value) {
    return value.bits && value.origin & CUW_IS_NOT_FINITE;
}

/* Marks the bytes as never written, or as defined. */
void cuw_shadow_set(uintptr_t host, size_t bytes, bool is_undefined);
void cuw_shadow_copy(uintptr_t to, uintptr_t from, size_t bytes);

/* The next four functions take only aligned accesses. cuw_shadow_any tells whether any of the
 * lanes' bits is undefined or marked. */
cuw_undefined cuw_shadow_load(uintptr_t host, unsigned bytes);
void cuw_shadow_store(uintptr_t host, unsigned bytes, cuw_undefined value);
bool cuw_shadow_any(cuw_rows hosts);
void cuw_shadow_define(cuw_rows hosts);

bool cuw_shadow_is_defined(uintptr_t host, size_t bytes);

/* If all the bytes are defined, this returns the current cuw_shadow_version, and the bytes are
 * certain to stay defined until that variable changes. Otherwise it returns 0, which is never a
 * version. */
uint64_t cuw_shadow_certify(uintptr_t host, size_t bytes);
extern _Atomic uint64_t cuw_shadow_version;

/* Returns false if the bytes lie in pages that are known to be wholly defined. */
bool cuw_shadow_may_be_undefined(uintptr_t host, size_t bytes);

/* Counts the bytes that hold computed undefined values, and finds the first with its origin. */
size_t cuw_shadow_find_computed(uintptr_t host, size_t bytes, uintptr_t *first, uint32_t *origin);

typedef struct {
    uintptr_t host;
    unsigned bytes;
    uint32_t number; /* The number that the birth watcher gave to its birth. */
} cuw_marked_float;

/* Finds the first marked NaN or infinity that ends within the bytes. Returns false if there is
 * none.
 */
bool cuw_shadow_find_not_finite(uintptr_t host, size_t bytes, cuw_marked_float *found);

#endif
