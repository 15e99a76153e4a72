/* An access in the text of a module, and where its address comes from. */
#ifndef CUW_PTX_SITE_H
#define CUW_PTX_SITE_H

#include "ptx/instructions.h"
#include <inttypes.h>

/* A word of a kernel's parameters. */
typedef struct {
    uint16_t parameter, offset; /* both from 0 */
    uint16_t narrowest;         /* the fewest bytes that are accessed through it at once */
} cuw_argument_word;

typedef struct {
    const cuw_ptx_function *function;
    unsigned location;
    cuw_ptx_effect effect;
    const cuw_ptx_symbol *variable; /* or null */
    int pointer;                    /* among its kernel's, or -1 */
    cuw_argument_word argument;     /* if so */
    cuw_ptx_strength strength;
    cuw_ptx_scope scope;
    bool acquires;        /* It has the effect of a fence after it. */
    bool is_non_coherent; /* It reads through the read-only cache, as __ldg and textures do. */
    cuw_ptx_copy_queue copy_queue;
    bool gives_a_value; /* It is a load, or an atomic operation whose result is read. */
} cuw_check_site;

typedef struct {
    const cuw_ptx_module *module;
    const cuw_ptx_function *function;
    size_t location;
} cuw_code_place;

enum { CUW_DEEPEST_PLACE = 32 };

/* What a thread does, given the address, when it misuses the device's free. */
#define CUW_WRONG_FREE_FORMAT "frees 0x%" PRIx64 ", which is no live block of the device's malloc"

#endif
