/* Splits PTX into tokens: words (including any dots and "::"), strings, and single punctuation
 * characters. */
#ifndef CUW_PTX_LEXER_H
#define CUW_PTX_LEXER_H

#include "ptx/module.h"

typedef struct {
    cuw_arena *arena;
    /* The start of the text, and the end of the last token that was consumed. */
    const char *start, *taken;
    cuw_span token; /* The next token; empty at the end of the text. */
} cuw_lexer;

/* Starts a lexer on a copy of the text, in which comments are replaced by spaces. */
cuw_lexer cuw_lexer_open(cuw_arena *arena, const char *text, size_t bytes);
/* Starts a lexer at a token inside the copy that cuw_lexer_open made. */
cuw_lexer cuw_lexer_at(cuw_arena *arena, const char *token);
_Noreturn void cuw_lexer_fail(const cuw_lexer *lexer, const char *wanted);

/* These functions consume one token. They fail through the arena at the end of the text, or if the
 * token is not of the expected kind. */
cuw_span cuw_lexer_take(cuw_lexer *lexer);
cuw_span cuw_lexer_take_word(cuw_lexer *lexer);
uint64_t cuw_lexer_take_integer(cuw_lexer *lexer);
void cuw_lexer_expect(cuw_lexer *lexer, const char *token);

/* Consumes the next token and returns true if that token equals `token`. */
bool cuw_lexer_accept(cuw_lexer *lexer, const char *token);
bool cuw_lexer_at_word(const cuw_lexer *lexer);

static inline cuw_span cuw_lexer_since(const cuw_lexer *lexer, const char *from) {
    return (cuw_span){from, (int)(lexer->taken - from)};
}

/* Parses an integer literal. Returns false if the word is not an integer. */
bool cuw_span_integer(cuw_span word, uint64_t *value);

#endif
