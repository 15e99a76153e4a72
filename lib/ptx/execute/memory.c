#include "ptx/execute/memory.h"

static void find_space(const cuw_running *run, cuw_thread_access *access) {
    uint64_t local = access->address - CUW_LOCAL_WINDOW, slack = CUW_WINDOW_BYTES / 2;
    if (access->address - CUW_SHARED_WINDOW + slack < CUW_WINDOW_BYTES + slack) {
        access->space = CUW_PTX_SHARED;
        access->space_start = CUW_SHARED_WINDOW;
        access->space_bytes = cuw_round_up(run->grid->shared_bytes, 4);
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
        access->pointer = cuw_variable_address(run, site->variable);
        access->variable_bytes =
            site->variable.symbol->bytes ? site->variable.symbol->bytes : launch->dynamic_bytes;
    } else if (site->site.pointer >= 0) {
        memcpy(&access->pointer, (const uint64_t *)launch->parameters + site->site.pointer,
               sizeof access->pointer);
    }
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
    if (verdict == CUW_END_KERNEL && cuw_await_turn(run->worker))
        run->worker->grid->stop = CUW_STOP_ACCESS;
    return verdict == CUW_CARRY_OUT;
}

static bool may_hold(const cuw_running *run, const cuw_cached_window *cached, unsigned bytes) {
    return cached->window.bytes >= bytes &&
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
        mapping.to_host = (uintptr_t)run->warp->block->shared - CUW_SHARED_WINDOW;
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

static const cuw_op *locate(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    const cuw_memory_site *site = op->detail;
    cuw_mapping mapping = mapping_of(run, site, site->bytes);
    if (locate_at_once(run, op, &mapping, hosts))
        return !site->is_ordered || keep_order(run, site) ? op + 1 : NULL;
    run->grid->lanes->broadcast[true](hosts, mapping.elsewhere);
    CUW_EACH_LANE (lane, run->lanes) {
        void *host = cuw_locate_lane(run, site, lane, cuw_input(run, op, 0)->wide[lane],
                                     cuw_input(run, op, 1)->wide[lane], site->bytes);
        hosts->wide[lane] = host ? (uintptr_t)host : mapping.elsewhere;
    }
    return run->grid->stop ? NULL : op + 1;
}

/* A fixed place in the function's own frame needs no check. */
static const cuw_op *locate_in_frame(cuw_running *run, const cuw_op *op, cuw_slot *hosts) {
    uintptr_t host = (uintptr_t)run->warp->local + run->frame->start + op->number;
    for (int lane = 0; lane < CUW_LANES; lane++, host += run->warp->local_stride)
        hosts->wide[lane] = run->lanes >> lane & 1 ? host : (uintptr_t)&run->worker->sink;
    return op + 1;
}

cuw_memory_site *cuw_add_site(cuw_decoder *in, cuw_ptx_effect effect, unsigned bytes,
                              unsigned alignment) {
    cuw_memory_site site = {{in->routine->function, in->statement->location, effect, .pointer = -1},
                            .bytes = bytes,
                            alignment,
                            (uint32_t)in->window_count++};
    cuw_require(in, alignment && !(alignment & (alignment - 1)));
    return cuw_keep_copy(in, &site, sizeof site);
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
    *pointer = 0;
    if (root && root->kind == CUW_ROOT_VARIABLE) {
        cuw_definition variable = cuw_definition_of(in->routine->unit, root->symbol);
        if (variable.symbol && cuw_variable_has_bounds(variable.symbol, space) && !is_widened)
            site->site.variable = (site->variable = variable).symbol;
    } else if (root && space <= CUW_PTX_GLOBAL && root->kind == CUW_ROOT_ARGUMENT) {
        site->site.pointer =
            (int)((cuw_definition_of(in->routine->unit, root->symbol).place + root->offset) / 8);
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
    return cuw_add_step(in, true,
                        (cuw_op){.step = locate, .inputs = {address, pointer}, .detail = site});
}

cuw_val cuw_locate_access(cuw_decoder *in, const cuw_ptx_access *access, bool is_ordered) {
    const cuw_ptx_symbol *symbol =
        access->address->kind == CUW_PTX_VARIABLE ? access->address->symbol : NULL;
    cuw_definition own =
        symbol ? cuw_definition_of(in->routine->unit, symbol) : (cuw_definition){0};
    if (own.symbol && cuw_window_of(symbol->space) == CUW_LOCAL_WINDOW &&
        symbol->space == access->space &&
        !(symbol->parameter && in->routine->function->is_kernel) &&
        cuw_origins_is_always_right(&in->origins, access))
        return cuw_add_step(in, true,
                            (cuw_op){.step = locate_in_frame,
                                     .number = own.place + (uint32_t)access->address->value});
    cuw_val pointer;
    cuw_memory_site *site = cuw_add_traced_site(in, access, &pointer);
    site->is_ordered = is_ordered;
    return cuw_add_locate(in, site, cuw_generic_address(in, access->address, access->space),
                          pointer);
}
