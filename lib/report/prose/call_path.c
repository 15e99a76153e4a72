/* Reduces demangled frames to the stable names of a call path. */
#include "report/prose/call_path.h"
#include "stack/foreign.h"
#include <ctype.h>
#include <string.h>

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
        } else if (!depth && !strncmp(at, "operator", strlen("operator")) &&
                   at[strlen("operator")] && strchr(" <>[", at[strlen("operator")])) {
            for (; *at && *at != '('; at++)
                add_character(name, (char)(*at == ' ' ? '_' : *at));
            at--;
        } else if (strchr("<([", *at)) {
            past_parameters |= !depth++ && *at == '(';
        } else if (depth) {
            depth -= strchr(">)]", *at) != NULL;
        } else if (*at == ' ' && !past_parameters) { /* Discard the return type. */
            *name = cuw_text_over(name->data, name->capacity);
        } else if (*at == ' ' || *at == '#') { /* Skip a qualifier or a lambda's number. */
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

static bool has_name(const char *path, const cuw_text *name) {
    for (const char *at = path; (at = strstr(at, name->data)); at++)
        if ((at == path || at[-1] == ' ') && (!at[name->length] || at[name->length] == ' '))
            return true;
    return false;
}

/* These tests are part of the call path format, so changing them would break suppression files. */
static bool is_system_frame(const char *name, const char *file, const char *module) {
    static const char *const system[] = {"libc.so*",      "libc-*.so",  "libpthread*", "ld-*.so*",
                                         "libstdc++.so*", "libc++.so*", NULL};
    static const char *const standard[] = {"std::*", "__gnu_cxx::*", NULL};
    return cuw_matches_any(basename(module), system) || strstr(file, "/include/c++/") ||
           cuw_matches_any(name, standard);
}

void cuw_call_path_add(cuw_call_path *path, const char *function, const char *file,
                       const char *module) {
    static const char *const openmp[] = {"libgomp*.so*", "libomp.so*", "libiomp5.so*",
                                         "libnvomp.so*", NULL};
    char buffer[CUW_CALL_PATH_NAME];
    cuw_text name = cuw_text_over(buffer, sizeof buffer);
    size_t length = strlen(path->text);
    if (cuw_matches_any(basename(module), openmp))
        path->frames = CUW_CALL_PATH_FRAMES;
    add_function(&name, function);
    if (path->frames == CUW_CALL_PATH_FRAMES || is_system_frame(buffer, file, module))
        return;
    path->frames++;
    if (!name.length)
        add_module(&name, basename(module));
    cuw_text rest = cuw_text_over(path->text + length, sizeof path->text - length);
    if (name.length && !has_name(path->text, &name))
        cuw_text_add(&rest, "%s%s", length ? separator : "", buffer);
}

/* Recognises a constructor such as "ns::Array<float>::Array(int)", whose `name` is
 * "ns::Array::Array". */
static bool constructs_template(const char *function, const char *name) {
    const char *last = strrchr(name, ':');
    if (!last || !strstr(function, ">::"))
        return false;
    size_t length = strlen(++last);
    return (size_t)(last - name) >= length + 2 && !strncmp(last - 2 - length, last, length);
}

bool cuw_call_path_is_caller(const cuw_frame *frame) {
    static const char *const wrappers[] = {
        "*[Aa]lloc*", "*operator_new*", "*::[Rr]esize", "*::[Rr]eserve",   "*::[Gg]row",
        "*::assign",  "*::insert",      "*::push_back", "*::emplace_back", NULL};
    char buffer[CUW_CALL_PATH_NAME];
    cuw_text name = cuw_text_over(buffer, sizeof buffer);
    add_function(&name, frame->function);
    return name.length && !cuw_frame_is_foreign(frame) && !cuw_matches_any(buffer, wrappers) &&
           !constructs_template(frame->function, buffer);
}

bool cuw_call_path_skips_wrappers(const char *kind) {
    static const char *const kinds[] = {"leak",          "growth",   "over-budget",
                                        "out-of-memory", "bad-size", NULL};
    return cuw_matches_any(kind, kinds);
}
