/* Forwards a call without knowing its parameter types.
 *
 * On the platforms that CUDA supports, every function that we forward takes at most 14 words of
 * integers, pointers and small structs of these. So one signature serves them all. */
#ifndef CUW_BASE_WORDS_H
#define CUW_BASE_WORDS_H

#include <stdint.h>

enum { CUW_WORDS = 14 };

#define CUW_EACH_WORD(W) \
    W(0), W(1), W(2), W(3), W(4), W(5), W(6), W(7), W(8), W(9), W(10), W(11), W(12), W(13)
#define CUW_WORD_PARAMETER(n) uintptr_t word##n
#define CUW_WORD_ARGUMENT(n) word##n
#define CUW_WORD_STORED(n) words[n]

/* The parameter list of such a function and, for use in its body, an array of the arguments. */
#define CUW_WORD_PARAMETERS CUW_EACH_WORD(CUW_WORD_PARAMETER)
#define CUW_WORD_ARRAY ((uintptr_t[CUW_WORDS]){CUW_EACH_WORD(CUW_WORD_ARGUMENT)})

typedef int cuw_word_function(CUW_WORD_PARAMETERS);

/* The callee really has fewer parameters, of other types, which UBSan would report. */
__attribute__((no_sanitize("undefined"))) static inline int
cuw_words_call(cuw_word_function *function, const uintptr_t *words) {
    return function(CUW_EACH_WORD(CUW_WORD_STORED));
}

#endif
