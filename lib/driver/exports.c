/* Defines every function that the real driver exports. The build generates the list from the
 * toolkit. The definitions are weak, so that startup.c can override the functions that work before
 * cuInit. */
#include "driver/calls.h"
#include <string.h>

#define EXPORT(symbol, name, is_per_thread)                                   \
    __attribute__((weak, visibility("hidden"))) cuw_word_function sim_##name; \
    __attribute__((weak, visibility("default"))) cuw_word_function symbol;    \
    int symbol(CUW_WORD_PARAMETERS) {                                         \
        return sim_enter(#name, sim_##name, is_per_thread, CUW_WORD_ARRAY);   \
    }
/* NOLINTBEGIN(readability-redundant-declaration) */
#include "driver_functions.def"
/* NOLINTEND(readability-redundant-declaration) */
#undef EXPORT

cuw_word_function *sim_exported(const char *symbol) {
#define EXPORT(symbol, name, is_per_thread) {#symbol, symbol},
    static const struct {
        const char *symbol;
        cuw_word_function *function;
    } all[] = {
#include "driver_functions.def"
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (!strcmp(all[i].symbol, symbol))
            return all[i].function;
    return NULL;
}
