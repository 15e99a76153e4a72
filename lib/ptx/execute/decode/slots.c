/* Assigns each value a slot in the call frame, by linear-scan register allocation. Sharing slots
 * keeps frames small.
 *
 * First, one pass records which basic blocks read and write each value. Next, a walk
 * backwards through the control flow graph, from each read to the writes that may reach it, finds
 * the value's live range: the interval from the first to the last op at which some thread may hold
 * it. Finally a scan over the ops gives each value a vacant slot where its range starts, and frees
 * the slot where it ends.
 *
 * Divergence makes two kinds of values. No other group runs in the middle of a basic block, so a
 * value that lives within one basic block is a temporary, and may be written in all lanes. Any
 * other value is lasting, and is written only in the active lanes, since other groups keep their
 * own values in the slot's other lanes. Only values of the same kind and width share a slot.
 *
 * A frame starts with the values that may be read before they are written, which each call zeroes.
 * The results of the prologue follow, and are never shared. Constants lie in a separate table. */
#include "ptx/execute/decode/flow.h"

/* A node in a value's list of the basic blocks that read it before they write it, or that write it.
 */
typedef struct mention {
    struct mention *next;
    const cuw_basic_block *basic_block;
    bool is_read;
} mention;

typedef struct {
    mention *mentions; /* Null if the value is not used. */
    size_t first_op, last_op;
    bool is_lasting, is_read_unwritten, has_slot;
    uint32_t offset;
    /* Links in the lists of the values whose ranges start at the same op, and end at the same
     * op. */
    cuw_val next_starting, next_ending;
} live_range;

typedef struct {
    cuw_decoder *in;
    const cuw_flow_graph *graph;
    live_range *ranges;
    size_t frame_bytes;
    /* The visited marks of find_live_range. For each basic block, they are the latest value that
     * the basic block was found to write, and the latest that was found to be live at its start. */
    cuw_val *writes, *holds;
    const cuw_basic_block **unvisited;
    struct vacancies {
        size_t count;
        uint32_t *offsets;
    } vacant[2][2]; /* The free slots, indexed by is_lasting and then by is_wide. */
} placement;

static size_t slot_bytes(bool is_wide) {
    return is_wide ? sizeof(cuw_slot) : sizeof(cuw_slot) / 2;
}

static void extend(live_range *own, size_t op) {
    own->first_op = cuw_min(own->first_op, op);
    own->last_op = cuw_max(own->last_op, op);
}

static void note_use(const placement *all, cuw_val value, const cuw_basic_block *basic_block,
                     size_t op, bool is_read) {
    live_range *own = &all->ranges[value];
    const mention *latest = own->mentions;
    own->first_op = latest ? own->first_op : op;
    own->last_op = op;
    if (latest && latest->basic_block == basic_block && (is_read || !latest->is_read))
        return;
    own->is_lasting |= is_read || (latest && latest->basic_block != basic_block);
    own->mentions = cuw_arena_alloc(all->in->arena, 1, sizeof *own->mentions);
    *own->mentions = (mention){(mention *)latest, basic_block, is_read};
}

static void note_uses(const placement *all) {
    const cuw_flow_graph *graph = all->graph;
    for (const cuw_basic_block *at = graph->basic_blocks; at < graph->basic_blocks + graph->count;
         at++)
        for (size_t i = at->first; i < at->end; i++) {
            for (int k = 0; k < 3; k++)
                note_use(all, all->in->ops[i].inputs[k], at, i, true);
            note_use(all, all->in->ops[i].result, at, i, false);
        }
}

/* Walks back from each read of a lasting value to the writes that may reach it. */
static void find_live_range(const placement *all, cuw_val value) {
    const cuw_basic_block *basic_blocks = all->graph->basic_blocks;
    live_range *own = &all->ranges[value];
    size_t count = 0;
    for (const mention *at = own->mentions; at; at = at->next) {
        (at->is_read ? all->holds : all->writes)[at->basic_block - basic_blocks] = value;
        if (at->is_read)
            all->unvisited[count++] = at->basic_block;
    }
    while (count) {
        CUW_ASSERT(count <= all->graph->count);
        const cuw_basic_block *holder = all->unvisited[--count];
        extend(own, holder->first);
        own->is_read_unwritten |= holder == basic_blocks;
        for (const cuw_flow_edge *edge = holder->predecessors; edge; edge = edge->next) {
            ptrdiff_t from = edge->from - basic_blocks;
            extend(own, edge->from->end - 1);
            if (all->writes[from] != value && all->holds[from] != value) {
                all->holds[from] = value;
                all->unvisited[count++] = edge->from;
            }
        }
    }
}

static uint32_t add_slot(cuw_decoder *in, size_t *used, bool is_wide) {
    *used += slot_bytes(is_wide);
    if (*used > INT32_MAX)
        cuw_arena_fail(in->arena, "a function has too many values");
    return (uint32_t)(*used - slot_bytes(is_wide));
}

static void place_constant(const placement *all, cuw_val value, size_t *bytes) {
    live_range *own = &all->ranges[value];
    if (all->in->values[value].is_constant && !own->has_slot)
        *own = (live_range){.has_slot = true,
                            add_slot(all->in, bytes, cuw_is_wide(all->in, value)) + 1};
}

static const char *place_constants(const placement *all) {
    cuw_decoder *in = all->in;
    size_t bytes = 0;
    for (size_t i = 0; i < in->prologue_count + in->op_count; i++) {
        const cuw_op *op = i < in->op_count ? &in->ops[i] : &in->prologue[i - in->op_count];
        for (int k = 0; k < 3; k++)
            place_constant(all, op->inputs[k], &bytes);
    }
    /* An absent input reads an extra slot of zeroes, which serves for either width. */
    char *unaligned = cuw_arena_alloc(in->kept, bytes + sizeof(cuw_slot) + _Alignof(cuw_slot), 1);
    char *constants = unaligned + -(uintptr_t)unaligned % _Alignof(cuw_slot);
    all->ranges[0] = (live_range){.has_slot = true, (uint32_t)bytes + 1};
    for (size_t i = 1; i < in->value_count; i++)
        if (all->ranges[i].has_slot)
            in->lanes->broadcast[in->values[i].is_wide](constants + all->ranges[i].offset - 1,
                                                        in->values[i].bits);
    return constants;
}

static struct vacancies *vacancies_for(placement *all, cuw_val value) {
    return &all->vacant[all->ranges[value].is_lasting][cuw_is_wide(all->in, value)];
}

static void occupy(placement *all, cuw_val value) {
    struct vacancies *vacant = vacancies_for(all, value);
    live_range *own = &all->ranges[value];
    if (!own->has_slot)
        own->offset = vacant->count
                          ? vacant->offsets[--vacant->count]
                          : add_slot(all->in, &all->frame_bytes, cuw_is_wide(all->in, value));
    own->has_slot = true;
}

/* A slot becomes vacant only after its value's last op, so that op's result gets a different
 * slot. */
static void share_slots(placement *all) {
    cuw_decoder *in = all->in;
    cuw_val *starting = cuw_arena_alloc(in->arena, in->op_count, sizeof *starting),
            *ending = cuw_arena_alloc(in->arena, in->op_count, sizeof *ending);
    for (cuw_val value = 1; value < in->value_count; value++) {
        live_range *own = &all->ranges[value];
        if (!own->mentions || (own->has_slot && !own->is_read_unwritten))
            continue;
        CUW_ASSERT(own->first_op <= own->last_op && own->last_op < in->op_count);
        own->next_starting = starting[own->first_op];
        own->next_ending = ending[own->last_op];
        starting[own->first_op] = ending[own->last_op] = value;
    }
    for (size_t i = 0; i < in->op_count; i++) {
        for (cuw_val value = starting[i]; value; value = all->ranges[value].next_starting)
            occupy(all, value);
        for (cuw_val value = ending[i]; value; value = all->ranges[value].next_ending) {
            struct vacancies *vacant = vacancies_for(all, value);
            vacant->offsets[vacant->count++] = all->ranges[value].offset;
        }
    }
}

static const cuw_op *place_ops(const placement *all, cuw_op *ops, size_t count) {
    for (size_t i = 0; i < count; i++) {
        cuw_op *op = &ops[i];
        CUW_ASSERT(!op->result ||
                   (all->ranges[op->result].has_slot && !all->in->values[op->result].is_constant));
        op->is_wide = cuw_is_wide(all->in, op->result);
        op->has_result = op->result;
        op->is_lasting = all->ranges[op->result].is_lasting;
        op->result = op->result ? all->ranges[op->result].offset : 0;
        CUW_ASSERT(!op->has_result || op->result + slot_bytes(op->is_wide) <= all->frame_bytes);
        for (int k = 0; k < 3; k++) {
            CUW_ASSERT(all->ranges[op->inputs[k]].has_slot);
            op->wide_inputs |= (uint8_t)(cuw_is_wide(all->in, op->inputs[k]) << k);
            op->inputs[k] = all->ranges[op->inputs[k]].offset;
        }
    }
    return count ? cuw_keep_copy(all->in, ops, count * sizeof *ops) : NULL;
}

void cuw_assign_slots(cuw_decoder *in, const cuw_flow_graph *graph, cuw_code *code) {
    placement all = {in,
                     graph,
                     cuw_arena_alloc(in->arena, in->value_count, sizeof(live_range)),
                     .writes = cuw_arena_alloc(in->arena, graph->count, sizeof(cuw_val)),
                     cuw_arena_alloc(in->arena, graph->count, sizeof(cuw_val)),
                     cuw_arena_alloc(in->arena, graph->count, sizeof(void *))};
    for (int i = 0; i < 4; i++)
        all.vacant[i / 2][i % 2].offsets =
            cuw_arena_alloc(in->arena, in->value_count, sizeof(uint32_t));
    note_uses(&all);
    code->constants = place_constants(&all);
    for (cuw_val value = 1; value < in->value_count; value++) {
        if (all.ranges[value].is_lasting && !in->values[value].is_invariant)
            find_live_range(&all, value);
        if (all.ranges[value].is_read_unwritten)
            occupy(&all, value);
    }
    code->cleared_bytes = all.frame_bytes;
    for (size_t i = 0; i < in->prologue_count; i++)
        occupy(&all, in->prologue[i].result);
    share_slots(&all);
    code->slot_bytes = all.frame_bytes + sizeof(cuw_slot); /* A step may copy a whole slot. */
    code->prologue = place_ops(&all, in->prologue, in->prologue_count);
    code->prologue_count = in->prologue_count;
    code->ops = place_ops(&all, in->ops, in->op_count);
    code->end = code->ops + in->op_count - 1;
    CUW_ASSERT(code->end[-1].step == cuw_return_from_call);
    code->window_count = in->window_count;
    code->block_count = in->block_count;
    code->block_counts = cuw_arena_alloc(in->kept, in->block_count, sizeof *code->block_counts);
    code->targets = in->targets;
}
