/* Provenance: which pointer each address in a function was computed from. The analysis ignores the
 * order of statements, which costs little because compilers assign most registers once. */
#ifndef CUW_PTX_ORIGINS_H
#define CUW_PTX_ORIGINS_H

#include "ptx/instructions.h"

typedef enum {
    CUW_ROOT_ARGUMENT, /* a word of a kernel's parameters */
    CUW_ROOT_VARIABLE,
    CUW_ROOT_LOADED /* any other 64-bit result that is not arithmetic */
} cuw_root_kind;

typedef struct {
    cuw_root_kind kind;
    const cuw_ptx_symbol *symbol; /* the parameter or the variable */
    int64_t offset;               /* in the parameter */
    bool in_loop;
    int parameter; /* of a called function, from 1, if the root is loaded from that; or else 0 */
} cuw_root;

enum { CUW_MOST_ROOTS = 4 };

/* In the order in which merging overrides them. */
typedef enum {
    CUW_FROM_UNSET,
    CUW_FROM_INTEGER,
    CUW_FROM_ROOTS,
    CUW_FROM_UNKNOWN,   /* too many roots, or bits of a pointer */
    CUW_FROM_DIFFERENCE /* of pointers, which added to one of them gives the other */
} cuw_provenance_kind;

typedef struct {
    uint8_t kind, count;
    bool is_pointer;  /* for certain; otherwise a root may be an integer */
    bool is_loose;    /* it may come from an earlier run of the load than the latest */
    bool is_computed; /* an integer that is no literal, and so may be a packed pointer */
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
    unsigned **made; /* for each statement and operand, the root that it makes or names, plus 1 */
} cuw_origins;

void cuw_origins_find(cuw_arena *arena, const cuw_ptx_function *function, cuw_origins *origins);
/* The provenance of an operand of the function's statement with that index. */
cuw_provenance cuw_origins_of(const cuw_origins *origins, const cuw_ptx_function *function,
                              size_t statement, const cuw_ptx_operand *operand);
/* The variable, if the operand is always its address plus *offset. */
const cuw_ptx_symbol *cuw_origins_constant(const cuw_origins *origins,
                                           const cuw_ptx_operand *operand, int64_t *offset);

/* Whether the access may be to the aligned word around a pointer, as atomic operations on one or
 * two bytes are. Such a word may reach outside the object. With -G a caller aligns the pointer. */
bool cuw_origins_widens(const cuw_origins *origins, const cuw_ptx_function *function,
                        const cuw_ptx_access *access);

/* Whether it is aligned, at a fixed place within a variable. */
bool cuw_origins_is_always_right(const cuw_origins *origins, const cuw_ptx_access *access);
/* Whether accesses in that space can be compared with the variable. Dynamic shared memory has its
 * size from the launch. */
bool cuw_variable_has_bounds(const cuw_ptx_symbol *variable, cuw_ptx_space used_as);

#endif
