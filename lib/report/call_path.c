#include "report/call_path.h"
#include "stack/modules.h"
#include <ctype.h>
#include <string.h>

enum { MAX_NAME = 200 };
static const char separator[] = " <- ";

static void add_character(cuw_text *name, char c) {
    bool plain = c > ' ' && c < 0x7f;
    if (plain || !name->length || name->data[name->length - 1] != '?')
        cuw_text_add(name, "%c", plain ? c : '?');
}

/* "void ns::f<int>(int) const [clone .cold]" gives "ns::f". */
static void add_function(cuw_text *name, const char *at) {
    static const char anonymous[] = "(anonymous namespace)::";
    bool past_parameters = false;
    for (int depth = 0; *at && (depth || *at != '.'); at++) {
        if (!strncmp(at, anonymous, strlen(anonymous))) {
            at += strlen(anonymous) - 1;
        } else if (strchr("<([", *at)) {
            past_parameters |= !depth++ && *at == '(';
        } else if (depth) {
            depth -= strchr(">)]", *at) != NULL;
        } else if (*at == ' ' && !past_parameters) { /* the return type ends */
            *name = cuw_text_over(name->data, name->capacity);
        } else if (*at == ' ' || *at == '#') { /* a qualifier, or a lambda's number */
            while (isalnum((unsigned char)at[1]) || at[1] == '&')
                at++;
        } else {
            add_character(name, *at);
        }
    }
}

static void add_module(cuw_text *name, const char *module) {
    const char *version = strstr(module, ".so");
    for (const char *at = module; *at && at != version; at++)
        add_character(name, *at);
}

static bool ends_with(const cuw_text *path, const cuw_text *name) {
    const char *last = memrchr(path->data, ' ', path->length);
    return !strcmp(last ? last + 1 : path->data, name->data);
}

void cuw_call_path_add(cuw_text *path, const char *function, const char *module) {
    static const char *const system[] = {"libc.so*",    "libc-*.so",     "libpthread*",
                                         "ld-*.so*",    "libstdc++.so*", "libc++.so*",
                                         "libgomp.so*", "libomp.so*",    NULL};
    char buffer[MAX_NAME];
    cuw_text name = cuw_text_over(buffer, sizeof buffer);
    if (cuw_matches_any(basename(module), system) ||
        path->length + sizeof separator + MAX_NAME > CUW_CALL_PATH_BYTES)
        return;
    add_function(&name, function);
    if (!name.length)
        add_module(&name, basename(module));
    if (name.length && !ends_with(path, &name))
        cuw_text_add(path, "%s%s", path->length ? separator : "", buffer);
}
