/* Small modules of PTX for tests. */
#ifndef TESTS_PTX_SAMPLE_H
#define TESTS_PTX_SAMPLE_H

#include "ptx/instructions.h"
#include "support/test.h"

#define PTX_HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

static cuw_arena test_arena;

/* A kernel `k` with that body. Valid until the next call. */
static inline const char *module_with(const char *body) {
    static char text[8192];
    snprintf(text, sizeof text,
             PTX_HEADER ".global .align 4 .b8 table[64];\n"
                        ".visible .entry k(.param .u64 a, .param .align 8 .b8 b[16]) {\n"
                        ".reg .pred %%p<4>; .reg .b32 %%r<10>; .reg .b64 %%rd<10>;\n%s\n}\n",
             body);
    return text;
}

/* Returns the error, which is empty if there is none. */
static inline const char *try_parse(const char *text, cuw_ptx_module *module) {
    *test_arena.error = '\0';
    if (!setjmp(test_arena.failure))
        cuw_ptx_parse(&test_arena, text, strlen(text), module);
    return test_arena.error;
}

#endif
