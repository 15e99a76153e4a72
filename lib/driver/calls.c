/* Runs each driver call under CUW_LOCK_DRIVER, and tells the listener why a call was refused. */
#include "driver/calls.h"
#include "base/process.h"
#include "driver/driver.h"
#include <stdarg.h>
#include <stdio.h>

/* A call in progress. Calls nest while a graph is launched. */
typedef struct {
    bool is_per_thread, has_visited, is_explained;
    cuw_sim_context *current_before;
    cuw_report why;
    char detail[320];
} call;

static _Thread_local call *innermost;
static _Atomic bool is_initialised;

void sim_note_initialised(void) {
    is_initialised = true;
}

/* An MPI library that found a GPU would use IPC handles and the like for device buffers. Instead it
 * is told that there is no GPU, and the hooks give it host pointers to the buffers' bytes. */
bool sim_serves_caller(void) {
    return cuw_runtime_function || innermost ||
           cuw_depot_capture(NULL, 0)->origin != CUW_MODULE_FRAMEWORK;
}

bool sim_is_per_thread(void) {
    return innermost->is_per_thread;
}

void sim_use_context_for_call(cuw_sim_context *context) {
    if (!innermost->has_visited)
        innermost->current_before = cuw_sim_current;
    innermost->has_visited = true;
    cuw_sim_current = context;
}

CUresult sim_refuse(CUresult status, cuw_report why) {
    CUW_ASSERT(innermost && status != CUDA_SUCCESS);
    innermost->why = why;
    innermost->is_explained = true;
    return status;
}

CUresult sim_refuse_in_words(CUresult status, cuw_report why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(innermost->detail, sizeof innermost->detail, format, arguments);
    va_end(arguments);
    why.detail = innermost->detail;
    return sim_refuse(status, why);
}

static int run(const char *name, cuw_word_function *function, const uintptr_t *words) {
    if (cuw_sim_in_host_function && strcmp(name, "cuEventQuery") != 0)
        return (int)sim_refuse_because(CUDA_ERROR_NOT_PERMITTED,
                                       "a host function or a callback must not call CUDA");
    if (!function)
        return (int)sim_unsupported(cuw_runtime_function ? cuw_runtime_function : name);
    sim_lock();
    int status = cuw_words_call(function, words);
    sim_unlock();
    return status;
}

int sim_enter(const char *name, cuw_word_function *function, bool is_per_thread,
              const uintptr_t *words) {
    if (!is_initialised || !sim_serves_caller())
        return CUDA_ERROR_NOT_INITIALIZED;
    call own, *outer = innermost;
    own.is_per_thread = is_per_thread;
    own.has_visited = own.is_explained = false;
    innermost = &own;
    cuw_inside++;
    int status = run(name, function, words);
    cuw_inside--;
    innermost = outer;
    if (own.has_visited)
        cuw_sim_current = own.current_before;
    if (status && own.is_explained)
        cuw_sim_active_listener->refused(name, &own.why);
    return status;
}
