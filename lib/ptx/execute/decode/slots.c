/* Places values in a frame. A stretch is code that a group runs with no other in between. A value
 * that lives within one stretch is a temporary: it shares its slot with others, and is written in
 * all lanes. Any other is lasting, and has a slot of its own. */
#include "ptx/execute/decode/decoder.h"

typedef struct {
    size_t stretch, last_op; /* the first is 0 if the value is not used */
    bool is_lasting, has_slot;
    uint32_t offset;
} life;

typedef struct {
    cuw_decoder *in;
    life *lives;
    size_t frame_bytes;
    uint32_t *vacant[2];
    size_t vacant_count[2];
} placement;

static size_t slot_bytes(bool is_wide) {
    return is_wide ? sizeof(cuw_slot) : sizeof(cuw_slot) / 2;
}

static void note_use(life *value, size_t stretch, size_t op, bool is_read) {
    value->is_lasting |= value->stretch ? value->stretch != stretch : is_read;
    value->stretch = stretch;
    value->last_op = op;
}

static void find_lives(const placement *all) {
    size_t stretch = 1;
    for (size_t i = 0; i < all->in->op_count; i++) {
        const cuw_op *op = &all->in->ops[i];
        for (int k = 0; k < 3; k++)
            note_use(&all->lives[op->inputs[k]], stretch, i, true);
        note_use(&all->lives[op->result], stretch, i, false);
        stretch += op->ends_stretch;
    }
}

static uint32_t add_slot(cuw_decoder *in, size_t *used, bool is_wide) {
    *used += slot_bytes(is_wide);
    if (*used > INT32_MAX)
        cuw_arena_fail(in->arena, "a function has too many values");
    return (uint32_t)(*used - slot_bytes(is_wide));
}

static const char *place_constants(const placement *all) {
    cuw_decoder *in = all->in;
    size_t bytes = 0;
    for (size_t i = 1; i < in->value_count; i++)
        if (in->values[i].is_constant && all->lives[i].stretch)
            all->lives[i] =
                (life){1, 0, true, true, add_slot(in, &bytes, in->values[i].is_wide) + 1};
    /* An absent input is constant 0, whatever its width. */
    char *unaligned = cuw_arena_alloc(in->kept, bytes + sizeof(cuw_slot) + _Alignof(cuw_slot), 1);
    char *constants = unaligned + -(uintptr_t)unaligned % _Alignof(cuw_slot);
    all->lives[0] = (life){1, 0, true, true, (uint32_t)bytes + 1};
    for (size_t i = 1; i < in->value_count; i++)
        if (all->lives[i].has_slot)
            in->lanes->broadcast[in->values[i].is_wide](constants + all->lives[i].offset - 1,
                                                        in->values[i].bits);
    return constants;
}

static void occupy(placement *all, cuw_val value) {
    bool is_wide = cuw_is_wide(all->in, value);
    life *own = &all->lives[value];
    if (!own->has_slot)
        own->offset = all->vacant_count[is_wide]
                          ? all->vacant[is_wide][--all->vacant_count[is_wide]]
                          : add_slot(all->in, &all->frame_bytes, is_wide);
    own->has_slot = true;
}

static void vacate(placement *all, cuw_val value, size_t op) {
    bool is_wide = cuw_is_wide(all->in, value);
    life *own = &all->lives[value];
    if (!own->is_lasting && own->has_slot && own->last_op == op) {
        all->vacant[is_wide][all->vacant_count[is_wide]++] = own->offset;
        own->has_slot = false;
    }
}

static void place_op(placement *all, size_t index) {
    cuw_op *op = &all->in->ops[index];
    cuw_val result = op->result;
    occupy(all, result);
    op->is_wide = cuw_is_wide(all->in, result);
    op->has_result = result;
    op->is_lasting = result && all->lives[result].is_lasting;
    op->result = result ? all->lives[result].offset : 0;
    for (int k = 0; k < 3; k++) {
        op->wide_inputs |= (uint8_t)(cuw_is_wide(all->in, op->inputs[k]) << k);
        vacate(all, op->inputs[k], index);
        op->inputs[k] = all->lives[op->inputs[k]].offset;
    }
    vacate(all, result, index);
}

void cuw_assign_slots(cuw_decoder *in, cuw_code *code) {
    placement all = {in, cuw_arena_alloc(in->arena, in->value_count, sizeof(life))};
    for (int i = 0; i < 2; i++)
        all.vacant[i] = cuw_arena_alloc(in->arena, in->value_count, sizeof(uint32_t));
    find_lives(&all);
    code->constants = place_constants(&all);
    for (cuw_val value = 1; value < in->value_count; value++)
        if (all.lives[value].is_lasting)
            occupy(&all, value);
    code->lasting_bytes = all.frame_bytes;
    for (size_t i = 0; i < in->op_count; i++)
        place_op(&all, i);
    code->slot_bytes = all.frame_bytes + sizeof(cuw_slot) / 2; /* a step may copy a whole slot */
    code->ops = cuw_keep_copy(in, in->ops, in->op_count * sizeof *in->ops);
    code->end = code->ops + in->op_count - 1;
    code->window_count = in->window_count;
    code->block_count = in->block_count;
    code->block_counts = cuw_arena_alloc(in->kept, in->block_count, sizeof *code->block_counts);
    code->targets = in->targets;
}
