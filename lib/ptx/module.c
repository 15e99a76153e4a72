/* Answers questions about a parsed module's types, variables, locations and strings. */
#include "ptx/module.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

const char *const cuw_ptx_space_names[] = {"",      "global", "shared", "local",
                                           "const", "param",  "reg",    "shared::cluster"};

char *cuw_span_copy(cuw_arena *arena, cuw_span span) {
    return memcpy(cuw_arena_alloc(arena, (size_t)span.length + 1, 1), span.at, (size_t)span.length);
}

unsigned cuw_ptx_type_bytes(cuw_span type) {
    if (cuw_span_is(type, "bf16") || cuw_span_is(type, "bf16x2"))
        type = (cuw_span){type.at + 1, type.length - 1};
    if (type.length < 2 || !strchr("busf", *type.at) || type.at[1] < '1' || type.at[1] > '9')
        return 0;
    char *end;
    unsigned long bits = strtoul(type.at + 1, &end, 10);
    cuw_span rest = {end, (int)(type.at + type.length - end)};
    return bits > 128 ? 0 : (unsigned)bits / 8 * (cuw_span_is(rest, "x2") ? 2 : !rest.length);
}

bool cuw_ptx_is_literal(const cuw_ptx_symbol *variable) {
    static const char *const prefixes[] = {"$str", "__unnamed_", "__cudart_", "__const_$"};
    const char *name = variable->name.at;
    bool is_generated = !strncmp(name, "__T", strlen("__T")) && isdigit((unsigned char)name[3]);
    for (size_t i = 0; i < CUW_COUNT(prefixes); i++)
        is_generated |= !strncmp(name, prefixes[i], strlen(prefixes[i]));
    return is_generated && variable->initialiser.length;
}

bool cuw_ptx_is_same_place(const cuw_ptx_module *module, unsigned first, unsigned second) {
    while (first != second && first && second) {
        const cuw_ptx_location *a = &module->locations[first], *b = &module->locations[second];
        if (a->file != b->file || a->line != b->line || a->column != b->column)
            return false;
        first = a->inlined_at;
        second = b->inlined_at;
    }
    return first == second;
}

const char *cuw_ptx_string_of(const cuw_ptx_module *module, cuw_span key) {
    for (size_t i = 0; i < module->string_count; i++)
        if (module->strings[i].key.length == key.length &&
            !memcmp(module->strings[i].key.at, key.at, (size_t)key.length))
            return module->strings[i].text;
    return "";
}

const char *cuw_ptx_file_name(const cuw_ptx_module *module, unsigned file) {
    char number[16];
    return cuw_ptx_string_of(module,
                             (cuw_span){number, snprintf(number, sizeof number, "%u", file)});
}
