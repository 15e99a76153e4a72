/* Computes a transform with FFTW's guru interface, which takes any strides. */
#include "base/threads/inner_locks.h"
#include "entry/preload/libraries/fft.h"
#include <stdio.h>
#include <string.h>

/* With FFTW_ESTIMATE, planning touches no array, and gives the same plan in every run. */
enum { FFTW_UNALIGNED = 1 << 1, FFTW_ESTIMATE = 1 << 6, FFTW_ALIGNMENT = 16 };

/* The planners of real transforms have no `sign` parameter, so their flags come one place
 * earlier. */
typedef void *planner(int rank, const fft_dimension *dimensions, int batch_rank,
                      const fft_dimension *batch, uintptr_t input, uintptr_t output,
                      int sign_or_flags, unsigned flags);

/* Planning takes about as long as a transform, so the latest plans are cached. One lock covers
 * planning and execution, because FFTW's planner is not thread-safe, and a plan must not be
 * destroyed while it runs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept_plan {
    fft_transform transform;
    void *plan;
} kept[32];
static size_t next_to_replace;

static uintptr_t function_for(const fft_transform *transform, const char *name, bool has_kind) {
    char symbol[48];
    snprintf(symbol, sizeof symbol, "fftw%s_%s%s", transform->is_double ? "" : "f", name,
             !has_kind               ? ""
             : transform->is_real[0] ? "_r2c"
             : transform->is_real[1] ? "_c2r"
                                     : "");
    return (uintptr_t)library_host_function(
        transform->is_double ? LIBRARY_FFTW_DOUBLE : LIBRARY_FFTW_SINGLE, symbol);
}

/* Returns null if FFTW has no algorithm for the layout. */
static void *plan_for(const fft_transform *transform, const uintptr_t *hosts) {
    for (size_t i = 0; i < CUW_COUNT(kept); i++)
        if (kept[i].plan && !memcmp(&kept[i].transform, transform, sizeof *transform))
            return kept[i].plan;
    struct kept_plan *own = &kept[next_to_replace++ % CUW_COUNT(kept)];
    if (own->plan)
        ((void (*)(void *))function_for(&own->transform, "destroy_plan", false))(own->plan);
    int flags = FFTW_ESTIMATE | (transform->is_aligned ? 0 : FFTW_UNALIGNED);
    bool is_real = transform->is_real[0] || transform->is_real[1];
    own->transform = *transform;
    own->plan = ((planner *)function_for(transform, "plan_guru64_dft", true))(
        transform->rank, transform->dimensions, 1, &transform->batch, hosts[0], hosts[1],
        is_real ? flags : transform->direction, (unsigned)flags);
    return own->plan;
}

const char *fft_compute(const void *arguments, const uintptr_t *hosts) {
    fft_transform transform = *(const fft_transform *)arguments;
    transform.is_aligned = (hosts[0] | hosts[1]) % FFTW_ALIGNMENT == 0;
    cuw_inner_lock(&lock, CUW_INNER_FFT_PLANS);
    void *plan = plan_for(&transform, hosts);
    if (plan)
        ((void (*)(void *, uintptr_t, uintptr_t))function_for(&transform, "execute_dft", true))(
            plan, hosts[0], hosts[1]);
    cuw_inner_unlock(&lock, CUW_INNER_FFT_PLANS);
    return plan ? NULL : "FFTW cannot compute a transform with this layout, so it needs a GPU";
}
