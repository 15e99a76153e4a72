/* Checks the bounds of each access that the executor asks about, and collects the faults.
 *
 * For a valid access, the observer returns a window: a range of addresses and pointers for which
 * the same answer holds. The executor caches the window, and asks again only outside it. */
#include "checkers/access/observer.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/text/names.h"
#include "checkers/access/divergence.h"
#include "checkers/access/faults.h"
#include "checkers/access/snapshots.h"
#include "core/kernels/argument_uses.h"
#include "core/late.h"
#include "device/sim/direct.h"
#include "registry/blocks.h"
#include "report/running.h"
#include "report/summary.h"
#include <stdatomic.h>

typedef struct noted_fault {
    struct noted_fault *next;
    cuw_read_fault read;
    bool is_reported;
    size_t depth;
    cuw_code_place stack[CUW_DEEPEST_PLACE];
} noted_fault;

enum { ARGUMENT_WORDS = CUW_MAX_PARAMETER_BYTES / 8 + 1 };

typedef struct {
    cuw_observer observer; /* Must be first, because callbacks cast its address to this struct. */
    cuw_checked_launch launch;
    int device;
    cuw_memory_view *view; /* Null unless the launch is a replay. */
    cuw_snapshot *snapshot;
    const cuw_table *_Atomic blocks; /* Null until the kernel first uses global memory. */
    noted_fault *faults;             /* Only the worker whose turn it is may use this list. */
    uint64_t fault_count;
    cuw_divergences divergences;
    /* A bit for each pointer argument that was used within the block that it points into. */
    _Atomic uint64_t witnessed[ARGUMENT_WORDS / 64];
    /* How each word of the arguments was used; see core/kernels/argument_uses.h. */
    _Atomic uint8_t uses[];
} observation;

static noted_fault *add_fault(observation *own, const cuw_thread_place *place) {
    noted_fault *added = cuw_heap_alloc(sizeof *added);
    if (!added) {
        cuw_count(CUW_COUNT_LOST_FAULTS);
        return NULL;
    }
    added->depth = cuw_place_stack(place, added->stack);
    added->read = (cuw_read_fault){
        .fault = {.site = ++own->fault_count << CUW_SITE_NUMBER_SHIFT,
                  .thread = place->thread[0] | place->thread[1] << 11 | place->thread[2] << 22,
                  .block_x = place->block[0],
                  (uint16_t)place->block[1],
                  (uint16_t)place->block[2]},
        .launch = own->launch,
        .site = place->site};
    LL_APPEND(own->faults, added);
    return added;
}

static noted_fault *find_fault(const observation *own, const cuw_thread_place *place,
                               cuw_fault_type type, uint64_t size) {
    cuw_code_place stack[CUW_DEEPEST_PLACE];
    size_t depth = cuw_place_stack(place, stack);
    for (noted_fault *at = own->faults; at; at = at->next)
        if (at->read.site == place->site && at->read.fault.type == type &&
            (type == CUW_FAULT_SHIFTED
                 ? at->read.fault.size == size
                 : at->depth == depth && !memcmp(at->stack, stack, depth * sizeof *stack)))
            return at;
    return NULL;
}

/* Records a fault, or counts it if it is a repeat. `size` is as in cuw_device_fault. Returns the
 * record of the first such fault, or null. */
static noted_fault *note(observation *own, cuw_worker *worker, const cuw_thread_access *access,
                         cuw_fault_type type, uint64_t size) {
    /* An instrumented kernel reports its own faults, with their counts. */
    if (own->launch.kernel->checked || !cuw_await_turn(worker))
        return NULL;
    noted_fault *noted = find_fault(own, &access->place, type, size);
    if (!noted && (noted = add_fault(own, &access->place))) {
        cuw_device_fault *fault = &noted->read.fault;
        bool has_variable = access->variable,
             is_outside_space = !has_variable && access->space != CUW_PTX_GLOBAL;
        fault->site |= (unsigned)__builtin_ctz(access->alignment) |
                       (has_variable || is_outside_space ? CUW_SITE_VARIABLE : 0);
        fault->address = access->address;
        fault->pointer = is_outside_space ? access->space_start : access->pointer;
        fault->size = size;
        fault->bytes = access->bytes;
        fault->type = type;
        noted->read.variable = access->variable;
        noted->read.has_failed = type == CUW_FAULT_UNKNOWN;
    }
    if (noted)
        noted->read.count += type < CUW_FAULT_SHIFTED;
    return noted;
}

static bool lies_in(const cuw_thread_access *access, uint64_t base, uint64_t bytes) {
    return access->address - base < bytes && access->bytes <= bytes - (access->address - base);
}

static void narrow(cuw_window *window, uint64_t base, uint64_t bytes) {
    uint64_t end = cuw_min(window->start + window->bytes, base + bytes);
    window->start = cuw_max(window->start, base);
    window->bytes = end - window->start;
}

static bool open_global(observation *own, const cuw_thread_access *access, cuw_window *window) {
    return own->view ? own->view->open(own->view, access, window)
                     : cuw_sim_open(access->address, access->bytes, window);
}

/* Checks an access against its variable or, if it has none, against its whole memory space. */
static cuw_access_verdict admit_to_object(observation *own, cuw_worker *worker,
                                          const cuw_thread_access *access, cuw_window *window) {
    bool has_variable = access->variable;
    uint64_t base = has_variable ? access->pointer : access->space_start,
             bytes = has_variable ? access->variable_bytes : access->space_bytes;
    *window = (cuw_window){base, bytes, 0, (uint64_t)1 << 62};
    if (lies_in(access, base, bytes) &&
        (access->space != CUW_PTX_GLOBAL || open_global(own, access, window))) {
        narrow(window, base, bytes);
        return CUW_CARRY_OUT;
    }
    if (own->view && lies_in(access, base, bytes))
        return CUW_END_KERNEL;
    note(own, worker, access,
         !has_variable && access->space == CUW_PTX_SHARED ? CUW_FAULT_OUTSIDE_SHARED
                                                          : CUW_FAULT_OUTSIDE_VARIABLE,
         bytes);
    return CUW_LEAVE_OUT;
}

/* For an access that lies in a live block, checks that its pointer came from the same block. */
static void check_origin(observation *own, cuw_worker *worker, const cuw_thread_access *access,
                         const cuw_table_entry *block, cuw_window *window) {
    const cuw_table_entry *home = cuw_table_find(own->blocks, access->pointer);
    int argument = access->place.site->pointer;
    narrow(window, block->base, block->size);
    window->first_pointer = block->base;
    /* A pointer to the block's end belongs to the block, unless the next block starts there. */
    window->pointer_count =
        block->size + (!block[1].size || block[1].base != block->base + block->size);
    if (access->pointer - block->base < window->pointer_count) {
        if (argument >= 0)
            own->witnessed[argument / 64] |= (uint64_t)1 << argument % 64;
    } else if (cuw_table_is_only_base(home, access->pointer)) {
        note(own, worker, access, CUW_FAULT_OTHER_BLOCK, block->base);
        window->bytes = 0;
    } else {
        if (argument >= 0)
            note(own, worker, access, CUW_FAULT_SHIFTED, block->base);
        window->first_pointer = access->pointer;
        window->pointer_count = 1;
    }
}

/* Checks an access to the device's heap. The window is valid only until the next free, which may be
 * of this block. */
static cuw_access_verdict admit_to_heap(observation *own, cuw_worker *worker,
                                        cuw_thread_access access, const cuw_heap_block *block,
                                        uint64_t frees, cuw_window *window) {
    if (!block->is_freed && lies_in(&access, block->base, block->bytes) &&
        cuw_sim_open(access.address, access.bytes, window)) {
        narrow(window, block->base, block->bytes);
        window->changes = &cuw_sim_heap_frees;
        window->version = frees;
        return CUW_CARRY_OUT;
    }
    access.pointer = block->base;
    noted_fault *noted =
        note(own, worker, &access,
             block->is_freed ? CUW_FAULT_NO_LIVE_BLOCK : CUW_FAULT_OUTSIDE_VARIABLE, block->bytes);
    if (noted)
        noted->read.is_on_heap = true;
    return CUW_LEAVE_OUT;
}

/* Stops the kernel, and returns true, if its device has not been given access to the memory. */
static bool is_barred(observation *own, cuw_worker *worker, const cuw_thread_access *access) {
    static const char *const cures[] = {[CUW_SIM_NEEDS_PEER_ACCESS] = "cudaDeviceEnablePeerAccess",
                                        [CUW_SIM_NEEDS_POOL_ACCESS] = "cudaMemPoolSetAccess",
                                        [CUW_SIM_NEEDS_MAPPING_ACCESS] = "cuMemSetAccess"};
    char buffer[200];
    int owner;
    cuw_sim_missing_access barrier =
        cuw_sim_missing_access_at(access->address, own->device, &owner);
    if (!barrier || !cuw_await_turn(worker))
        return barrier;
    cuw_text words = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&words, "runs on device %d, and uses memory of ", own->device);
    cuw_text_add(&words, owner < 0 ? "the host" : "device %d", owner);
    cuw_text_add(&words, " that %s has not opened to it", cures[barrier]);
    own->observer.stopped(&own->observer, &access->place, CUW_STOP_ACCESS, buffer);
    return true;
}

static bool has_table(observation *own, cuw_worker *worker, const cuw_thread_access *access) {
    if (own->blocks)
        return true;
    cuw_lock(CUW_LOCK_ACCESS);
    own->blocks = cuw_snapshot_table(own->snapshot);
    cuw_unlock(CUW_LOCK_ACCESS);
    if (!own->blocks && cuw_await_turn(worker))
        own->observer.stopped(&own->observer, &access->place, CUW_STOP_NO_MEMORY,
                              "cannot go on, because the host is out of memory");
    return own->blocks;
}

static cuw_access_verdict admit_to_global(observation *own, cuw_worker *worker,
                                          const cuw_thread_access *access, cuw_window *window) {
    if (!has_table(own, worker, access))
        return CUW_END_KERNEL;
    const cuw_table_entry *home = cuw_table_find(own->blocks, access->pointer),
                          *block = cuw_table_find(own->blocks, access->address);
    bool is_known = access->address < block->stop && block->base != CUW_HOST_ENTRY;
    if (is_known ? !lies_in(access, block->base, block->size)
                 : home->size && access->pointer - home->base <= home->size) {
        note(own, worker, access, CUW_FAULT_NO_LIVE_BLOCK, 0);
        return CUW_LEAVE_OUT;
    }
    uint64_t frees = cuw_sim_heap_frees;
    cuw_heap_block on_heap;
    if (!is_known && !own->view && cuw_sim_heap_find(access->address, &on_heap))
        return admit_to_heap(own, worker, *access, &on_heap, frees, window);
    if (!open_global(own, access, window)) {
        if (!own->view)
            note(own, worker, access, CUW_FAULT_UNKNOWN, 0);
        return CUW_END_KERNEL;
    }
    if (!own->view && is_barred(own, worker, access))
        return CUW_END_KERNEL;
    const cuw_check_site *site = access->place.site;
    if (own->view && site->pointer >= 0)
        own->uses[site->pointer] |=
            site->effect == CUW_PTX_READS ? CUW_SEEN_READ : CUW_SEEN_WRITTEN;
    if (is_known)
        check_origin(own, worker, access, block, window);
    return CUW_CARRY_OUT;
}

static cuw_access_verdict admit(cuw_observer *self, cuw_worker *worker,
                                const cuw_thread_access *access, cuw_window *window) {
    if (access->address % access->alignment) {
        note((observation *)self, worker, access, CUW_FAULT_MISALIGNED, 0);
        return CUW_LEAVE_OUT;
    }
    bool is_object = access->variable || access->space != CUW_PTX_GLOBAL;
    return (is_object ? admit_to_object : admit_to_global)((observation *)self, worker, access,
                                                           window);
}

static void name_running_thread(const observation *own, const cuw_thread_place *place) {
    cuw_access_facts facts = {.verb = "was at:"};
    memcpy(facts.thread, place->thread, sizeof facts.thread);
    memcpy(facts.block, place->block, sizeof facts.block);
    cuw_lock(CUW_LOCK_ACCESS);
    facts.frames = cuw_device_frames_of(place, own->launch.kernel);
    cuw_unlock(CUW_LOCK_ACCESS);
    cuw_report_running_kernel(own->launch.kernel->symbol, own->launch.stack, &facts);
}

static void stopped(cuw_observer *self, const cuw_thread_place *place, cuw_stop cause,
                    const char *words) {
    observation *own = (observation *)self;
    if (own->view)
        return;
    if (cause == CUW_STOP_INTERRUPTED) {
        name_running_thread(own, place);
        return;
    }
    noted_fault *noted = add_fault(own, place);
    if (!noted)
        return;
    noted->read.site = NULL;
    noted->read.stop = cause == CUW_STOP_UNSUPPORTED ? CUW_CAUSE_DEVICE_UNSUPPORTED
                       : cause == CUW_STOP_BAD_FREE  ? CUW_CAUSE_DEVICE_BAD_FREE
                                                     : CUW_CAUSE_DEVICE_STOPPED;
    noted->read.words = cuw_names_intern(words, strlen(words));
}

static void diverged(cuw_observer *self, const cuw_thread_place *place,
                     const cuw_thread_place *other, const char *words) {
    observation *own = (observation *)self;
    cuw_divergence_report(&own->divergences, &own->launch, place, other, words);
}

/* Reports the faults so far. A kernel that is still running has no final counts, and may yet use a
 * shifted pointer elsewhere. Returns false if the findings have to wait for the program's own
 * thread. */
static bool report_faults(observation *own, bool has_ended) {
    cuw_lock(CUW_LOCK_ACCESS);
    for (noted_fault *noted = own->faults; noted; noted = noted->next) {
        int argument = noted->read.site ? noted->read.site->pointer : -1;
        if (noted->is_reported || (!has_ended && noted->read.fault.type == CUW_FAULT_SHIFTED))
            continue;
        cuw_read_fault read = noted->read;
        read.count = has_ended && !own->view ? read.count : 0;
        read.is_witnessed = argument >= 0 && own->witnessed[argument / 64] >> argument % 64 & 1;
        read.frames = cuw_device_frames(noted->stack, noted->depth, own->launch.kernel);
        cuw_faults_add(&read, cuw_snapshot_table(own->snapshot));
        noted->is_reported = true;
    }
    cuw_unlock(CUW_LOCK_ACCESS);
    if (own->faults)
        cuw_faults_collect(CUW_READ_ALL);
    return cuw_late_raise_in_background();
}

static void flush(cuw_observer *self) {
    report_faults((observation *)self, false);
}

static bool accepts_faults(cuw_observer *self) {
    return report_faults((observation *)self, false) && !cuw_counted(CUW_COUNT_ERRORS);
}

static size_t count_argument_words(const cuw_kernel *kernel) {
    const cuw_parameter *last =
        kernel->parameter_count ? &kernel->parameters[kernel->parameter_count - 1] : NULL;
    return !kernel->has_parameters ? ARGUMENT_WORDS
           : last                  ? (last->offset + last->size) / 8U + 1
                                   : 0;
}

static void remember_uses(const observation *own) {
    const cuw_kernel *kernel = own->launch.kernel;
    cuw_lock(CUW_LOCK_ORDER);
    for (int i = 0; i < kernel->parameter_count; i++) {
        cuw_parameter parameter = kernel->parameters[i];
        for (unsigned offset = 0; offset + 8 <= parameter.size; offset += 8)
            if (own->uses[(parameter.offset + offset) / 8])
                cuw_argument_uses_add(kernel->symbol, (unsigned)i, offset,
                                      own->uses[(parameter.offset + offset) / 8]);
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

static void ended(cuw_observer *self, uint64_t instructions) {
    observation *own = (observation *)self;
    /* Only replays need the uses, because --cpu knows every access. */
    if (own->view)
        remember_uses(own);
    cuw_count_many(CUW_COUNT_CPU_INSTRUCTIONS, instructions);
    report_faults(own, true);
    for (noted_fault *noted; (noted = own->faults); cuw_heap_free(noted))
        own->faults = noted->next;
    cuw_lock(CUW_LOCK_ACCESS);
    /* Completing this snapshot lets the earlier ones be freed. */
    cuw_snapshot_table(own->snapshot);
    cuw_snapshot_release(own->snapshot);
    cuw_unlock(CUW_LOCK_ACCESS);
    cuw_heap_free(own);
}

cuw_observer *cuw_observer_create(cuw_call *call, const cuw_kernel *kernel,
                                  const cuw_stack *node_made_at, cuw_memory_view *view) {
    static uint32_t launches;
    observation *own = cuw_heap_alloc(sizeof *own + count_argument_words(kernel));
    if (!own)
        return NULL;
    cuw_device->get_device(&own->device);
    own->view = view;
    own->observer = (cuw_observer){admit, stopped, flush, accepts_faults, ended, diverged};
    own->launch = (cuw_checked_launch){
        .kernel = kernel, node_made_at ? node_made_at : cuw_call_stack(call), cuw_blocks_version()};
    cuw_lock(CUW_LOCK_ACCESS);
    own->launch.id = ++launches % CUW_IN_GRAPH | (node_made_at ? CUW_IN_GRAPH : 0);
    own->snapshot = cuw_snapshot_take();
    cuw_unlock(CUW_LOCK_ACCESS);
    if (own->snapshot)
        return &own->observer;
    cuw_heap_free(own);
    return NULL;
}
