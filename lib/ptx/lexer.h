/* PTX's tokens: words (with their dots and colons), strings, and single marks. */
#ifndef CUW_PTX_LEXER_H
#define CUW_PTX_LEXER_H

#include "ptx/module.h"

typedef struct {
    cuw_arena *arena;
    const char *start, *taken; /* of the text; the end of the last token that was taken */
    cuw_span token;            /* the next one; empty at the end */
} cuw_lexer;

/* Works on a copy of the text. */
cuw_lexer cuw_lexer_open(cuw_arena *arena, const char *text, size_t bytes);
/* Reads again from a token in the copy that an earlier lexer has made. */
cuw_lexer cuw_lexer_at(cuw_arena *arena, const char *token);
_Noreturn void cuw_lexer_fail(const cuw_lexer *lexer, const char *wanted);

/* These fail at the end of the text, or at another token than is wanted. */
cuw_span cuw_lexer_take(cuw_lexer *lexer);
cuw_span cuw_lexer_take_word(cuw_lexer *lexer);
uint64_t cuw_lexer_take_integer(cuw_lexer *lexer);
void cuw_lexer_expect(cuw_lexer *lexer, const char *token);

/* Takes the token if it is the next. */
bool cuw_lexer_accept(cuw_lexer *lexer, const char *token);
bool cuw_lexer_at_word(const cuw_lexer *lexer);

static inline cuw_span cuw_lexer_since(const cuw_lexer *lexer, const char *from) {
    return (cuw_span){from, (int)(lexer->taken - from)};
}

/* False if the word is not an integer. */
bool cuw_span_integer(cuw_span word, uint64_t *value);

#endif
