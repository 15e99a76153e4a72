/* Splits PTX text into tokens. */
#include "ptx/lexer.h"
#include <stdlib.h>

static bool is_word_character(char c) {
    return (unsigned)((c | 0x20) - 'a') < 26 || (unsigned)(c - '0') < 10 || c == '_' || c == '$' ||
           c == '%' || c == '.';
}

/* Returns the position after the closing quote, or the end of the line if the quote is missing. */
static const char *end_of_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == '"');
}

static void blank_comments(char *at) {
    while ((at = strpbrk(at, "/\""))) {
        const char *end = at;
        if (*at == '"') {
            at += end_of_string(at) - at;
        } else if (at[1] == '/') {
            end = strchrnul(at, '\n');
        } else if (at[1] == '*') {
            end = strstr(at + 2, "*/");
            end = end ? end + 2 : strchr(at, '\0');
        } else {
            at++;
        }
        for (; at < end; at++)
            *at = *at == '\n' ? '\n' : ' ';
    }
}

static void advance(cuw_lexer *lexer) {
    const char *at = lexer->taken = lexer->token.at + lexer->token.length;
    while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
        at++;
    const char *end = at;
    while (is_word_character(*end) || (end > at && *end == ':' && end[1] == ':'))
        end += 1 + (*end == ':');
    if (end == at && *at)
        end = *at == '"' ? end_of_string(at) : at + 1;
    lexer->token = (cuw_span){at, (int)(end - at)};
}

cuw_lexer cuw_lexer_open(cuw_arena *arena, const char *text, size_t bytes) {
    if (bytes > CUW_PTX_MAX_BYTES)
        cuw_arena_fail(arena, "the PTX is larger than %zu MiB", CUW_PTX_MAX_BYTES / CUW_MIB);
    char *copy = memcpy(cuw_arena_alloc(arena, bytes + 1, 1), text, bytes);
    blank_comments(copy);
    cuw_lexer lexer = {arena, copy, copy, {copy, strncmp(copy, "\xef\xbb\xbf", 3) ? 0 : 3}};
    advance(&lexer);
    return lexer;
}

cuw_lexer cuw_lexer_at(cuw_arena *arena, const char *token) {
    cuw_lexer lexer = {arena, token, token, {token, 0}};
    advance(&lexer);
    return lexer;
}

void cuw_lexer_fail(const cuw_lexer *lexer, const char *wanted) {
    int line = 1;
    for (const char *at = lexer->start; at < lexer->token.at; at++)
        line += *at == '\n';
    if (!lexer->token.length)
        cuw_arena_fail(lexer->arena, "line %d: expected %s, but the PTX ends", line, wanted);
    cuw_arena_fail(lexer->arena, "line %d: expected %s, but found \"%.*s\"", line, wanted,
                   (int)cuw_min((size_t)lexer->token.length, 60), lexer->token.at);
}

cuw_span cuw_lexer_take(cuw_lexer *lexer) {
    cuw_span token = lexer->token;
    if (!token.length)
        cuw_lexer_fail(lexer, "another token");
    advance(lexer);
    return token;
}

bool cuw_lexer_at_word(const cuw_lexer *lexer) {
    return is_word_character(*lexer->token.at);
}

cuw_span cuw_lexer_take_word(cuw_lexer *lexer) {
    if (!cuw_lexer_at_word(lexer))
        cuw_lexer_fail(lexer, "a name");
    return cuw_lexer_take(lexer);
}

bool cuw_span_integer(cuw_span word, uint64_t *value) {
    char *end;
    if (*word.at < '0' || *word.at > '9')
        return false;
    bool binary = word.length > 2 && (word.at[1] | 0x20) == 'b';
    *value = strtoull(word.at + (binary ? 2 : 0), &end, binary ? 2 : 0);
    return end + (*end == 'U') == word.at + word.length;
}

uint64_t cuw_lexer_take_integer(cuw_lexer *lexer) {
    uint64_t value;
    if (!cuw_span_integer(lexer->token, &value))
        cuw_lexer_fail(lexer, "an integer");
    advance(lexer);
    return value;
}

bool cuw_lexer_accept(cuw_lexer *lexer, const char *token) {
    bool next = cuw_span_is(lexer->token, token);
    if (next)
        advance(lexer);
    return next;
}

void cuw_lexer_expect(cuw_lexer *lexer, const char *token) {
    if (!cuw_lexer_accept(lexer, token))
        cuw_lexer_fail(lexer, token);
}
