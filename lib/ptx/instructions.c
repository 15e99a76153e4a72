/* Classifies PTX instructions by their opcodes and modifiers. */
#include "ptx/instructions.h"

int cuw_span_index_in(cuw_span word, const char *list) {
    for (const char *at = list; word.length && (at = strchr(at + 1, *word.at));)
        if (at[-1] == ' ' && !strncmp(at, word.at, (size_t)word.length) && at[word.length] == ' ') {
            int place = 0;
            while (list < at)
                place += *list++ == ' ';
            return place;
        }
    return 0;
}

bool cuw_ptx_next_modifier(const cuw_ptx_statement *statement, cuw_span *modifier) {
    const char *at = modifier->at + modifier->length;
    const char *end = statement->modifiers.at + statement->modifiers.length;
    while (at < end && (*at == '.' || *at <= ' '))
        at++;
    *modifier = (cuw_span){at, 0};
    while (at < end && *at != '.' && *at > ' ')
        at++, modifier->length++;
    return modifier->length;
}

#define EACH_MODIFIER(statement)                             \
    for (cuw_span modifier = {(statement)->modifiers.at, 0}; \
         modifier.at && cuw_ptx_next_modifier(statement, &modifier);)

bool cuw_ptx_is(const cuw_ptx_statement *statement, const char *opcodes) {
    return cuw_span_index_in(statement->opcode, opcodes);
}

bool cuw_ptx_has(const cuw_ptx_statement *statement, const char *modifiers) {
    EACH_MODIFIER(statement)
    if (cuw_span_index_in(modifier, modifiers))
        return true;
    return false;
}

static cuw_ptx_space space_named(cuw_span name) {
    for (cuw_ptx_space space = CUW_PTX_GLOBAL; space < CUW_PTX_SPACES; space++)
        if (cuw_span_is(name, cuw_ptx_space_names[space]))
            return space;
    return cuw_span_is(name, "shared::cta")                        ? CUW_PTX_SHARED
           : cuw_span_index_in(name, " param::entry param::func ") ? CUW_PTX_PARAM
                                                                   : CUW_PTX_GENERIC;
}

static cuw_ptx_space nth_space(const cuw_ptx_statement *statement, int n) {
    EACH_MODIFIER(statement)
    if (space_named(modifier) && !n--)
        return space_named(modifier);
    return CUW_PTX_GENERIC;
}

cuw_ptx_space cuw_ptx_space_of(const cuw_ptx_statement *statement) {
    return nth_space(statement, 0);
}

int cuw_ptx_results(const cuw_ptx_statement *statement) {
    int count = 0;
    if (cuw_ptx_is(statement, " bra brx nanosleep stackrestore ") ||
        (cuw_ptx_is(statement, " bar barrier ") && !cuw_ptx_has(statement, " red ")))
        return 0;
    while (count < statement->operand_count && !statement->operands[count].position &&
           !statement->operands[count].in_address)
        count++;
    /* If a call has no result list, its first operand is the callee. */
    bool is_callee = count && cuw_ptx_is(statement, " call ") &&
                     !memchr(statement->opcode.at, '(',
                             (size_t)(statement->operands->text.at - statement->opcode.at));
    return is_callee ? 0 : count;
}

const cuw_ptx_operand *cuw_ptx_callee(const cuw_ptx_statement *statement) {
    int at =
        cuw_ptx_is(statement, " call ") ? cuw_ptx_results(statement) : statement->operand_count;
    return at < statement->operand_count ? &statement->operands[at] : NULL;
}

const cuw_ptx_operand *cuw_ptx_operand_at(const cuw_ptx_statement *statement, int position) {
    for (int i = 0; i < statement->operand_count; i++)
        if (statement->operands[i].position == position)
            return &statement->operands[i];
    return NULL;
}

bool cuw_ptx_is_pure(const cuw_ptx_statement *statement) {
    for (int i = 0; i < statement->operand_count; i++) {
        cuw_span name = statement->operands[i].text;
        name.length = (int)cuw_min((size_t)name.length, strcspn(name.at, ".;"));
        if (statement->operands[i].kind == CUW_PTX_NAME &&
            !cuw_span_index_in(name, " %tid %ntid %ctaid %nctaid %laneid WARP_SZ _ "))
            return false;
    }
    return cuw_ptx_is(
               statement,
               " add sub mul mad fma mov cvt cvta shl shr shf and or xor not neg abs min max "
               "selp setp div rem mul24 mad24 bfe bfi prmt lop3 popc clz brev sqrt rsqrt "
               "rcp ex2 lg2 sin cos copysign ") &&
           !cuw_ptx_has(statement, " cc ");
}

cuw_ptx_scope cuw_ptx_scope_of(const cuw_ptx_statement *statement) {
    if (cuw_ptx_has(statement, " cta mbarrier mbarrier::complete_tx::bytes ") ||
        cuw_ptx_is(statement, " mbarrier "))
        return CUW_PTX_BLOCK_SCOPE;
    return cuw_ptx_has(statement, " sys ") ? CUW_PTX_SYSTEM_SCOPE : CUW_PTX_DEVICE_SCOPE;
}

/* The caching modes that bypass L1 count as volatile, because programs use them for that
 * purpose. */
cuw_ptx_strength cuw_ptx_strength_of(const cuw_ptx_statement *statement) {
    if (cuw_ptx_is(statement, " atom red mbarrier "))
        return cuw_ptx_has(statement, " cas ") ? CUW_PTX_SWAPS : CUW_PTX_ATOMIC;
    if (!cuw_ptx_is(statement, " ld st ") || cuw_ptx_has(statement, " nc "))
        return CUW_PTX_WEAK;
    return cuw_ptx_has(statement, " relaxed acquire release ") ? CUW_PTX_ATOMIC
           : cuw_ptx_has(statement, " volatile cg cv wt ")     ? CUW_PTX_VOLATILE
                                                               : CUW_PTX_WEAK;
}

static unsigned bytes_moved(const cuw_ptx_statement *statement) {
    unsigned lanes = 1, bytes = 0;
    EACH_MODIFIER(statement) {
        lanes =
            cuw_span_index_in(modifier, " v2 v4 v8 ") ? (unsigned)(modifier.at[1] - '0') : lanes;
        bytes = bytes ? bytes : cuw_ptx_type_bytes(modifier);
    }
    return lanes * bytes;
}

static int copy_accesses(const cuw_ptx_statement *copy, cuw_ptx_access accesses[2]) {
    const cuw_ptx_operand *to = cuw_ptx_operand_at(copy, 0), *from = cuw_ptx_operand_at(copy, 1),
                          *size = cuw_ptx_operand_at(copy, 2), *part = cuw_ptx_operand_at(copy, 3);
    if (!size || !to || !from || !to->in_address || !from->in_address ||
        cuw_ptx_has(copy, " tensor "))
        return 0;
    bool bulk = cuw_ptx_has(copy, " bulk "), constant = size->kind == CUW_PTX_NUMBER;
    unsigned bytes = constant ? (unsigned)size->value : 0, alignment = bulk ? 16 : bytes;
    accesses[0] = (cuw_ptx_access){
        to, nth_space(copy, 0), CUW_PTX_WRITES, bytes, alignment, constant ? NULL : size, bulk};
    accesses[1] = accesses[0];
    accesses[1].address = from;
    accesses[1].space = nth_space(copy, 1);
    accesses[1].effect = CUW_PTX_READS;
    /* The fourth operand limits how many bytes are read, unless it is a cache policy. */
    if (bulk || !part || (cuw_ptx_has(copy, " L2::cache_hint ") && !cuw_ptx_operand_at(copy, 4)))
        return 2;
    if (part->kind == CUW_PTX_NUMBER)
        return (accesses[1].bytes = (unsigned)part->value) ? 2 : 1;
    accesses[1].actual = part;
    return 2;
}

int cuw_ptx_accesses(const cuw_ptx_statement *statement, cuw_ptx_access accesses[2]) {
    if (cuw_ptx_is(statement, " cp "))
        return copy_accesses(statement, accesses);
    if (!cuw_ptx_is(statement, " ld st ldu atom red ") || cuw_ptx_has(statement, " async bulk "))
        return 0;
    bool stores = cuw_ptx_is(statement, " st red ");
    unsigned bytes = bytes_moved(statement);
    *accesses =
        (cuw_ptx_access){cuw_ptx_operand_at(statement, !stores), cuw_ptx_space_of(statement),
                         cuw_ptx_is(statement, " atom red ") ? CUW_PTX_UPDATES
                         : stores                            ? CUW_PTX_WRITES
                                                             : CUW_PTX_READS,
                         bytes, bytes};
    accesses->is_atomic =
        accesses->effect == CUW_PTX_UPDATES || cuw_ptx_has(statement, " relaxed acquire release ");
    return bytes && accesses->address && accesses->address->in_address &&
           accesses->space != CUW_PTX_PARAM;
}

static bool is_register_read(const cuw_ptx_function *function, const cuw_ptx_operand *result) {
    for (const cuw_ptx_statement *at = function->statements;
         at < function->statements + function->statement_count; at++)
        for (int i = 0; i < at->operand_count; i++) {
            const cuw_ptx_operand *use = &at->operands[i];
            if (use != result && use->kind == CUW_PTX_REGISTER && use->reg == result->reg)
                return true;
        }
    return false;
}

bool cuw_ptx_is_result_read(const cuw_ptx_function *function, const cuw_ptx_statement *atomic) {
    for (int i = 0; i < cuw_ptx_results(atomic); i++)
        if (atomic->operands[i].kind == CUW_PTX_REGISTER &&
            is_register_read(function, &atomic->operands[i]))
            return true;
    return false;
}
