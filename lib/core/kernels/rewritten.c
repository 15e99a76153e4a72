/* Instruments a module's PTX for --exact, and caches the result by the hash of the original
 * text. */
#include "core/kernels/rewritten.h"
#include "base/heap.h"
#include "base/options/options.h"
#include "base/threads/large_stack.h"
#include "ptx/binary/fatbin.h"
#include "ptx/instrument/checks.h"
#include "ptx/instrument/merge.h"
#include "report/rules/suppressions.h"
#include "report/summary.h"
#include "stack/symbols.h"
#include <stdatomic.h>
#include <stdio.h>

/* This list only grows, so it is read without a lock. */
static cuw_module *_Atomic modules;
static atomic_int latest_architecture;

int cuw_rewritten_architecture(void) {
    return latest_architecture;
}

bool cuw_rewritten_is_wanted(const char *symbol) {
    const char *only = cuw_options.exact_only, *skip = cuw_options.exact_skip;
    const char *name = *only || *skip ? cuw_symbols_demangle(symbol) : symbol;
    return (!*only || cuw_patterns_match(only, NULL, name)) &&
           !cuw_patterns_match(skip, NULL, name);
}

/* FNV-1a, on eight bytes at a time. */
static uint64_t hash_of(cuw_span text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0, length = (size_t)text.length; at < length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, text.at + at, cuw_min(sizeof word, length - at));
        hash = (hash ^ word) * 0x100000001b3;
        hash ^= hash >> 29;
    }
    return hash;
}

typedef struct {
    const void *image;
    int architecture;
    cuw_instrument_request asked;
    cuw_arena scratch, kept;
    cuw_cubin *linked; /* The machine code, if the image was linked from several units. */
    cuw_instrumented made;
    const cuw_module *result;
} job;

static void *keep(job *work, const void *from, size_t bytes) {
    return memcpy(cuw_arena_alloc(&work->kept, bytes + 1, 1), from, bytes);
}

static void keep_parts(job *work, cuw_module *module) {
    module->part_count = work->made.part_count;
    module->parts = keep(work, work->made.parts, module->part_count * sizeof *module->parts);
    for (cuw_ptx_part *at = module->parts; at < module->parts + module->part_count; at++) {
        at->pieces = keep(work, at->pieces, at->piece_count * sizeof *at->pieces);
        at->kernels = keep(work, at->kernels, at->kernel_count * sizeof *at->kernels);
        for (size_t i = 0; i < at->kernel_count; i++)
            at->kernels[i] = keep(work, at->kernels[i], strlen(at->kernels[i]));
    }
    if (module->part_count > 1 &&
        !(module->first_part_text = cuw_ptx_part_text(module->parts, module->text)))
        cuw_arena_fail(&work->kept, "out of memory");
}

static bool publish(job *work, cuw_span ptx, uint64_t hash) {
    const cuw_instrumented *made = &work->made;
    if (setjmp(work->kept.failure))
        return false;
    cuw_module *module = cuw_arena_alloc(&work->kept, 1, sizeof *module);
    *module = (cuw_module){modules,
                           hash,
                           .text = made->text,
                           made->kernel_count,
                           keep(work, made->kernels, made->kernel_count * sizeof *made->kernels),
                           {keep(work, ptx.at, (size_t)ptx.length), ptx.length}};
    snprintf(module->marker, sizeof module->marker, CUW_MARKER_FORMAT, hash);
    for (cuw_checked_kernel *at = module->kernels; at < module->kernels + module->kernel_count;
         at++) {
        at->symbol = keep(work, at->symbol, strlen(at->symbol));
        at->pointers = keep(work, at->pointers, (size_t)at->pointer_count * sizeof *at->pointers);
    }
    keep_parts(work, module);
    cuw_heap_keep(work->kept.chunks);
    while (!atomic_compare_exchange_weak(&modules, &module->next, module))
        continue;
    work->result = module;
    cuw_count_many(CUW_COUNT_UNCHECKED_SITES, made->unchecked_count);
    return true;
}

/* Returns the image's PTX, or an empty span if it has none. For -rdc, the PTX of all units is
 * merged into one text. */
static cuw_span read_ptx(job *work) {
    if (cuw_fatbin_unit(work->image, 0) == work->image)
        return cuw_fatbin_matching_ptx(&work->scratch, work->image, work->architecture);
    cuw_span *units = NULL;
    size_t count = 0, missing = 0;
    for (const void *unit; (unit = cuw_fatbin_unit(work->image, count));) {
        cuw_span ptx = cuw_fatbin_matching_ptx(&work->scratch, unit, work->architecture);
        *CUW_APPEND(&work->scratch, units, count) = ptx;
        missing += !ptx.length;
    }
    if (missing && missing < count)
        cuw_arena_fail(
            &work->scratch,
            "it is missing for %zu of the %zu linked files; one may be libcudadevrt, which "
            "is linked if device code calls the runtime or an undefined function",
            missing, count);
    if (missing == count)
        return (cuw_span){0};
    work->linked = cuw_cubin_read(work->image, work->architecture);
    return cuw_ptx_merge(&work->scratch, units, count, work->linked);
}

static void instrument(void *data) {
    job *work = data;
    if (setjmp(work->scratch.failure))
        return;
    cuw_span ptx = read_ptx(work);
    uint64_t hash = work->asked.hash = hash_of(ptx);
    work->result = modules;
    while (work->result && work->result->hash != hash)
        work->result = work->result->next;
    if (work->result || !ptx.length ||
        !cuw_instrument(&work->scratch, ptx.at, (size_t)ptx.length, &work->asked, &work->made))
        return;
    if (!work->made.kernel_count || !publish(work, ptx, hash)) {
        free(work->made.text);
        cuw_arena_free(&work->kept);
    }
}

const cuw_module *cuw_rewritten_module(const void *image, int architecture,
                                       int (*registers_of)(const char *symbol, void *data),
                                       void *data) {
    job work = {image,
                architecture,
                {0, cuw_rewritten_is_wanted, registers_of, data, cuw_options.warn_nan}};
    latest_architecture = architecture;
    cuw_on_large_stack(instrument, &work);
    if (*work.scratch.error || *work.kept.error)
        cuw_say("a module's kernels run unchecked, because its PTX cannot be rewritten: %s%s",
                work.scratch.error, work.kept.error);
    cuw_arena_free(&work.scratch);
    cuw_cubin_destroy(work.linked);
    return work.result;
}

const cuw_checked_kernel *cuw_rewritten_kernel(const char *symbol,
                                               bool (*has)(const char *marker, const void *data),
                                               const void *data) {
    for (const cuw_module *module = modules; module; module = module->next)
        for (size_t i = 0; i < module->kernel_count; i++)
            if (!strcmp(module->kernels[i].symbol, symbol) && has(module->marker, data))
                return &module->kernels[i];
    return NULL;
}

/* Few modules ever have a fault, so their check sites are not kept. This recovers them by
 * instrumenting the module again. */
static void find_details(void *data) {
    cuw_module *module = data;
    cuw_arena arena = {0};
    cuw_instrumented *details = cuw_heap_alloc(sizeof *details);
    if (details && cuw_instrument(&arena, module->original.at, (size_t)module->original.length,
                                  &(cuw_instrument_request){module->hash, cuw_rewritten_is_wanted,
                                                            .tests_values = cuw_options.warn_nan},
                                  details)) {
        free(details->text);
        details->text = NULL;
        cuw_heap_keep(arena.chunks);
        module->details = details;
    } else {
        cuw_arena_free(&arena);
        cuw_heap_free(details);
    }
}

const cuw_check_site *cuw_rewritten_site(uint64_t word, const cuw_ptx_module **parsed) {
    cuw_module *module = modules;
    while (module && (uint32_t)module->hash != word >> 32)
        module = module->next;
    if (module && !module->details)
        cuw_on_large_stack(find_details, module);
    const cuw_instrumented *details = module ? module->details : NULL;
    size_t number = (uint32_t)word >> CUW_SITE_NUMBER_SHIFT;
    if (!details || number >= details->site_count)
        return NULL;
    *parsed = &details->module;
    return &details->sites[number];
}
