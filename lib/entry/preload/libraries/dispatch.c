/* Dispatches each call of a math library to the handler of its row, and warns of failure statuses.
 *
 * At a function's first call, we look up the real function, and match its name against the rows of
 * its library's .def file. A function without a row is forwarded if it works on the host alone. Any
 * other is counted as unchecked on a GPU, and reported as unsupported without one. Calls that a
 * library makes to itself or to another library are only forwarded. */
#include "base/locks.h"
#include "base/options/options.h"
#include "base/process.h"
#include "base/text/names.h"
#include "entry/preload/libraries/fft.h"
#include "entry/preload/next.h"
#include "report/summary.h"
#include "runtime/start.h"
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const library *of;
    const library_row *rows;
} tables[] = {{&library_blas, library_blas_rows},
              {&library_fft, library_fft_rows},
              {&library_random, library_random_rows},
              {&library_solver, library_solver_rows},
              {&library_sparse, library_sparse_rows}};

/* These functions need no driver and touch no device memory, so they are always forwarded. */
static const char *const host_only[] = {"*GetError*",
                                        "*GetStatus*",
                                        "*GetVersion*",
                                        "*GetProperty",
                                        "*GetCudartVersion",
                                        "curandGet*",
                                        "curandCreateGeneratorHost",
                                        "cusolverDn*SyevjInfo",
                                        "cusolverDnXsyevjSet*",
                                        "cusolverDn*Params",
                                        "cusparse*MatDescr",
                                        "cusparse?etMat*",
                                        "cusparseCreateConst*",
                                        "cusparseCreateC??",
                                        "cusparse*DnVec",
                                        "cusparse*DnMat",
                                        "cusparse*SpVec",
                                        "cusparseDestroySpMat",
                                        "cusparseDnVec*",
                                        "cusparseDnMat*",
                                        "cusparseSpMat*",
                                        "cusparseConst*",
                                        "cusparseC??Get",
                                        "cusparseC??Set*",
                                        NULL};

/* Advances to the next word of a space-separated list, given the current word's length. Returns the
 * new word's length, which is 0 at the end. */
static size_t next_word(const char **at, size_t length) {
    *at += length + strspn(*at + length, " ");
    return strcspn(*at, " ");
}

static bool is_in_list(const char *word, const char *list) {
    for (size_t length = 0; (length = next_word(&list, length));)
        if (length == strlen(word) && !strncmp(list, word, length))
            return true;
    return false;
}

static bool match_row(library_function *function, const char *rest, const library_row *row) {
    const char *name = row->names;
    function->row = NULL;
    function->name_count = 0;
    for (size_t length = 0; (length = next_word(&name, length)); function->name_count++)
        if (!strncmp(name, rest, length) &&
            is_in_list(rest[length] ? rest + length : "none", row->suffixes)) {
            function->row = row;
            function->place = function->name_count;
            CUW_ASSERT(length < sizeof function->stem);
            snprintf(function->stem, sizeof function->stem, "%.*s", (int)length, name);
        }
    return function->row;
}

/* Returns the name as the program's source has it, without the _v2 that cublas_v2.h adds. */
static const char *name_in_programs(const char *symbol) {
    char name[128];
    const char *version = strstr(symbol, "_v2");
    if (!version)
        return symbol;
    snprintf(name, sizeof name, "%.*s%s", (int)(version - symbol), symbol, version + strlen("_v2"));
    return cuw_names_intern(name, sizeof name);
}

static size_t table_of(const char *symbol) {
    size_t i = 0;
    while (i < CUW_COUNT(tables) &&
           strncmp(symbol, tables[i].of->prefix, strlen(tables[i].of->prefix)) != 0)
        i++;
    return i;
}

bool hook_is_of_library(const char *symbol) {
    return table_of(symbol) < CUW_COUNT(tables);
}

/* The real function is looked up before our lock is taken. The dynamic loader runs constructors
 * under its own lock, so the opposite order could deadlock. */
static void resolve(library_function *function, void *caller) {
    CUW_ASSERT(hook_is_of_library(function->symbol));
    __auto_type table = &tables[table_of(function->symbol)];
    void *real = next_definition(function->symbol, caller, table->of->files);
    cuw_lock(CUW_LOCK_ENTRANCE);
    if (!function->is_resolved) {
        function->of = table->of;
        function->name = name_in_programs(function->symbol);
        function->real = real;
        function->is_host_only = cuw_matches_any(function->symbol, host_only);
        for (const library_row *row = table->rows;
             row->names && !match_row(function, function->symbol + strlen(table->of->prefix), row);
             row++)
            continue;
        function->is_resolved = real != NULL;
    }
    cuw_unlock(CUW_LOCK_ENTRANCE);
}

#define FOUR(W, a, b, c, d) W(a), W(b), W(c), W(d)
#define EACH_WORD(W)                                                                          \
    FOUR(W, 0, 1, 2, 3), FOUR(W, 4, 5, 6, 7), FOUR(W, 8, 9, 10, 11), FOUR(W, 12, 13, 14, 15), \
        FOUR(W, 16, 17, 18, 19), FOUR(W, 20, 21, 22, 23), FOUR(W, 24, 25, 26, 27),            \
        FOUR(W, 28, 29, 30, 31)
#define EACH_FLOAT(F) FOUR(F, 0, 1, 2, 3), F(4), F(5), F(6)
#define FLOAT_PARAMETER(n) double float##n
#define FLOAT_ARGUMENT(n) float##n
#define FLOAT_STORED(n) call->floats[n]

/* Integers and floats are passed in separate registers, so this signature serves every function.
 * The result is a whole word because a few functions return a pointer. */
typedef uintptr_t any_function(EACH_WORD(CUW_WORD_PARAMETER), EACH_FLOAT(FLOAT_PARAMETER));

__attribute__((no_sanitize("undefined"))) static uintptr_t call_at(void *address,
                                                                   const library_call *call) {
    const uintptr_t *words = call->words;
    return ((any_function *)(uintptr_t)address)(EACH_WORD(CUW_WORD_STORED),
                                                EACH_FLOAT(FLOAT_STORED));
}

int library_forward(const library_call *call) {
    return (int)call_at(call->function->real, call);
}

/* If `real` is a framework's stub, the library itself may not be loaded yet, so this loads it. */
void *library_other_function(const library_call *call, const char *symbol) {
    const char *const *files = call->function->of->files;
    void *found = next_definition(symbol, call->function->real, files);
    return found || !dlopen(*files, RTLD_LAZY) ? found : next_behind_stub(NULL, symbol, files);
}

/* The simulated driver has set the backend before the program starts. */
bool library_is_simulated(void) {
    cuw_start_options();
    return cuw_options.backend == CUW_BACKEND_HOST;
}

int library_report(library_call *call, cuw_kind kind, const char *format, ...) {
    char words[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    cuw_call own = {.name = call->function->name};
    cuw_call_begin(&own);
    cuw_call_reject(&own, kind, "%s", words);
    cuw_call_end(&own);
    call->is_explained = true;
    return call->function->of->unsupported;
}

int library_pass_unchecked(library_call *call, const char *when) {
    if (library_is_simulated())
        return library_report(
            call, CUW_KIND_UNSUPPORTED_CALL,
            "%s%s is not provided without a GPU; check this part of the program on one",
            call->function->name, when);
    cuw_count_unchecked(call->function->name);
    return library_forward(call);
}

int library_status_or_forward(library_call *call, int status) {
    return library_is_simulated() ? status : library_forward(call);
}

/* Warns only if the program itself has made the call, because frameworks try calls out and handle
 * their failure. */
static void warn_of_refusal(const library_function *function, int status) {
    char key[16], words[96];
    snprintf(key, sizeof key, "=%d ", status);
    const char *end = strstr(function->of->status_names, key), *start = end;
    while (start && start > function->of->status_names && start[-1] != ' ')
        start--;
    if (end)
        snprintf(words, sizeof words, "%s%.*s", function->of->status_prefix, (int)(end - start),
                 start);
    else
        snprintf(words, sizeof words, "status %d", status);
    cuw_call own = {.name = function->name};
    if (cuw_call_begin(&own) && cuw_call_stack(&own)->origin == CUW_MODULE_PROGRAM)
        cuw_call_report(&own, &(cuw_report){CUW_CAUSE_LIBRARY_REFUSES, .detail = words});
    cuw_call_end(&own);
}

/* A function without a row may return a value instead of a status. */
static bool returns_status(const library_function *function) {
    static const char *const returns_value[] = {"*Get*", "*Logger*", "*zeroPivot", NULL};
    return function->row || !cuw_matches_any(function->symbol, returns_value);
}

static uintptr_t dispatch(library_call *call) {
    const library_function *function = call->function;
    if (!function->row && !function->is_host_only && function->of == &library_fft)
        fft_forget_layout(call);
    uintptr_t result = function->row            ? (uintptr_t)function->row->handler(call)
                       : function->is_host_only ? call_at(function->real, call)
                                                : (uintptr_t)library_pass_unchecked(call, "");
    if ((int)result && !call->is_explained && returns_status(function))
        warn_of_refusal(function, (int)result);
    return result;
}

/* Returns the library's own function when `real` is a stub. Frameworks such as JAX define stubs
 * that load the library and ask dlsym for the same name. That gives them our wrapper again, which
 * must not call the stub a second time. */
static void *behind_stub(library_function *function) {
    if (!function->behind_stub)
        function->behind_stub =
            next_behind_stub(function->real, function->symbol, function->of->files);
    return function->behind_stub;
}

/* The trampolines of exports.c jump here. They pass the address of their library_function in
 * `entry`, the eighth float register, which no library function uses.
 * AddressSanitizer is off, because this reads more stack arguments than most callers have
 * passed. */
uintptr_t library_enter(EACH_WORD(CUW_WORD_PARAMETER), EACH_FLOAT(FLOAT_PARAMETER), double entry);
__attribute__((used, no_sanitize("address"))) uintptr_t
library_enter(EACH_WORD(CUW_WORD_PARAMETER), EACH_FLOAT(FLOAT_PARAMETER), double entry) {
    static _Thread_local const library_function *outermost; /* The libraries call each other. */
    library_call call = {NULL, {EACH_WORD(CUW_WORD_ARGUMENT)}, {EACH_FLOAT(FLOAT_ARGUMENT)}};
    memcpy(&call.function, &entry, sizeof entry);
    if (!call.function->is_resolved)
        resolve(call.function, __builtin_return_address(0));
    if (!call.function->real) {
        cuw_say("the program calls %s, which no loaded library has", call.function->symbol);
        return (uintptr_t)call.function->of->no_handle;
    }
    if (call.function == outermost)
        return call_at(behind_stub(call.function), &call);
    if (outermost || cuw_inside)
        return call_at(call.function->real, &call);
    cuw_library_blocks allocated;
    allocated.count = 0;
    call.allocated = cuw_library_blocks_gathered = &allocated;
    outermost = call.function;
    uintptr_t result = dispatch(&call);
    outermost = NULL;
    cuw_library_blocks_gathered = NULL;
    return result;
}
