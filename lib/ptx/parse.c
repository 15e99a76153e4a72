/* A recursive-descent parser for PTX. It has no list of opcodes, so it also parses instructions
 * that future PTX versions add. */
#include "base/assert.h"
#include "ptx/lexer.h"
#include "ptx/scopes.h"
#include <stdlib.h>

enum { RECENT_LOCATIONS = 1 << 12 };

typedef struct {
    cuw_lexer lexer;
    cuw_arena *arena;
    cuw_scopes scopes;
    cuw_ptx_module *module;
    cuw_ptx_function *function; /* The function that is being parsed, or null. */
    bool is_debug;              /* The latest .target directive has the "debug" option. */
    unsigned location;
    unsigned recent[RECENT_LOCATIONS]; /* The latest location for each hash of a source position. */
    cuw_ptx_operand operands[CUW_PTX_MAX_OPERANDS + 1];
} parser;

static bool next_is(const parser *in, const char *token) {
    return cuw_span_is(in->lexer.token, token);
}

static bool accept(parser *in, const char *token) {
    return cuw_lexer_accept(&in->lexer, token);
}

static void skip_past(parser *in, const char *token) {
    while (!accept(in, token))
        cuw_lexer_take(&in->lexer);
}

/* Reads words such as ".extern .shared .align 16 .b8", with or without blanks between them. */
static cuw_ptx_symbol parse_qualifiers(parser *in) {
    cuw_ptx_symbol symbol = {.kind = CUW_PTX_VARIABLE};
    size_t lanes = 1;
    bool of_pointee = false;
    while (*in->lexer.token.at == '.' && !next_is(in, ".entry") && !next_is(in, ".func")) {
        cuw_span word = cuw_lexer_take(&in->lexer), part = {word.at, 0};
        while ((part.at += part.length + 1) < word.at + word.length) {
            const char *dot = memchr(part.at, '.', (size_t)(word.at + word.length - part.at));
            part.length = (int)((dot ? dot : word.at + word.length) - part.at);
            for (cuw_ptx_space space = CUW_PTX_GLOBAL; !symbol.space && space <= CUW_PTX_REG;
                 space++)
                symbol.space = cuw_span_is(part, cuw_ptx_space_names[space]) ? space : 0;
            size_t alignment = cuw_span_is(part, "align") ? cuw_lexer_take_integer(&in->lexer) : 0;
            of_pointee |= cuw_span_is(part, "ptr");
            symbol.alignment = alignment && !of_pointee ? alignment : symbol.alignment;
            symbol.is_extern |= cuw_span_is(part, "extern");
            symbol.is_visible |= cuw_span_is(part, "visible") || cuw_span_is(part, "weak") ||
                                 cuw_span_is(part, "common");
            if (!symbol.bytes && (symbol.bytes = cuw_ptx_type_bytes(part)))
                symbol.type = part;
            if (part.length == 2 && *part.at == 'v' && strchr("248", part.at[1]))
                lanes = (size_t)(part.at[1] - '0');
            while (cuw_span_is(part, "attribute") && !accept(in, ")"))
                symbol.is_managed |= cuw_span_is(cuw_lexer_take(&in->lexer), ".managed");
        }
    }
    symbol.bytes *= lanes;
    symbol.alignment = cuw_max(symbol.alignment ? symbol.alignment : symbol.bytes, 1);
    return symbol;
}

static void number_registers(parser *in, cuw_ptx_symbol *symbol) {
    uint64_t count = 1;
    if (!in->function)
        cuw_lexer_fail(&in->lexer, "registers only in a function");
    if (accept(in, "<")) {
        symbol->count = (unsigned)(count = cuw_lexer_take_integer(&in->lexer));
        cuw_lexer_expect(&in->lexer, ">");
    }
    symbol->kind = CUW_PTX_REGISTER;
    symbol->index = (unsigned)in->function->register_count;
    in->function->register_count = cuw_add(in->function->register_count, cuw_max(count, 1));
    if (in->function->register_count > CUW_PTX_MAX_REGISTERS)
        cuw_arena_fail(in->arena, "a function has more than %d registers", CUW_PTX_MAX_REGISTERS);
}

static cuw_ptx_symbol *declare(parser *in, cuw_ptx_symbol symbol) {
    cuw_ptx_symbol *declared = cuw_scopes_declare(&in->scopes, &symbol);
    if (symbol.kind != CUW_PTX_REGISTER) {
        declared->number = (unsigned)in->module->symbol_count;
        *CUW_APPEND(in->arena, in->module->symbols, in->module->symbol_count) = declared;
    }
    return declared;
}

/* Returns the function that has been declared with this name so far, or null. */
static cuw_ptx_symbol *function_named(const parser *in, cuw_span name) {
    cuw_ptx_operand found = {name};
    cuw_scopes_resolve(&in->scopes, &found, false);
    return found.kind == CUW_PTX_FUNCTION ? (cuw_ptx_symbol *)found.symbol : NULL;
}

static cuw_ptx_symbol *parse_declarator(parser *in, cuw_ptx_symbol symbol) {
    symbol.name = cuw_lexer_take_word(&in->lexer);
    if (symbol.space == CUW_PTX_REG)
        number_registers(in, &symbol);
    while (accept(in, "[")) {
        symbol.bytes =
            next_is(in, "]") ? 0 : cuw_bytes(symbol.bytes, cuw_lexer_take_integer(&in->lexer));
        cuw_lexer_expect(&in->lexer, "]");
    }
    return declare(in, symbol);
}

static cuw_span parse_initialiser(parser *in) {
    const char *from = in->lexer.token.at;
    for (size_t depth = 0; !next_is(in, ";") && (depth || !next_is(in, ","));) {
        cuw_span token = cuw_lexer_take(&in->lexer);
        char mark = *token.at;
        cuw_ptx_symbol *function = mark > '9' || mark == '$' ? function_named(in, token) : NULL;
        if (function)
            function->is_taken = true;
        depth += (size_t)(mark == '{' || mark == '(') - (depth && (mark == '}' || mark == ')'));
    }
    return in->lexer.taken > from ? cuw_lexer_since(&in->lexer, from) : (cuw_span){0};
}

static void parse_variables(parser *in, cuw_ptx_symbol qualifiers) {
    do {
        cuw_ptx_symbol *symbol = parse_declarator(in, qualifiers);
        if (accept(in, "="))
            symbol->initialiser = parse_initialiser(in);
    } while (accept(in, ","));
    cuw_lexer_expect(&in->lexer, ";");
}

/* Reads a file, a line and a column, and returns the slot of `recent` that they hash to. */
static unsigned *parse_position(parser *in, cuw_ptx_location *location) {
    location->file = (unsigned)cuw_lexer_take_integer(&in->lexer);
    location->line = (unsigned)cuw_lexer_take_integer(&in->lexer);
    location->column = (unsigned)cuw_lexer_take_integer(&in->lexer);
    return &in->recent[(location->file * 977 + location->line * 61 + location->column) %
                       RECENT_LOCATIONS];
}

static unsigned add_location(parser *in, cuw_ptx_location location) {
    CUW_ASSERT(!location.inlined_at || location.inlined_at < in->module->location_count);
    *CUW_APPEND(in->arena, in->module->locations, in->module->location_count) = location;
    return (unsigned)in->module->location_count - 1;
}

static void parse_location(parser *in) {
    cuw_ptx_location here = {0}, caller = {0};
    unsigned *slot = parse_position(in, &here);
    if (accept(in, ",")) {
        cuw_lexer_expect(&in->lexer, "function_name");
        here.function = cuw_lexer_take_word(&in->lexer);
        skip_past(in, "inlined_at");
        here.inlined_at = *parse_position(in, &caller);
        const cuw_ptx_location *known = &in->module->locations[here.inlined_at];
        if (known->file != caller.file || known->line != caller.line ||
            known->column != caller.column)
            here.inlined_at = add_location(in, caller);
    }
    *slot = add_location(in, here);
    in->location = here.line || !in->location ? *slot : in->location;
}

static bool ends_operand(const parser *in, size_t parentheses) {
    char mark = *in->lexer.token.at;
    return mark && (strchr(",;]}|", mark) || (mark == ')' && !parentheses));
}

/* Parses a name or an integer, with signs and integer offsets. Anything else is kept as an opaque
 * expression. */
static cuw_ptx_operand parse_operand(parser *in) {
    cuw_ptx_operand operand = {.kind = CUW_PTX_NUMBER, .negated = accept(in, "!")};
    const char *from = in->lexer.token.at;
    bool minus = false, opaque = false;
    size_t parentheses = 0;
    do {
        uint64_t number;
        bool is_name = cuw_lexer_at_word(&in->lexer) && in->lexer.token.at == from;
        cuw_span token = cuw_lexer_take(&in->lexer);
        if (cuw_span_integer(token, &number)) {
            operand.value = (int64_t)((uint64_t)operand.value + (minus ? -number : number));
            minus = false;
        } else if (is_name) {
            operand.kind = *from >= '0' && *from <= '9' ? CUW_PTX_NUMBER : CUW_PTX_NAME;
            operand.text = token;
        } else {
            minus ^= *token.at == '-';
            opaque |= !strchr("+-", *token.at);
            parentheses += (size_t)(*token.at == '(') - (parentheses && *token.at == ')');
        }
    } while (!ends_operand(in, parentheses));
    if (operand.kind == CUW_PTX_NAME)
        cuw_scopes_resolve(&in->scopes, &operand, false);
    if (opaque && *from == '-') { /* The instruction vmad can negate a register. */
        operand = (cuw_ptx_operand){cuw_lexer_since(&in->lexer, from + 1), .negated = true};
        operand.kind = CUW_PTX_NAME;
        cuw_scopes_resolve(&in->scopes, &operand, false);
    }
    if (opaque && operand.kind != CUW_PTX_REGISTER)
        operand = (cuw_ptx_operand){.kind = CUW_PTX_NAME};
    operand.text = operand.text.at ? operand.text : cuw_lexer_since(&in->lexer, from);
    return operand;
}

static uint16_t parse_operands(parser *in, bool has_lists) {
    uint16_t count = 0;
    uint8_t position = 0;
    for (int depth = 0, addresses = 0; !accept(in, ";");) {
        char mark = *in->lexer.token.at;
        bool opens = mark == '[' || mark == '{' || (mark == '(' && has_lists);
        bool closes = mark == ']' || mark == '}' || mark == ')';
        if (count == CUW_PTX_MAX_OPERANDS)
            cuw_lexer_fail(&in->lexer, "the end of an overlong operand list");
        if (opens || closes || mark == ',' || mark == '|') {
            depth += opens - closes;
            addresses += (mark == '[') - (mark == ']');
            position = (uint8_t)(position + (mark == ',' && !depth && position < UINT8_MAX));
            cuw_lexer_take(&in->lexer);
        } else {
            in->operands[count] = parse_operand(in);
            if (in->operands[count].kind == CUW_PTX_FUNCTION && !has_lists)
                function_named(in, in->operands[count].text)->is_taken = true;
            in->operands[count].position = position;
            in->operands[count++].in_address = addresses > 0;
        }
    }
    return count;
}

/* Copies the parsed operands, and the guard that follows them, into the arena. */
static void copy_operands(parser *in, cuw_ptx_statement *statement) {
    size_t count = (size_t)statement->operand_count + statement->guarded;
    statement->operands = memcpy(cuw_arena_alloc(in->arena, count, sizeof *in->operands),
                                 in->operands, count * sizeof *in->operands);
}

static void parse_instruction(parser *in, cuw_ptx_statement *statement) {
    cuw_ptx_operand guard = {.kind = CUW_PTX_NAME, .position = UINT8_MAX};
    if ((statement->guarded = accept(in, "@"))) {
        guard.negated = accept(in, "!");
        guard.text = cuw_lexer_take_word(&in->lexer);
        cuw_scopes_resolve(&in->scopes, &guard, false);
    }
    cuw_span word = cuw_lexer_take_word(&in->lexer);
    if (!statement->guarded && accept(in, ":")) {
        statement->kind = CUW_PTX_LABELLING;
        cuw_scopes_declare(&in->scopes,
                           &(cuw_ptx_symbol){word, CUW_PTX_LABEL,
                                             .index = (unsigned)in->function->statement_count});
        return;
    }
    while (*in->lexer.token.at == '.')
        cuw_lexer_take(&in->lexer);
    word = cuw_lexer_since(&in->lexer, word.at);
    statement->opcode =
        (cuw_span){word.at, (int)cuw_min(strcspn(word.at, ". \t\r\n;"), (size_t)word.length)};
    statement->modifiers =
        (cuw_span){word.at + statement->opcode.length, word.length - statement->opcode.length};
    statement->operand_count = parse_operands(in, cuw_span_is(statement->opcode, "call"));
    in->operands[statement->operand_count] = guard;
    copy_operands(in, statement);
}

static void parse_directive(parser *in, cuw_ptx_statement *statement) {
    statement->kind = CUW_PTX_DIRECTIVE;
    statement->opcode = in->lexer.token;
    if (accept(in, ".branchtargets")) {
        statement->operand_count = parse_operands(in, false);
        copy_operands(in, statement);
    } else if (next_is(in, ".pragma") || next_is(in, ".callprototype") ||
               next_is(in, ".calltargets")) {
        skip_past(in, ";");
    } else {
        parse_variables(in, parse_qualifiers(in));
    }
}

/* Leaves a scope, after resolving the labels that are used from statement `first` on. */
static void close_scope(parser *in, size_t first) {
    for (size_t i = first; i < in->function->statement_count; i++) {
        cuw_ptx_statement *statement = &in->function->statements[i];
        for (int k = 0; k < statement->operand_count; k++)
            if (statement->operands[k].kind == CUW_PTX_NAME)
                cuw_scopes_resolve(&in->scopes, &statement->operands[k], true);
    }
    cuw_scopes_leave(&in->scopes);
}

static void parse_body(parser *in) {
    size_t firsts[CUW_PTX_MAX_NESTING] = {0};
    cuw_ptx_function *function = in->function;
    for (uint8_t depth = 0; depth || !accept(in, "}");) {
        const char *from = in->lexer.token.at;
        cuw_ptx_statement statement = {.location = in->location, .depth = depth};
        if (accept(in, ".loc")) {
            parse_location(in);
            continue;
        }
        if (accept(in, "{")) {
            if (++depth == CUW_PTX_MAX_NESTING)
                cuw_arena_fail(in->arena, "braces nest more than %d deep", CUW_PTX_MAX_NESTING);
            statement.kind = CUW_PTX_BRACE;
            firsts[depth] = function->statement_count;
            in->scopes.depth++;
        } else if (accept(in, "}")) {
            statement.kind = CUW_PTX_BRACE;
            close_scope(in, firsts[depth--]);
        } else if (*from == '.') {
            parse_directive(in, &statement);
        } else if (accept(in, ";")) {
            continue;
        } else {
            parse_instruction(in, &statement);
        }
        statement.text = cuw_lexer_since(&in->lexer, from);
        *CUW_APPEND(in->arena, function->statements, function->statement_count) = statement;
    }
}

static void parse_parameters(parser *in, bool are_results) {
    cuw_ptx_function *function = in->function;
    if (!accept(in, "(") || accept(in, ")"))
        return;
    do {
        cuw_ptx_symbol *symbol = parse_declarator(in, parse_qualifiers(in));
        function->result_count += are_results;
        if (are_results)
            continue;
        symbol->parameter = (int)++function->parameter_count;
        function->parameter_bytes =
            cuw_add(cuw_round_up(function->parameter_bytes, symbol->alignment), symbol->bytes);
    } while (accept(in, ","));
    cuw_lexer_expect(&in->lexer, ")");
}

/* Reads up to three dimensions, and returns their product. Omitted dimensions are 1. */
static size_t parse_extents(parser *in, unsigned extents[3]) {
    for (int i = 0; i < 3; i++)
        extents[i] = !i || accept(in, ",") ? (unsigned)cuw_lexer_take_integer(&in->lexer) : 1;
    return cuw_bytes(cuw_bytes(extents[0], extents[1]), extents[2]);
}

static void parse_tuning(parser *in) {
    cuw_ptx_function *function = in->function;
    if (accept(in, ".pragma"))
        skip_past(in, ";");
    else if (accept(in, ".maxntid"))
        function->most_threads = parse_extents(in, (unsigned[3]){0});
    else if (accept(in, ".reqntid"))
        function->most_threads = parse_extents(in, function->required_block);
    else if (accept(in, ".reqnctapercluster"))
        parse_extents(in, function->required_cluster);
    else if (accept(in, ".maxnreg"))
        function->most_registers = (unsigned)cuw_lexer_take_integer(&in->lexer);
    else if (cuw_span_is(cuw_lexer_take(&in->lexer), ".blocksareclusters"))
        function->blocks_are_clusters = true;
}

static cuw_ptx_function *parse_function(parser *in, const char *from,
                                        const cuw_ptx_symbol *qualifiers) {
    cuw_ptx_function *function = in->function = cuw_arena_alloc(in->arena, 1, sizeof *function);
    function->is_debug = in->is_debug;
    function->is_kernel = cuw_span_is(cuw_lexer_take(&in->lexer), ".entry");
    if (accept(in, ".attribute"))
        skip_past(in, ")");
    /* The function's name follows its results in the text, but must be declared first, in the
     * module's scope. So the results are skipped here and parsed afterwards. */
    cuw_lexer results = in->lexer;
    if (next_is(in, "("))
        skip_past(in, ")");
    function->name = cuw_lexer_take_word(&in->lexer);
    cuw_ptx_symbol *symbol = function_named(in, function->name);
    symbol = symbol ? symbol : declare(in, (cuw_ptx_symbol){function->name, CUW_PTX_FUNCTION});
    symbol->is_extern = qualifiers->is_extern;
    symbol->is_visible = qualifiers->is_visible;
    function->first_symbol = in->module->symbol_count;
    function->symbol = symbol;
    in->lexer = results;
    in->scopes.depth++;
    in->location = 0;
    parse_parameters(in, true);
    cuw_lexer_take_word(&in->lexer);
    parse_parameters(in, false);
    while (!next_is(in, "{") && !next_is(in, ";"))
        parse_tuning(in);
    function->header = cuw_lexer_since(&in->lexer, from);
    if ((function->has_body = *cuw_lexer_take(&in->lexer).at == '{'))
        parse_body(in);
    close_scope(in, 0);
    function->end_symbol = in->module->symbol_count;
    in->function = NULL;
    return function;
}

static char *add_string(parser *in, cuw_span key, size_t capacity) {
    char *text = cuw_arena_alloc(in->arena, capacity + 1, 1);
    *CUW_APPEND(in->arena, in->module->strings, in->module->string_count) =
        (cuw_ptx_string){key, text};
    return text;
}

static void parse_file(parser *in) {
    cuw_span number = cuw_lexer_take_word(&in->lexer), quoted = in->lexer.token;
    if (*quoted.at != '"')
        cuw_lexer_fail(&in->lexer, "a path");
    cuw_lexer_take(&in->lexer);
    char *path = add_string(in, number, (size_t)quoted.length);
    for (const char *at = quoted.at + 1; at < quoted.at + quoted.length - 1; at++) {
        bool octal = *at == '\\' && strspn(at + 1, "01234567") >= 3;
        at += *at == '\\';
        *path++ = (char)(octal ? (at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0') : *at);
        at += octal ? 2 : 0;
    }
    while (accept(in, ","))
        cuw_lexer_take_integer(&in->lexer);
}

/* Parses a debug section, and keeps only the names of inlined functions. */
static void parse_section(parser *in) {
    enum { MAX_NAME = 1000 };
    bool has_names = next_is(in, ".debug_str");
    char *name = NULL;
    size_t length = 0;
    uint64_t byte;
    skip_past(in, "{");
    while (!accept(in, "}")) {
        cuw_span token = cuw_lexer_take(&in->lexer);
        if (has_names && accept(in, ":")) {
            name = add_string(in, token, cuw_min(strcspn(in->lexer.taken, ":}"), MAX_NAME));
            length = 0;
        } else if (name && length < MAX_NAME && cuw_span_integer(token, &byte)) {
            name[length++] = (char)byte;
        }
    }
}

static void parse_target(parser *in) {
    cuw_ptx_module *module = in->module;
    module->target = cuw_lexer_take_word(&in->lexer);
    const char *number = memchr(module->target.at, '_', (size_t)module->target.length);
    module->architecture = number ? (int)(strtoul(number + 1, NULL, 10) % 1000) : 0;
    for (in->is_debug = false; accept(in, ",");)
        in->is_debug |= cuw_span_is(cuw_lexer_take_word(&in->lexer), "debug");
}

static void parse_header(parser *in) {
    cuw_ptx_module *module = in->module;
    cuw_lexer_expect(&in->lexer, ".version");
    char *minor;
    unsigned long major = strtoul(cuw_lexer_take_word(&in->lexer).at, &minor, 10);
    module->version =
        (int)(major % 100 * 10 + (*minor == '.' ? strtoul(minor + 1, NULL, 10) % 10 : 0));
    cuw_lexer_expect(&in->lexer, ".target");
    parse_target(in);
    cuw_lexer_expect(&in->lexer, ".address_size");
    cuw_lexer_expect(&in->lexer, "64");
}

static void parse_item(parser *in) {
    CUW_ASSERT(!in->function && !in->scopes.depth);
    const char *from = in->lexer.token.at;
    cuw_ptx_function *function = NULL;
    size_t first = in->module->symbol_count;
    if (*from != '.')
        cuw_lexer_fail(&in->lexer, "a directive");
    if (accept(in, ".alias")) { /* An alias counts as taking the addresses of both functions. */
        do
            parse_initialiser(in);
        while (accept(in, ","));
        cuw_lexer_expect(&in->lexer, ";");
    } else if (next_is(in, ".pragma")) {
        skip_past(in, ";");
    } else {
        cuw_ptx_symbol qualifiers = parse_qualifiers(in);
        if (*in->lexer.token.at == '.')
            function = parse_function(in, from, &qualifiers);
        else
            parse_variables(in, qualifiers);
    }
    *CUW_APPEND(in->arena, in->module->items, in->module->item_count) =
        (cuw_ptx_item){cuw_lexer_since(&in->lexer, from), function, first,
                       function ? first : in->module->symbol_count};
}

void cuw_ptx_parse(cuw_arena *arena, const char *text, size_t bytes, cuw_ptx_module *module) {
    parser *in = cuw_arena_alloc(arena, 1, sizeof *in);
    *module = (cuw_ptx_module){0};
    in->arena = arena;
    in->module = module;
    in->lexer = cuw_lexer_open(arena, text, bytes);
    in->scopes = cuw_scopes_open(arena);
    add_location(in, (cuw_ptx_location){0});
    parse_header(in);
    while (in->lexer.token.length) {
        if (accept(in, ".file"))
            parse_file(in);
        else if (accept(in, ".section"))
            parse_section(in);
        else if (accept(in, ".target"))
            parse_target(in);
        else
            parse_item(in);
    }
    if (!module->items) /* Callers compute items + item_count, which is undefined for null. */
        module->items = cuw_arena_alloc(arena, 1, sizeof *module->items);
}
