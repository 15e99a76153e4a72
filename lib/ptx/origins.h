/* Pointer provenance: finds which pointer each address in a function was computed from. Such a
 * starting pointer is called a root. origins.c describes the algorithm. */
#ifndef CUW_PTX_ORIGINS_H
#define CUW_PTX_ORIGINS_H

#include "ptx/instructions.h"

typedef enum {
    CUW_ROOT_ARGUMENT, /* A 64-bit word of a kernel's parameters. */
    CUW_ROOT_VARIABLE,
    CUW_ROOT_LOADED /* Any other 64-bit result that is not arithmetic, such as that of a load. */
} cuw_root_kind;

typedef struct {
    cuw_root_kind kind;
    const cuw_ptx_symbol *symbol; /* The parameter or the variable; null for a loaded root. */
    int64_t offset;               /* The byte offset within the parameter. */
    bool in_loop;                 /* The statement that loads the root may run more than once. */
    /* If the root is loaded from a parameter of a device function, that parameter's position, from
     * 1; otherwise 0. */
    int parameter;
} cuw_root;

enum { CUW_MOST_ROOTS = 4 };

/* The lattice of the analysis. Merging two kinds gives the later one. */
typedef enum {
    CUW_FROM_UNSET,
    CUW_FROM_INTEGER,
    CUW_FROM_ROOTS,
    CUW_FROM_UNKNOWN,   /* The value has too many roots, or is made of some bits of a pointer. */
    CUW_FROM_DIFFERENCE /* A difference of pointers. Adding it to one pointer may give the other. */
} cuw_provenance_kind;

typedef struct {
    uint8_t kind, count;
    bool is_pointer; /* The value is certainly a pointer. Otherwise a root may be an integer. */
    /* The value may come from an earlier execution of the root's load than the latest one. */
    bool is_loose;
    /* The value is an integer but not a literal, so it may be a packed pointer. */
    bool is_computed;
    unsigned roots[CUW_MOST_ROOTS];
} cuw_provenance;

typedef struct {
    cuw_provenance provenance;
    unsigned definitions;
    const cuw_ptx_statement *defined_by;
} cuw_register_facts;

typedef struct {
    size_t root_count;
    cuw_root *roots;
    cuw_register_facts *registers;
    /* Indexed by statement and operand: 1 plus the index of the root that the operand defines or
     * names, or 0 if there is none. */
    unsigned **made;
} cuw_origins;

void cuw_origins_find(cuw_arena *arena, const cuw_ptx_function *function, cuw_origins *origins);
/* Returns the provenance of an operand of the statement with the index `statement`. */
cuw_provenance cuw_origins_of(const cuw_origins *origins, const cuw_ptx_function *function,
                              size_t statement, const cuw_ptx_operand *operand);
/* If the operand is always a variable's address plus a constant, returns the variable and sets
 * *offset to the constant. Otherwise returns null. */
const cuw_ptx_symbol *cuw_origins_constant(const cuw_origins *origins,
                                           const cuw_ptx_operand *operand, int64_t *offset);

/* Tells whether the access may have been widened to the aligned word that contains the intended
 * bytes, which is how atomic operations on one or two bytes are compiled. Such a word may extend
 * outside the object. With -G the caller of the atomic function aligns the pointer, so every
 * generic 4-byte atomic in a device function counts. */
bool cuw_origins_widens(const cuw_origins *origins, const cuw_ptx_function *function,
                        const cuw_ptx_access *access);

/* Tells whether the access is aligned and at a constant offset inside a variable, so that it needs
 * no run-time check. */
bool cuw_origins_is_statically_safe(const cuw_origins *origins, const cuw_ptx_access *access);
/* Tells whether accesses in the space `used_as` can be checked against the variable's bounds.
 * Dynamic shared memory qualifies, because the launch gives its size. */
bool cuw_variable_has_bounds(const cuw_ptx_symbol *variable, cuw_ptx_space used_as);

#endif
