/* Formats the notice about a kernel that was still running at the end of the process. */
#include "report/running.h"
#include "report/render.h"
#include <unistd.h>

typedef struct {
    const char *symbol;
    const cuw_stack *launched_at;
    const cuw_access_facts *thread;
} running_kernel;

static void write_notice(void *data) {
    static char buffer[CUW_RENDER_BYTES];
    const running_kernel *kernel = data;
    char name_buffer[CUW_MAX_SENTENCE];
    cuw_text text = cuw_text_over(buffer, sizeof buffer),
             name = cuw_text_over(name_buffer, sizeof name_buffer);
    cuw_prose_add_kernel(&name, kernel->symbol, kernel->launched_at);
    cuw_text_add(&text, "==%d==cuwarden: ", getpid());
    cuw_text_add_printable(&text, name.data);
    cuw_text_add(&text, " %s running when the process ended; it was launched at:\n",
                 kernel->thread ? "was still" : "may still have been");
    cuw_render_stack(&text, kernel->launched_at);
    if (kernel->thread) {
        cuw_prose_add_thread(&text, kernel->thread);
        cuw_text_add(&text, "\n");
        cuw_render_stack(&text, kernel->thread->frames);
    }
    cuw_text_print(&text);
}

void cuw_report_running_kernel(const char *symbol, const cuw_stack *launched_at,
                               const cuw_access_facts *thread) {
    cuw_render_exclusively(write_notice, &(running_kernel){symbol, launched_at, thread});
}
