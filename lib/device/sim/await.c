/* Waits for a kernel, but gives up if the kernel may be waiting for the host.
 *
 * The executor recognises the usual polling loops, but it cannot recognise all: a loop of plain
 * loads, fences, barriers and counters looks like any computation. So the wait also ends when
 * kernels have run for some time without progress. A launch can make only a finite amount of
 * progress, which is why the wait always ends. */
#include "device/sim/await.h"
#include "base/budget.h"
#include "device/sim/queues.h"
#include <sched.h>
#include <unistd.h>

/* How long to wait without progress, in nanoseconds. A kernel that has stalled before gets less
 * time, so that a loop of its launches does not take seconds for each. */
enum { TIMEOUT = 2000000000, TIMEOUT_AFTER_STALL = 50000000 };

static _Atomic uint64_t launches, progress, spins;
static const char *_Atomic stalled_kernels[64];

void cuw_sim_note_launch(void) {
    launches++;
}

void cuw_sim_note_progress(void) {
    progress++;
}

void cuw_sim_note_spin(void) {
    spins++;
}

static bool has_stalled_before(const char *kernel) {
    for (size_t i = 0; i < CUW_COUNT(stalled_kernels); i++)
        if (stalled_kernels[i] == kernel)
            return true;
    return false;
}

static void remember_stall(const char *kernel) {
    static atomic_size_t count;
    if (!has_stalled_before(kernel))
        stalled_kernels[count++ % CUW_COUNT(stalled_kernels)] = kernel;
}

typedef struct {
    uint64_t timeout, launches, progress;
    uint64_t wall_time, cpu_time; /* The clocks when progress was last seen; zero at first. */
} stall_timer;

/* Both wall time and CPU time must exceed the timeout, so that neither a busy machine nor many
 * cores shorten it. Once another thread has launched a kernel, progress no longer restarts the
 * timer, because further launches could make progress forever. */
static bool has_stalled(stall_timer *timer) {
    uint64_t wall_time = cuw_nanoseconds(), cpu_time = cuw_clock_reading(CLOCK_PROCESS_CPUTIME_ID);
    if (!timer->wall_time || (timer->progress != progress && timer->launches == launches))
        *timer = (stall_timer){timer->timeout, timer->launches, progress, wall_time, cpu_time};
    return cuw_min(wall_time - timer->wall_time, cpu_time - timer->cpu_time) > timer->timeout;
}

void cuw_sim_await_kernel(cuw_stream stream, const char *kernel, const _Atomic bool *gives_up) {
    enum { YIELDS = 300, LONGEST_NAP = 1000 };
    cuw_sim_work work = cuw_queues_of_stream(stream);
    uint64_t spins_before = spins;
    stall_timer timer = {has_stalled_before(kernel) ? TIMEOUT_AFTER_STALL : TIMEOUT, launches};
    for (unsigned nap = 1; !cuw_queues_poll(work) && !*gives_up && spins == spins_before;
         nap += nap < YIELDS + LONGEST_NAP) {
        if (nap < YIELDS) {
            sched_yield();
        } else if (has_stalled(&timer)) {
            remember_stall(kernel);
            return;
        } else {
            usleep(nap - YIELDS);
        }
    }
}
