/* Parses float literals, and evaluates the initial values of variables. */
#include "base/threads/large_stack.h"
#include "ptx/execute/routines.h"
#include "ptx/lexer.h"
#include <locale.h>
#include <stdlib.h>

static double decimal(const char *text, char **end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double number = strtod_l(text, end, plain);
    freelocale(plain);
    return number;
}

bool cuw_float_literal(cuw_span text, unsigned bits, uint64_t *value) {
    int letter = text.length > 2 && *text.at == '0' ? text.at[1] | 0x20 : 0;
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } number = {0};
    char *end;
    if (letter == 'f' || letter == 'd')
        number.bits = strtoull(text.at + 2, &end, 16);
    else
        number.wide = decimal(text.at, &end);
    if (letter == 'f' && bits == 64)
        number.wide = number.narrow;
    if (letter != 'f' && bits == 32)
        number.narrow = (float)number.wide;
    *value = bits == 32 ? (uint32_t)number.bits : number.bits;
    return text.length && end == text.at + text.length && (bits == 32 || bits == 64);
}

typedef struct {
    cuw_arena arena;
    cuw_lexer lexer;
    const cuw_variable *variable;
    const uint64_t *addresses;
    char *bytes;
    bool is_done;
} reading;

/* Reads an address such as "table+8" or "generic(table)+8". */
static uint64_t read_address(reading *in) {
    bool is_generic = cuw_lexer_accept(&in->lexer, "generic") && cuw_lexer_accept(&in->lexer, "(");
    cuw_definition found =
        cuw_definition_named(in->variable->unit, cuw_lexer_take_word(&in->lexer));
    if (is_generic)
        cuw_lexer_expect(&in->lexer, ")");
    uint64_t offset = cuw_lexer_accept(&in->lexer, "+") ? cuw_lexer_take_integer(&in->lexer) : 0;
    if (!found.symbol) /* An unresolved address is an error only if it is used. */
        return 0;
    if (found.symbol->space == CUW_PTX_SHARED)
        cuw_lexer_fail(&in->lexer, "a variable that has one address");
    return offset + (found.symbol->kind == CUW_PTX_FUNCTION
                         ? CUW_CODE_WINDOW + (uint64_t)found.place * CUW_CODE_UNIT
                         : in->addresses[found.place]);
}

static uint64_t read_element(reading *in, cuw_span type) {
    bool minus = cuw_lexer_accept(&in->lexer, "-");
    unsigned bits = 8 * cuw_ptx_type_bytes(type);
    uint64_t value;
    if (*in->lexer.token.at < '0' || *in->lexer.token.at > '9')
        return read_address(in);
    if (*type.at == 'f' || !cuw_span_integer(in->lexer.token, &value)) {
        if (!cuw_float_literal(cuw_lexer_take(&in->lexer), bits, &value))
            cuw_lexer_fail(&in->lexer, "a number");
        return value ^ (uint64_t)minus << (bits - 1);
    }
    cuw_lexer_take(&in->lexer);
    if (!value || !cuw_lexer_accept(&in->lexer, "("))
        return minus ? -value : value;
    /* A form such as "0xFF00(table)" selects one byte of an address. */
    value = (read_address(in) & value) >> __builtin_ctzll(value);
    cuw_lexer_expect(&in->lexer, ")");
    return value;
}

/* Compilers flatten arrays, so one pair of braces is all that is read. */
static void read_elements(void *data) {
    reading *in = data;
    const cuw_ptx_symbol *symbol = in->variable->symbol;
    size_t size = cuw_ptx_type_bytes(symbol->type), offset = 0;
    if (setjmp(in->arena.failure))
        return;
    in->lexer =
        cuw_lexer_open(&in->arena, symbol->initialiser.at, (size_t)symbol->initialiser.length);
    bool is_list = cuw_lexer_accept(&in->lexer, "{");
    do {
        if (!size || size > sizeof(uint64_t) || offset + size > symbol->bytes)
            return;
        uint64_t value = read_element(in, symbol->type);
        memcpy(in->bytes + offset, &value, size);
        offset += size;
    } while (cuw_lexer_accept(&in->lexer, ","));
    in->is_done = is_list == cuw_lexer_accept(&in->lexer, "}") && !in->lexer.token.length;
}

bool cuw_program_initialise(const cuw_program *program, size_t index, const uint64_t *addresses,
                            void *bytes) {
    reading in = {.variable = &program->variables[index], addresses, bytes};
    if (!in.variable->symbol->initialiser.length)
        return true;
    cuw_on_large_stack(read_elements, &in);
    cuw_arena_free(&in.arena);
    return in.is_done;
}
