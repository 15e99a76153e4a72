#include "ptx/execute/memory/memory.h"
#include "ptx/execute/memory/undefined.h"

static uint64_t distance_from(uint64_t address, uint64_t start, size_t bytes) {
    return address < start ? start - address : address - start - cuw_min(address - start, bytes);
}

/* Finds the nearest shared array, or else the bytes that belong to the system. */
static void find_shared_array(const cuw_execution *launch, cuw_thread_access *access) {
    const cuw_program_kernel *kernel = launch->kernel;
    access->space_bytes = CUW_RESERVED_SHARED_BYTES;
    for (size_t i = 0; i < kernel->array_count; i++) {
        const cuw_ptx_symbol *array = kernel->routine->program->shared[kernel->arrays[i]];
        uint64_t start = CUW_SHARED_WINDOW + kernel->shared_addresses[kernel->arrays[i]];
        size_t bytes = array->bytes ? array->bytes : launch->dynamic_bytes;
        if (access->address - start >= bytes &&
            distance_from(access->address, start, bytes) >=
                distance_from(access->address, access->space_start, access->space_bytes))
            continue;
        access->variable = array;
        access->pointer = access->space_start = start;
        access->variable_bytes = access->space_bytes = bytes;
    }
}

static void find_space(const cuw_running *run, cuw_thread_access *access) {
    uint64_t local = access->address - CUW_LOCAL_WINDOW, slack = CUW_WINDOW_BYTES / 2;
    if (access->address - CUW_SHARED_WINDOW + slack < CUW_WINDOW_BYTES + slack) {
        access->space = CUW_PTX_SHARED;
        access->space_start = CUW_SHARED_WINDOW;
        access->space_bytes = run->grid->shared_bytes;
        if (!run->grid->launch->packs_shared_arrays)
            find_shared_array(run->grid->launch, access);
    } else if (local - CUW_PARAMETERS_OFFSET < CUW_PARAMETERS_OFFSET) {
        access->space = CUW_PTX_PARAM;
        access->space_start = CUW_LOCAL_WINDOW + CUW_PARAMETERS_OFFSET;
        access->space_bytes = run->grid->launch->kernel->parameter_bytes;
    } else if (local + slack < CUW_WINDOW_BYTES) {
        access->space = CUW_PTX_LOCAL;
        access->space_start = CUW_LOCAL_WINDOW;
        access->space_bytes = run->frame->end;
    }
}

static void find_origin(const cuw_running *run, const cuw_memory_site *site,
                        cuw_thread_access *access) {
    const cuw_execution *launch = run->grid->launch;
    if (site->variable.symbol) {
        access->variable = site->variable.symbol;
        access->pointer = cuw_variable_address(run, site->variable);
        access->variable_bytes =
            site->variable.symbol->bytes ? site->variable.symbol->bytes : launch->dynamic_bytes;
    } else if (site->site.pointer >= 0 && !access->variable) {
        memcpy(&access->pointer, (const uint64_t *)launch->parameters + site->site.pointer,
               sizeof access->pointer);
    }
}

/* A load that is left out gives zero, so a loop that searches past the end of its array may never
 * find what it waits for. A kernel whose faults the user accepts must not fail the run. */
static void count_skipped(cuw_running *run, const cuw_memory_site *site) {
    enum { MOST_SKIPPED = 1 << 18 };
    cuw_observer *observer = run->grid->launch->observer;
    if (++run->warp->skipped == MOST_SKIPPED && cuw_await_turn(run->worker) &&
        !(observer->accepts_faults && observer->accepts_faults(observer)))
        cuw_stop_kernel(run, &(cuw_op){.location = site->site.location}, CUW_STOP_ACCESS,
                        "keeps faulting: its warp has made %d invalid accesses", MOST_SKIPPED);
}

/* False if the access is not to be carried out. */
static bool ask(cuw_running *run, const cuw_memory_site *site, cuw_thread_access *access) {
    cuw_observer *observer = run->grid->launch->observer;
    cuw_cached_window fresh = {.frame_start = run->frame->start};
    find_space(run, access);
    find_origin(run, site, access);
    fresh.space = access->space;
    cuw_access_verdict verdict = observer->admit(observer, run->worker, access, &fresh.window);
    if (verdict == CUW_CARRY_OUT)
        run->windows[site->window] = fresh;
    if (verdict == CUW_LEAVE_OUT)
        count_skipped(run, site);
    if (verdict == CUW_END_KERNEL && cuw_await_turn(run->worker))
        run->worker->grid->stop = CUW_STOP_ACCESS;
    return verdict == CUW_CARRY_OUT;
}

static bool may_hold(const cuw_running *run, const cuw_cached_window *cached, unsigned bytes) {
    return cached->window.bytes >= bytes &&
           (!cached->window.changes || *cached->window.changes == cached->window.version) &&
           (cached->space != CUW_PTX_LOCAL || cached->frame_start == run->frame->start);
}

static cuw_mapping mapping_of(const cuw_running *run, const cuw_memory_site *site, unsigned bytes) {
    static const cuw_slot zeroes;
    const cuw_cached_window *cached = &run->windows[site->window];
    cuw_mapping mapping = {
        cached->window.start,
        cached->window.bytes - bytes,
        site->alignment - 1,
        cached->window.to_host,
        0,
        (uintptr_t)(site->site.effect == CUW_PTX_READS ? &zeroes : &run->worker->sink)};
    if (cached->space == CUW_PTX_SHARED) {
        mapping.to_host =
            (uintptr_t)run->warp->block->shared - cuw_round_down(mapping.start, CUW_SHARED_STRIDE);
    } else if (cached->space == CUW_PTX_LOCAL) {
        mapping.to_host = (uintptr_t)run->warp->local - CUW_LOCAL_WINDOW;
        mapping.lane_stride = run->warp->local_stride;
    } else if (cached->space == CUW_PTX_PARAM) {
        mapping.to_host =
            (uintptr_t)run->grid->launch->parameters - CUW_LOCAL_WINDOW - CUW_PARAMETERS_OFFSET;
    }
    return mapping;
}

/* False if the kernel has been stopped. */
static bool keep_order(cuw_running *run, const cuw_memory_site *site) {
    if (site->may_commute && run->grid->launch->kernel->has_commuting_atomics)
        return true;
    if (site->site.effect == CUW_PTX_WRITES)
        cuw_forget_polls(run->warp);
    if (run->windows[site->window].space != CUW_PTX_GLOBAL)
        return true;
    run->warp->block->is_ordered = true;
    return cuw_await_turn(run->worker);
}

void *cuw_locate_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane,
                      uint64_t address, uint64_t pointer, unsigned bytes) {
    const cuw_cached_window *cached = &run->windows[site->window];
    bool is_known = may_hold(run, cached, bytes) &&
                    address - cached->window.start <= cached->window.bytes - bytes &&
                    !(address & (site->alignment - 1)) &&
                    (!site->has_pointer ||
                     pointer - cached->window.first_pointer < cached->window.pointer_count);
    if (!is_known &&
        (run->grid->stop ||
         !ask(run, site,
              &(cuw_thread_access){cuw_place_of(run, lane, &site->site), address, bytes,
                                   site->alignment, pointer, .space = CUW_PTX_GLOBAL})))
        return NULL;
    if (site->is_ordered && !keep_order(run, site))
        return NULL;
    cuw_mapping mapping = mapping_of(run, site, bytes);
    return (void *)(address + mapping.to_host + lane * mapping.lane_stride);
}

static bool locate_at_once(const cuw_running *run, const cuw_op *op, const cuw_mapping *mapping,
                           cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    const cuw_cached_window *cached = &run->windows[site->window];
    const cuw_lane_table *lanes = run->grid->lanes;
    return may_hold(run, cached, site->bytes) &&
           lanes->map(hosts->wide, cuw_input(run, op, 0)->wide, run->lanes, mapping) &&
           (!site->has_pointer ||
            lanes->all_within(cuw_input(run, op, 1)->wide, run->lanes, cached->window.first_pointer,
                              cached->window.pointer_count - 1));
}

/* Returns whether all lanes lie in the site's window. */
static inline bool locate_lanes(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    cuw_mapping mapping = mapping_of(run, site, site->bytes);
    if (locate_at_once(run, op, &mapping, hosts))
        return !site->is_ordered || keep_order(run, site);
    run->grid->lanes->broadcast[true](hosts, mapping.elsewhere);
    CUW_EACH_LANE (lane, run->lanes) {
        void *host = cuw_locate_lane(run, site, lane, cuw_input(run, op, 0)->wide[lane],
                                     cuw_input(run, op, 1)->wide[lane], site->bytes);
        hosts->wide[lane] = host ? (uintptr_t)host : mapping.elsewhere;
    }
    return false;
}

static const cuw_op *locate(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    return locate_lanes(run, op, hosts) || !run->grid->stop ? op + 1 : NULL;
}

cuw_thread_access cuw_located_access(const cuw_running *run, uint32_t lane) {
    const cuw_located *located = &run->located;
    cuw_thread_access access = {cuw_place_of(run, lane, &located->site->site),
                                located->addresses ? located->addresses[lane] : CUW_LOCAL_WINDOW,
                                .space = CUW_PTX_GLOBAL};
    find_space(run, &access);
    find_origin(run, located->site, &access);
    return access;
}

static void begin_located(cuw_located *located, const cuw_memory_site *site,
                          const uint64_t *addresses) {
    located->site = site;
    located->addresses = addresses;
    located->lanes = located->shared = located->global = located->on_host = 0;
    located->repeats = located->follows = 0;
}

/* The lanes lie in the space of that one address. */
static void add_located(cuw_located *located, uint32_t lanes, uint64_t address, uint64_t host) {
    located->lanes |= lanes;
    located->global |= address < CUW_SHARED_WINDOW ? lanes : 0;
    located->shared |= address - CUW_SHARED_WINDOW < CUW_WINDOW_BYTES ? lanes : 0;
    located->on_host |= address == host ? lanes : 0;
}

static void watch(cuw_running *run, const uint64_t *hosts, unsigned bytes) {
    if (run->located.site->is_traced)
        cuw_trace_access(run, hosts, bytes);
    if (cuw_grid_watches(run->grid, CUW_HAS_SHADOW))
        cuw_undefined_access(run, hosts, bytes);
}

static const cuw_op *locate_and_watch(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    const uint64_t *addresses = cuw_input(run, op, 0)->wide;
    bool are_alike = locate_lanes(run, op, hosts);
    begin_located(&run->located, site, addresses);
    CUW_EACH_LANE (lane, are_alike ? run->lanes & -run->lanes : run->lanes)
        if (are_alike || hosts->wide[lane] != mapping_of(run, site, 0).elsewhere)
            add_located(&run->located, are_alike ? run->lanes : 1U << lane, addresses[lane],
                        hosts->wide[lane]);
    if (are_alike) {
        uint64_t rows = run->grid->lanes->find_rows(hosts->wide, site->alignment);
        run->located.repeats = (uint32_t)rows;
        run->located.follows = (uint32_t)(rows >> CUW_LANES);
    }
    watch(run, hosts->wide, site->alignment);
    return run->grid->stop ? NULL : op + 1;
}

void cuw_watch_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane, uint64_t address,
                    const void *host, unsigned bytes) {
    cuw_slot hosts;
    begin_located(&run->located, site, run->located.kept.wide);
    if (!host || !cuw_grid_watches(run->grid, CUW_TRACES | CUW_HAS_SHADOW))
        return;
    run->located.kept.wide[lane] = address;
    hosts.wide[lane] = (uintptr_t)host;
    add_located(&run->located, 1U << lane, address, (uintptr_t)host);
    if (site->is_traced)
        cuw_trace_access(run, hosts.wide, bytes);
}

/* A fixed place in the function's own frame needs no check. */
static const cuw_op *locate_in_frame(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    uintptr_t host = (uintptr_t)run->warp->local + run->frame->start + op->number;
    for (int lane = 0; lane < CUW_LANES; lane++, host += run->warp->local_stride)
        hosts->wide[lane] = run->lanes >> lane & 1 ? host : (uintptr_t)&run->worker->sink;
    return op + 1;
}

/* The site of a parameter has no variable. */
static const cuw_op *locate_in_frame_and_watch(cuw_running *run, const cuw_op *op,
                                               cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    locate_in_frame(run, op, hosts);
    begin_located(&run->located, site, NULL);
    run->located.lanes = run->lanes;
    if (site->variable.symbol || run->warp->follows_undefined)
        cuw_undefined_access(run, hosts->wide, site->alignment);
    return op + 1;
}

cuw_memory_site *cuw_add_site(cuw_decoder *in, cuw_ptx_effect effect, unsigned bytes,
                              unsigned alignment) {
    cuw_memory_site site = {
        {in->routine->function, in->statement->location, effect, .pointer = -1,
         .strength = cuw_ptx_strength_of(in->statement), cuw_ptx_scope_of(in->statement),
         cuw_ptx_has(in->statement, " acquire acq_rel "), cuw_ptx_has(in->statement, " nc ")},
        .bytes = bytes,
        alignment,
        (uint32_t)in->window_count++,
        .is_traced = cuw_watches(in, CUW_TRACES),
        .uses = cuw_uses_of_statement(in)};
    site.site.gives_a_value =
        effect == CUW_PTX_READS ||
        (effect == CUW_PTX_UPDATES && cuw_ptx_is_result_read(in->routine->function, in->statement));
    cuw_require(in, alignment && !(alignment & (alignment - 1)));
    return cuw_keep_copy(in, &site, sizeof site);
}

static int word_of(const cuw_decoder *in, const cuw_root *argument) {
    return (int)((cuw_definition_of(in->routine->unit, argument->symbol).place + argument->offset) /
                 8);
}

static void add_targets(cuw_decoder *in, const cuw_provenance *from) {
    cuw_targets *all = &in->targets;
    all->are_unknown |= !from->count;
    for (int i = 0; i < from->count; i++) {
        const cuw_root *root = &in->origins.roots[from->roots[i]];
        size_t at = 0;
        all->are_unknown |= root->kind == CUW_ROOT_LOADED || all->count == CUW_MOST_TARGETS;
        if (all->are_unknown || root->kind != CUW_ROOT_ARGUMENT)
            continue;
        for (all->words[all->count] = (uint16_t)word_of(in, root);
             all->words[at] != all->words[all->count];)
            at++;
        all->count += at == all->count;
    }
}

cuw_memory_site *cuw_add_traced_site(cuw_decoder *in, const cuw_ptx_access *access,
                                     cuw_val *pointer) {
    const cuw_ptx_function *function = in->routine->function;
    bool is_widened = cuw_origins_widens(&in->origins, function, access);
    cuw_memory_site *site =
        cuw_add_site(in, access->effect, is_widened ? 1 : access->bytes, access->alignment);
    cuw_provenance from = cuw_origins_of(
        &in->origins, function, (size_t)(in->statement - function->statements), access->address);
    const cuw_root *root = from.count == 1 ? &in->origins.roots[*from.roots] : NULL;
    cuw_ptx_space space = access->space == CUW_PTX_CLUSTER ? CUW_PTX_SHARED : access->space;
    site->is_widened =
        is_widened && (access->effect == CUW_PTX_READS || site->site.strength == CUW_PTX_SWAPS);
    if (access->effect != CUW_PTX_READS && space <= CUW_PTX_GLOBAL)
        add_targets(in, &from);
    *pointer = 0;
    if (root && root->kind == CUW_ROOT_VARIABLE) {
        cuw_definition variable = cuw_definition_of(in->routine->unit, root->symbol);
        if (variable.symbol && cuw_variable_has_bounds(variable.symbol, space) && !is_widened)
            site->site.variable = (site->variable = variable).symbol;
    } else if (root && space <= CUW_PTX_GLOBAL && root->kind == CUW_ROOT_ARGUMENT) {
        site->site.pointer = word_of(in, root);
        site->site.argument =
            (cuw_argument_word){(uint16_t)(root->symbol->parameter - 1), (uint16_t)root->offset};
    } else if (root && space <= CUW_PTX_GLOBAL && !from.is_loose) {
        *pointer = in->roots[*from.roots];
        site->has_pointer = true;
    }
    return site;
}

/* Addresses in shared memory wrap at 32 bits. */
cuw_val cuw_generic_address(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_ptx_space space) {
    cuw_ptx_operand base = *operand;
    uint64_t window =
        cuw_window_of(!space && operand->kind == CUW_PTX_VARIABLE ? operand->symbol->space : space);
    bool is_narrow = window == CUW_SHARED_WINDOW ||
                     (operand->kind == CUW_PTX_REGISTER && operand->symbol->bytes < 8);
    base.value = 0;
    cuw_val address = cuw_read(in, &base, is_narrow ? CUW_U32 : CUW_U64);
    cuw_require(in, operand->in_address && (window || !is_narrow));
    if (is_narrow)
        return OP(IN_WINDOW, address, K32(operand->value), K64(window));
    window += (uint64_t)operand->value;
    return window ? OP(ADD, address, K64(window)) : address;
}

cuw_val cuw_add_locate(cuw_decoder *in, const cuw_memory_site *site, cuw_val address,
                       cuw_val pointer) {
    return cuw_add_step(
        in, true,
        (cuw_op){.step = cuw_watches(in, CUW_TRACES | CUW_HAS_SHADOW) ? locate_and_watch : locate,
                 .inputs = {address, pointer},
                 .flow = CUW_FLOW_ADDRESSES,
                 .detail = site});
}

static cuw_val add_place_in_frame(cuw_decoder *in, const cuw_ptx_access *access,
                                  cuw_definition own) {
    cuw_op op = {.step = locate_in_frame, .number = own.place + (uint32_t)access->address->value};
    if (cuw_watches(in, CUW_HAS_SHADOW)) {
        cuw_memory_site *site = cuw_add_site(in, access->effect, access->bytes, access->alignment);
        site->variable = access->space == CUW_PTX_LOCAL ? own : site->variable;
        op.step = locate_in_frame_and_watch;
        op.detail = site;
    }
    return cuw_add_step(in, true, op);
}

cuw_val cuw_locate_access(cuw_decoder *in, const cuw_ptx_access *access) {
    in->traced_address = 0;
    const cuw_ptx_symbol *symbol =
        access->address->kind == CUW_PTX_VARIABLE ? access->address->symbol : NULL;
    cuw_definition own =
        symbol ? cuw_definition_of(in->routine->unit, symbol) : (cuw_definition){0};
    if (own.symbol && cuw_window_of(symbol->space) == CUW_LOCAL_WINDOW &&
        symbol->space == access->space &&
        !(symbol->parameter && in->routine->function->is_kernel) &&
        cuw_origins_is_always_right(&in->origins, access))
        return add_place_in_frame(in, access, own);
    cuw_val pointer;
    cuw_memory_site *site = cuw_add_traced_site(in, access, &pointer);
    cuw_val address = cuw_generic_address(in, access->address, access->space);
    bool may_be_shared = access->space <= CUW_PTX_SHARED || access->space == CUW_PTX_CLUSTER;
    site->is_ordered = site->site.strength;
    site->may_commute = access->effect == CUW_PTX_UPDATES;
    site->is_traced &=
        (may_be_shared || access->space == CUW_PTX_CONST) && access->effect != CUW_PTX_WRITES;
    in->traced_address = may_be_shared ? address : 0;
    return cuw_add_locate(in, site, address, pointer);
}
