/* Forwards the runtime calls whose driver equivalents take the same parameters, in types of the
 * same layout. */
#include "base/words.h"
#include "entry/cudart/cudart.h"

enum { NO_STREAM = -1 };

static int forward(cuw_word_function *function, int stream, uintptr_t *words) {
    if (stream != NO_STREAM)
        words[stream] = (uintptr_t)rt_stream((cudaStream_t)words[stream]);
    return cuw_words_call(function, words);
}

#define FORWARD(runtime, driver, stream) FORWARD_EXACTLY(runtime, driver, #driver, stream)
#define FORWARD_EXACTLY(runtime, driver, symbol, stream)                                   \
    __attribute__((visibility("default"))) cuw_word_function to_##runtime __asm__(symbol); \
    cuw_word_function rt_##runtime;                                                        \
    int rt_##runtime(CUW_WORD_PARAMETERS) {                                                \
        return forward(to_##runtime, stream, CUW_WORD_ARRAY);                              \
    }
#define FORWARD_WITHOUT_CONTEXT(runtime, driver)   \
    const bool rt_has_no_context_##runtime = true; \
    FORWARD(runtime, driver, NO_STREAM)
#include "entry/cudart/forwarded.def"
