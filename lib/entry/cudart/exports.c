/* Defines every function that the real runtime exports. The build lists them from the toolkit. The
 * definitions are weak, because a function that does not return a status is defined elsewhere. */
#include "entry/cudart/calls.h"

#define EXPORT(symbol, name, is_per_thread)                                                 \
    __attribute__((weak, visibility("hidden"))) cuw_word_function rt_##name;                \
    __attribute__((weak, visibility("hidden"))) extern const bool rt_has_no_context_##name; \
    __attribute__((weak, visibility("default"))) cuw_word_function symbol;                  \
    int symbol(CUW_WORD_PARAMETERS) {                                                       \
        return rt_enter(#name, rt_##name, !&rt_has_no_context_##name, is_per_thread,        \
                        CUW_WORD_ARRAY);                                                    \
    }
/* NOLINTBEGIN(readability-redundant-declaration) */
#include "runtime_functions.def"
/* NOLINTEND(readability-redundant-declaration) */
