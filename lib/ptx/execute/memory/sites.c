/* Decodes the address of a load, a store or an atomic operation into a site, and an op that
 * translates the address to the host's. */
#include "ptx/execute/memory/memory.h"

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
    site.written_arrays = effect == CUW_PTX_READS ? 0 : CUW_ALL_SHARED_ARRAYS;
    cuw_require(in, alignment && !(alignment & (alignment - 1)));
    return cuw_keep_copy(in, &site, sizeof site);
}

static int parameter_word_of(const cuw_decoder *in, const cuw_root *argument) {
    return (int)((cuw_definition_of(in->routine->unit, argument->symbol).place + argument->offset) /
                 8);
}

static void add_target_word(cuw_targets *all, uint16_t word) {
    for (size_t i = 0; i < all->count; i++)
        if (all->words[i] == word)
            return;
    all->words[all->count++] = word;
}

/* Records which arguments and variables the function may write through this pointer. */
static void add_targets(cuw_decoder *in, const cuw_provenance *from) {
    cuw_targets *all = &in->targets;
    all->are_unknown |= !from->count;
    for (int i = 0; i < from->count; i++) {
        const cuw_root *root = &in->origins.roots[from->roots[i]];
        all->are_unknown |= root->kind == CUW_ROOT_LOADED || all->count == CUW_MOST_TARGETS;
        all->has_variables |=
            root->kind == CUW_ROOT_VARIABLE && root->symbol->space == CUW_PTX_GLOBAL;
        if (!all->are_unknown && root->kind == CUW_ROOT_ARGUMENT)
            add_target_word(all, (uint16_t)parameter_word_of(in, root));
    }
}

/* Returns the shared arrays that the site may touch. */
static cuw_shared_arrays shared_arrays_of(const cuw_memory_site *site, cuw_ptx_space space) {
    const cuw_ptx_symbol *variable = site->variable.symbol;
    if (variable)
        return variable->space == CUW_PTX_SHARED ? cuw_shared_array_bit(variable) : 0;
    bool is_generic = !space && site->site.pointer < 0;
    return space == CUW_PTX_SHARED || is_generic ? CUW_ALL_SHARED_ARRAYS : 0;
}

cuw_memory_site *cuw_add_site_with_origin(cuw_decoder *in, const cuw_ptx_access *access,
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
    if (access->effect != CUW_PTX_READS && cuw_ptx_may_be_global(space))
        add_targets(in, &from);
    *pointer = 0;
    if (root && root->kind == CUW_ROOT_VARIABLE) {
        cuw_definition variable = cuw_definition_of(in->routine->unit, root->symbol);
        if (variable.symbol && cuw_variable_has_bounds(variable.symbol, space) && !is_widened)
            site->site.variable = (site->variable = variable).symbol;
    } else if (root && cuw_ptx_may_be_global(space) && root->kind == CUW_ROOT_ARGUMENT) {
        site->site.pointer = parameter_word_of(in, root);
        site->site.argument =
            (cuw_argument_word){(uint16_t)(root->symbol->parameter - 1), (uint16_t)root->offset};
    } else if (root && cuw_ptx_may_be_global(space) && !from.is_loose) {
        *pointer = in->roots[*from.roots];
        site->has_pointer = true;
    }
    site->written_arrays &= shared_arrays_of(site, space);
    return site;
}

/* An address is its base plus a constant offset. With a 32-bit base the sum wraps at 32 bits, and
 * is then added to the start of its state space. */
typedef struct {
    cuw_val base;
    uint64_t offset, space_start;
} address_parts;

static address_parts split_address(cuw_decoder *in, const cuw_ptx_operand *operand,
                                   cuw_ptx_space space) {
    cuw_ptx_operand base = *operand;
    uint64_t window = cuw_space_base(
        !space && operand->kind == CUW_PTX_VARIABLE ? operand->symbol->space : space);
    bool is_narrow = window == CUW_SHARED_WINDOW ||
                     (operand->kind == CUW_PTX_REGISTER && operand->symbol->bytes < 8);
    base.value = 0;
    cuw_require(in, operand->in_address && (window || !is_narrow));
    return (address_parts){cuw_read(in, &base, is_narrow ? CUW_U32 : CUW_U64),
                           (uint64_t)operand->value + (is_narrow ? 0 : window), window};
}

cuw_val cuw_generic_address(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_ptx_space space) {
    address_parts parts = split_address(in, operand, space);
    if (!cuw_is_wide(in, parts.base))
        return OP(IN_WINDOW, parts.base, K32(parts.offset), K64(parts.space_start));
    return parts.offset ? OP(ADD, parts.base, K64(parts.offset)) : parts.base;
}

cuw_val cuw_add_locate(cuw_decoder *in, const cuw_memory_site *site, cuw_val address,
                       cuw_val pointer) {
    return cuw_add_step(in, true,
                        (cuw_op){.step = cuw_locate,
                                 .inputs = {address, pointer},
                                 .flow = CUW_FLOW_ADDRESSES,
                                 .written_arrays = site->written_arrays,
                                 .detail = site});
}

static cuw_val add_place_in_frame(cuw_decoder *in, const cuw_ptx_access *access,
                                  cuw_definition own) {
    cuw_op op = {.step = cuw_locate_in_frame,
                 .number = own.place + (uint32_t)access->address->value};
    if (cuw_watches(in, CUW_HAS_SHADOW)) {
        cuw_memory_site *site = cuw_add_site(in, access->effect, access->bytes, access->alignment);
        site->variable = access->space == CUW_PTX_LOCAL ? own : site->variable;
        op.detail = site;
    }
    return cuw_add_step(in, true, op);
}

cuw_val cuw_locate_access(cuw_decoder *in, const cuw_ptx_access *access) {
    in->traces_stores = false;
    const cuw_ptx_symbol *symbol =
        access->address->kind == CUW_PTX_VARIABLE ? access->address->symbol : NULL;
    cuw_definition own =
        symbol ? cuw_definition_of(in->routine->unit, symbol) : (cuw_definition){0};
    if (own.symbol && cuw_space_base(symbol->space) == CUW_LOCAL_WINDOW &&
        symbol->space == access->space &&
        !(symbol->parameter && in->routine->function->is_kernel) &&
        cuw_origins_is_statically_safe(&in->origins, access))
        return add_place_in_frame(in, access, own);
    cuw_val pointer;
    cuw_memory_site *site = cuw_add_site_with_origin(in, access, &pointer);
    address_parts address = split_address(in, access->address, access->space);
    bool may_be_shared = access->space <= CUW_PTX_SHARED || access->space == CUW_PTX_CLUSTER;
    site->is_ordered = site->site.strength;
    site->may_commute = access->effect == CUW_PTX_UPDATES;
    site->is_traced &=
        (may_be_shared || access->space == CUW_PTX_CONST) && access->effect != CUW_PTX_WRITES;
    in->traces_stores = may_be_shared;
    site->is_plain_read =
        access->effect == CUW_PTX_READS && !site->site.strength && site->is_traced;
    site->offset = address.offset;
    site->space_start = address.space_start;
    return cuw_add_locate(in, site, address.base, pointer);
}
