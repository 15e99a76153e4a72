/* Runs the last checks before the program ends with _exit, or replaces itself with exec. Calls
 * within the C library bypass interposition, so every variant of exec needs its own wrapper. */
#include "base/process.h"
#include "entry/preload/next.h"
#include "runtime/last_checks.h"
#include "runtime/signals.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    __typeof__(_exit) *exit;
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    int (*execveat)(int folder, const char *path, char *const *arguments, char *const *environment,
                    int flags);
} next;

/* This runs early, because dlsym is not safe in a signal handler or after vfork. */
__attribute__((constructor)) static void resolve(void) {
    if (next.exit)
        return;
    *(void **)&next.execve = next_dlsym(RTLD_NEXT, "execve");
    *(void **)&next.execvpe = next_dlsym(RTLD_NEXT, "execvpe");
    *(void **)&next.fexecve = next_dlsym(RTLD_NEXT, "fexecve");
    *(void **)&next.execveat = next_dlsym(RTLD_NEXT, "execveat");
    *(void **)&next.exit = next_dlsym(RTLD_NEXT, "_exit");
    dlerror(); /* An older C library has no execveat. */
}

static _Noreturn void end_process(int status, const void *caller) {
    resolve();
    if (!cuw_signals_is_library_code(caller)) {
        cuw_process.is_failing = status & 0xff;
        cuw_last_checks_before_death();
    }
    next.exit(status);
    __builtin_unreachable();
}

/* The arguments may lie in protected pages, which would make exec fail with EFAULT. */
static void before_exec(void) {
    resolve();
    cuw_signals_lift_protections(0, SIZE_MAX, true);
    cuw_last_checks_before_possible_end();
}

/* Collects the variable arguments of execl, execle or execlp into an array, and calls `execute`.
 * Only in execle does the environment follow them. */
static int execute_list(__typeof__(execve) *execute, const char *path, const char *first,
                        va_list list, bool has_environment) {
    size_t count = 1;
    va_list copy;
    va_copy(copy, list);
    for (const char *at = first; at; at = va_arg(copy, const char *))
        count++;
    char *const *environment = has_environment ? va_arg(copy, char *const *) : environ;
    va_end(copy);
    char **arguments = __builtin_alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(list, char *);
    return execute(path, arguments, environment);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

INTERPOSED void _exit(int status) {
    end_process(status, __builtin_return_address(0));
}

INTERPOSED void _Exit(int status) {
    end_process(status, __builtin_return_address(0));
}

INTERPOSED int execve(const char *path, char *const arguments[], char *const environment[]) {
    before_exec();
    return next.execve(path, arguments, environment);
}

INTERPOSED int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    before_exec();
    return next.execvpe(file, arguments, environment);
}

INTERPOSED int fexecve(int descriptor, char *const arguments[], char *const environment[]) {
    before_exec();
    return next.fexecve(descriptor, arguments, environment);
}

INTERPOSED __typeof__(*next.execveat) execute_in_folder __asm__("execveat");
int execute_in_folder(int folder, const char *path, char *const *arguments,
                      char *const *environment, int flags) {
    before_exec();
    errno = ENOSYS;
    return next.execveat ? next.execveat(folder, path, arguments, environment, flags) : -1;
}

INTERPOSED int execv(const char *path, char *const arguments[]) {
    return execve(path, arguments, environ);
}

INTERPOSED int execvp(const char *file, char *const arguments[]) {
    return execvpe(file, arguments, environ);
}

#define EXECUTE_LIST(name, execute, has_environment)                            \
    INTERPOSED int name(const char *path, const char *first, ...) {             \
        va_list list;                                                           \
        va_start(list, first);                                                  \
        int result = execute_list(execute, path, first, list, has_environment); \
        va_end(list);                                                           \
        return result;                                                          \
    }

EXECUTE_LIST(execl, execve, false)
EXECUTE_LIST(execle, execve, true)
EXECUTE_LIST(execlp, execvpe, false)

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
