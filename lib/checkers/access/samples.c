#include "checkers/access/samples.h"
#include "base/budget.h"
#include "base/heap.h"
#include "base/locks.h"
#include "core/rewritten.h"
#include "device/guard.h"
#include "stack/depot.h"
#include "sync/clocks.h"

typedef struct {
    cuw_footprint footprint; /* first, so that its address is ours */
    const cuw_kernel *kernel;
    uint32_t context;
    size_t buffer;
    bool is_fetched;
} sample;

static cuw_budget budget;

static cuw_device_state *state_of(const sample *own) {
    cuw_device_state *state;
    LL_SEARCH_SCALAR(cuw_device_states, state, context, own->context);
    return state;
}

static int by_start(const void *a, const void *b) {
    uintptr_t first = ((const cuw_extent *)a)->start, second = ((const cuw_extent *)b)->start;
    return (first > second) - (first < second);
}

/* Of two sites in one word, a swap stands for both, since it excuses most. */
static void join_words(cuw_extents *list) {
    size_t kept = 0;
    qsort(list->at, list->count, sizeof *list->at, by_start);
    for (const cuw_extent *at = list->at; at < list->at + list->count; at++)
        if (kept && list->at[kept - 1].start == at->start) {
            list->at[kept - 1].bits |= at->bits;
            list->at[kept - 1].swaps |= at->swaps;
        } else {
            list->at[kept++] = *at;
        }
    list->count = kept;
}

static void read_site(sample *own, const cuw_site_sample *found, int index) {
    const cuw_checked_kernel *kernel = own->kernel->checked;
    const cuw_sampled_site *site = &kernel->samples[index];
    const uint64_t *addresses = (const uint64_t *)found;
    size_t count = sizeof *found / sizeof *addresses;
    cuw_extents *list = &own->footprint.classes[cuw_class_of(
        &(cuw_check_site){.effect = site->effect, .strength = site->strength})];
    if (!list->at)
        list->at = cuw_heap_alloc((size_t)kernel->sample_count * count * sizeof *list->at);
    for (size_t i = 0; list->at && i < count; i++) {
        uint64_t address = i % 2 ? ~addresses[i] : addresses[i];
        if (addresses[i])
            list->at[list->count++] = (cuw_extent){
                cuw_round_down(address, CUW_EXTENT_WORD),
                ~(UINT64_MAX << site->bytes) << address % CUW_EXTENT_WORD,
                CUW_EXTENT_WORD,
                (uint16_t)index,
                site->strength == CUW_PTX_SWAPS,
                .precedes_swap = site->effect == CUW_PTX_READS /* for all that we know */};
    }
}

static void fetch(cuw_footprint *footprint) {
    sample *own = (sample *)footprint;
    const cuw_device_state *state = own->is_fetched ? NULL : state_of(own);
    size_t bytes = (size_t)own->kernel->checked->sample_count * sizeof(cuw_site_sample);
    cuw_site_sample *sites = state ? cuw_heap_alloc(bytes) : NULL;
    uint64_t since = cuw_nanoseconds();
    own->is_fetched = true;
    if (sites &&
        !cuw_device->guard->copy_now(own->context, sites, state->data->samples[own->buffer], bytes))
        for (int i = 0; i < own->kernel->checked->sample_count; i++)
            read_site(own, &sites[i], i);
    for (int i = 0; sites && i < CUW_CLASSES; i++)
        if (footprint->classes[i].at)
            join_words(&footprint->classes[i]);
    cuw_heap_free(sites);
    cuw_budget_spend(&budget, since);
}

static void describe(cuw_footprint *footprint, unsigned index, cuw_access_facts *facts) {
    const cuw_kernel *kernel = ((sample *)footprint)->kernel;
    const cuw_ptx_module *module;
    const cuw_check_site *site = cuw_rewritten_site(kernel->checked->samples[index].word, &module);
    if (!site)
        return;
    facts->frames =
        cuw_device_frames(&(cuw_code_place){module, site->function, site->location}, 1, kernel);
    cuw_device_object(site->variable, CUW_PTX_GLOBAL, facts);
}

static void release(cuw_footprint *footprint) {
    cuw_device_state *state = state_of((sample *)footprint);
    if (state)
        state->sample_uses[((sample *)footprint)->buffer].is_held = false;
    for (int i = 0; i < CUW_CLASSES; i++)
        cuw_heap_free(footprint->classes[i].at);
    cuw_heap_free(footprint);
}

/* One that nothing holds, and that no kernel can still write. CUW_SAMPLE_BUFFERS if there is none.
 */
static size_t find_buffer(const cuw_device_state *state) {
    size_t index = 0;
    cuw_lock(CUW_LOCK_ORDER);
    while (index < CUW_SAMPLE_BUFFERS && (state->sample_uses[index].is_held ||
                                          !cuw_clocks_done(state->sample_uses[index].epoch, true)))
        index++;
    cuw_unlock(CUW_LOCK_ORDER);
    return index;
}

/* The first launches from a place are sampled, since a second stream may be yet to come. */
cuw_footprint *cuw_samples_prepare(cuw_device_state *state, const cuw_kernel *kernel,
                                   const cuw_stack *stack, cuw_stream stream, uint64_t *address) {
    static const cuw_site_sample none[CUW_SAMPLED_SITES];
    size_t bytes = (size_t)kernel->checked->sample_count * sizeof *none;
    if (!bytes || !(cuw_depot_take_costly_check(stack) ||
                    (state->tables && state->tables->next && cuw_budget_open(&budget))))
        return NULL;
    uint64_t since = cuw_nanoseconds();
    size_t buffer = find_buffer(state);
    sample *own =
        buffer < CUW_SAMPLE_BUFFERS &&
                cuw_device_state_upload(state, stream, state->data->samples[buffer], none, bytes)
            ? cuw_heap_alloc(sizeof *own)
            : NULL;
    if (own) {
        *own = (sample){{fetch, describe, release}, kernel, state->context, buffer};
        state->sample_uses[buffer].is_held = true;
        *address = (uintptr_t)state->data->samples[buffer];
    }
    cuw_budget_spend(&budget, since);
    return (cuw_footprint *)own;
}

void cuw_samples_enqueued(cuw_footprint *footprint, cuw_epoch epoch) {
    cuw_device_state *state = state_of((sample *)footprint);
    if (state)
        state->sample_uses[((sample *)footprint)->buffer].epoch = epoch;
}
