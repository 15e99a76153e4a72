/* Defines the executor's table of services, and shows the progress of long launches. */
#include "device/sim/kernels/services.h"
#include "base/options/options.h"
#include "base/text/names.h"
#include "device/sim/await.h"
#include "device/sim/kernels/output.h"
#include "device/sim/kernels/textures.h"
#include "device/sim/memory/heap.h"
#include "stack/symbols.h"
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* Prints whole lines rather than a progress bar, so that they do not mix with the program's
 * output. */
static void show_progress(cuw_span kernel, uint64_t launch, double fraction) {
    enum { FIRST_SECONDS = 3, LATER_SECONDS = 10, LONGEST_NAME = 1000 };
    static _Atomic time_t due;
    time_t now = time(NULL), was_due = due;
    if (now < was_due ||
        !atomic_compare_exchange_strong(&due, &was_due,
                                        now + (was_due ? LATER_SECONDS : FIRST_SECONDS)) ||
        !was_due || !isatty(STDERR_FILENO))
        return;
    const char *name = cuw_symbols_demangle(
        cuw_names_intern(kernel.at, cuw_min((size_t)kernel.length, LONGEST_NAME)));
    cuw_say("on the CPU: launch %zu is %.0f%% done, in %.100s", (size_t)launch, 100 * fraction,
            name);
}

static void note_progress(cuw_span kernel, uint64_t launch, double fraction) {
    static _Thread_local uint64_t latest_launch;
    static _Thread_local double highest;
    if (launch != latest_launch || fraction > highest) {
        latest_launch = launch;
        highest = fraction;
        cuw_sim_note_progress();
    }
    show_progress(kernel, launch, fraction);
}

const cuw_services cuw_sim_services = {cuw_sim_print,        cuw_sim_heap_allocate,
                                       cuw_sim_heap_release, cuw_sim_find_texture,
                                       note_progress,        cuw_sim_note_spin};
