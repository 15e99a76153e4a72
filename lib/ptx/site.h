/* Describes a site, which is a memory access in a module's text, and the origin of its address. */
#ifndef CUW_PTX_SITE_H
#define CUW_PTX_SITE_H

#include "ptx/instructions.h"
#include <inttypes.h>

/* A 64-bit word within a function's parameters, which may hold a pointer. */
typedef struct {
    /* The parameter's index, and the byte offset within the parameter. */
    uint16_t parameter, offset;
    uint16_t narrowest; /* The size in bytes of the smallest access through this pointer. */
} cuw_argument_word;

typedef struct {
    const cuw_ptx_function *function;
    unsigned location;
    cuw_ptx_effect effect;
    const cuw_ptx_symbol *variable; /* The variable that is accessed, or null. */
    int pointer;                    /* The index among the kernel's pointer arguments, or -1. */
    cuw_argument_word argument; /* The argument that holds the pointer, if `pointer` is not -1. */
    cuw_ptx_strength strength;
    cuw_ptx_scope scope;
    bool acquires;        /* The access acts as if a fence followed it. */
    bool is_non_coherent; /* The access uses the read-only cache, as __ldg and textures do. */
    cuw_ptx_copy_queue copy_queue;
    bool gives_a_value; /* The access is a load, or an atomic operation whose result is read. */
} cuw_check_site;

typedef struct {
    const cuw_ptx_module *module;
    const cuw_ptx_function *function;
    size_t location;
} cuw_code_place;

/* The maximum depth of a device call stack that is stored as an array of cuw_code_place. */
enum { CUW_DEEPEST_PLACE = 32 };

/* The message for an invalid call of the device's free. Its argument is the address. */
#define CUW_WRONG_FREE_FORMAT "frees 0x%" PRIx64 ", which is no live block of the device's malloc"

#endif
