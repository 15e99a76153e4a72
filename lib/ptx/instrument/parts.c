/* Divides an instrumented module into parts that are compiled separately.
 *
 * Each part is loaded as a module of its own, and two modules share neither variables nor function
 * addresses. So a kernel stays in part 0 if it, or any function that it calls, uses a variable or a
 * function pointer. Every other kernel can move to a later part, with copies of the functions and
 * string literals that it needs.
 *
 * The driver compiles the kernels of one module on several cores, so a part holds up to 16 kernels.
 * A part takes as long to compile as its largest kernel, so its kernels are of one size class:
 * their sizes lie between the same powers of two. The first small kernels join part 0, so a small
 * module has no other part. The division depends only on the text, so that later runs find each
 * part in the driver's cache. */
#include "ptx/instrument/parts.h"
#include "base/heap.h"
#include "base/text/text.h"
#include "ptx/instructions.h"
#include <ctype.h>

enum { KERNELS_IN_A_PART = 16, SMALL_KERNEL_BYTES = 32 << 10, SIZE_CLASSES = 64 };

/* The graph of uses has a node for each symbol of the module. */
typedef struct {
    size_t use_count;
    unsigned *uses; /* The numbers of the symbols that this symbol refers to. */
    size_t bytes;   /* The size of a function's instrumented text. */
    size_t search;  /* The number of the latest search that reached this node. */
    bool ties_to_module, is_copied;
} node;

typedef struct {
    size_t count;
    unsigned *numbers;
} symbol_list;

typedef struct {
    cuw_arena *arena;
    const cuw_ptx_module *module;
    const size_t *starts;
    node *nodes;
    size_t search_count;
    symbol_list reached; /* The symbols that the current search has reached. */
    size_t part_count;
    symbol_list *kernels_of_parts;
} division;

/* Tells whether an initialiser has a name in it, and so depends on an address. */
static bool names_a_symbol(cuw_span text) {
    for (int i = 0; i < text.length; i++)
        if ((isalpha((unsigned char)text.at[i]) || strchr("_$%", text.at[i])) &&
            (!i || !isalnum((unsigned char)text.at[i - 1])))
            return true;
    return false;
}

/* Tells whether a mangled name lies in the namespace cuda::std or thrust. nvcc wraps the names that
 * are private to a file in a further namespace, which begins with _INTERNAL_. */
static bool is_in_toolkit_namespace(cuw_span name) {
    if (!cuw_starts_with(name.at, "_ZN"))
        return false;
    const char *outermost = name.at + strlen("_ZN");
    char *wrapper;
    size_t length = strtoul(outermost, &wrapper, 10);
    if (cuw_starts_with(wrapper, "_INTERNAL_") &&
        length < (size_t)(name.at + name.length - wrapper))
        outermost = wrapper + length;
    return cuw_starts_with(outermost, "4cuda3std") || cuw_starts_with(outermost, "6thrust");
}

/* With -G, nvcc keeps an object of an empty class as a variable of one byte. It is either a
 * constant of the toolkit, such as thrust::seq, or a temporary, which has its function's name with
 * a dollar sign and a number. A function's static variables begin with _ZZ. */
static bool is_empty_object(const cuw_ptx_symbol *variable) {
    cuw_span name = variable->name;
    const char *dollar = memchr(name.at, '$', (size_t)name.length);
    bool is_temporary = cuw_starts_with(name.at, "_Z") && !cuw_starts_with(name.at, "_ZZ") &&
                        dollar && isdigit((unsigned char)dollar[1]);
    return variable->bytes == 1 && cuw_span_is(variable->type, "b8") &&
           (is_temporary || is_in_toolkit_namespace(name));
}

/* Tells whether a copy of the variable in another module would behave differently. */
static bool holds_state(const cuw_ptx_symbol *symbol) {
    return symbol->kind == CUW_PTX_VARIABLE && symbol->space != CUW_PTX_SHARED &&
           symbol->space != CUW_PTX_LOCAL && symbol->space != CUW_PTX_PARAM &&
           !is_empty_object(symbol) &&
           (!cuw_ptx_is_literal(symbol) || names_a_symbol(symbol->initialiser));
}

/* The parser does not analyse expressions, so an expression may refer to any variable. */
static bool is_expression(const cuw_ptx_operand *operand) {
    if (operand->kind != CUW_PTX_NAME)
        return false;
    cuw_span text = operand->text;
    bool is_special_register =
        *text.at == '%' && strcspn(text.at, "+-*/<>&|^~!?(") >= (size_t)text.length;
    return !is_special_register && !cuw_span_index_in(text, " WARP_SZ _ ");
}

static void add_uses(division *work, node *own, const cuw_ptx_statement *statement) {
    const cuw_ptx_operand *callee = cuw_ptx_callee(statement);
    for (int i = 0; i < statement->operand_count; i++) {
        const cuw_ptx_operand *operand = &statement->operands[i];
        bool is_function = operand->kind == CUW_PTX_FUNCTION;
        bool calls_by_pointer = operand == callee && !is_function,
             takes_address = operand != callee && is_function;
        own->ties_to_module |= calls_by_pointer || takes_address || is_expression(operand);
        if (is_function ||
            (operand->kind == CUW_PTX_VARIABLE && operand->symbol->space != CUW_PTX_PARAM))
            *CUW_APPEND(work->arena, own->uses, own->use_count) = operand->symbol->number;
    }
}

/* A function stays in part 0 if its address is taken anywhere, or if an .alias names it. */
static void build_graph(division *work) {
    const cuw_ptx_module *module = work->module;
    for (size_t i = 0; i < module->symbol_count; i++)
        work->nodes[i].ties_to_module =
            module->symbols[i]->is_taken || holds_state(module->symbols[i]);
    for (size_t i = 0; i < module->item_count; i++) {
        const cuw_ptx_item *item = &module->items[i];
        const cuw_ptx_function *function = item->function;
        if (function) {
            node *own = &work->nodes[function->symbol->number];
            own->bytes += work->starts[i + 1] - work->starts[i];
            for (size_t k = 0; k < function->statement_count; k++)
                add_uses(work, own, &function->statements[k]);
        }
        /* The variables of one declaration can only be copied together, so each uses the next. */
        for (size_t k = item->first_variable; k < item->end_variable; k++)
            *CUW_APPEND(work->arena, work->nodes[k].uses, work->nodes[k].use_count) =
                (unsigned)(k + 1 < item->end_variable ? k + 1 : item->first_variable);
    }
}

static void reach(division *work, unsigned number) {
    if (work->nodes[number].search != work->search_count)
        work->reached.numbers[work->reached.count++] = number;
    work->nodes[number].search = work->search_count;
}

/* Fills `reached` with the roots and all symbols that they use, directly or indirectly. */
static void search_from(division *work, symbol_list roots) {
    work->search_count++;
    work->reached.count = 0;
    for (size_t i = 0; i < roots.count; i++)
        reach(work, roots.numbers[i]);
    for (size_t i = 0; i < work->reached.count; i++) {
        const node *own = &work->nodes[work->reached.numbers[i]];
        for (size_t k = 0; k < own->use_count; k++)
            reach(work, own->uses[k]);
    }
}

static bool prints(division *work, unsigned function) {
    search_from(work, (symbol_list){1, &function});
    for (size_t i = 0; i < work->reached.count; i++)
        if (cuw_span_index_in(work->module->symbols[work->reached.numbers[i]]->name,
                              " vprintf __assertfail "))
            return true;
    return false;
}

/* Keeps a function in part 0 if it uses a string literal but never prints. Such a string may be a
 * tag, whose address one kernel stores and another compares. Copies in different parts would have
 * different addresses. */
static void tie_users_of_tags(division *work) {
    for (unsigned i = 0; i < work->module->symbol_count; i++) {
        node *own = &work->nodes[i];
        bool names_a_string = false;
        for (size_t k = 0; k < own->use_count; k++)
            names_a_string |= cuw_starts_with(work->module->symbols[own->uses[k]]->name.at, "$str");
        if (work->module->symbols[i]->kind == CUW_PTX_FUNCTION && names_a_string)
            own->ties_to_module |= !prints(work, i);
    }
}

/* Returns the kernel's size class, or -1 if it must stay in part 0. */
static int size_class_of(division *work, unsigned kernel) {
    size_t bytes = 0;
    search_from(work, (symbol_list){1, &kernel});
    for (size_t i = 0; i < work->reached.count; i++) {
        const node *own = &work->nodes[work->reached.numbers[i]];
        if (own->ties_to_module)
            return -1;
        bytes += own->bytes;
    }
    int size_class = 0;
    while (bytes >> size_class >= SMALL_KERNEL_BYTES)
        size_class++;
    return size_class;
}

static size_t add_part(division *work) {
    return (size_t)(CUW_APPEND(work->arena, work->kernels_of_parts, work->part_count) -
                    work->kernels_of_parts);
}

static void assign_kernels(division *work) {
    struct {
        size_t part, room;
    } filling[SIZE_CLASSES] = {{add_part(work), KERNELS_IN_A_PART}};
    for (size_t i = 0; i < work->module->item_count; i++) {
        const cuw_ptx_function *kernel = work->module->items[i].function;
        if (!kernel || !kernel->is_kernel || !kernel->has_body)
            continue;
        int size_class = size_class_of(work, kernel->symbol->number);
        size_t part = 0;
        if (size_class >= 0) {
            __auto_type open = &filling[size_class];
            if (!open->room)
                *open = (__typeof__(*open)){add_part(work), KERNELS_IN_A_PART};
            open->room--;
            part = open->part;
        }
        symbol_list *kernels = &work->kernels_of_parts[part];
        *CUW_APPEND(work->arena, kernels->numbers, kernels->count) = kernel->symbol->number;
    }
}

static void add_piece(division *work, cuw_ptx_part *part, size_t from, size_t to) {
    if (part->piece_count && part->pieces[part->piece_count - 1].to == from)
        part->pieces[part->piece_count - 1].to = to;
    else
        *CUW_APPEND(work->arena, part->pieces, part->piece_count) = (cuw_text_range){from, to};
}

/* Tells whether an item belongs in the part that the latest search describes. A .pragma applies to
 * every part, and an .alias names functions that stay in part 0. Every declaration of dynamic
 * shared memory is kept, even an unused one, because ptxas gives that memory the strictest
 * alignment that the module declares. */
static bool is_needed(const division *work, const cuw_ptx_item *item, bool is_first_part) {
    if (!item->function && item->first_variable == item->end_variable)
        return is_first_part || cuw_starts_with(item->text.at, ".pragma");
    const cuw_ptx_symbol *symbol =
        item->function ? item->function->symbol : work->module->symbols[item->first_variable];
    return (symbol->is_extern && symbol->space == CUW_PTX_SHARED) ||
           work->nodes[symbol->number].search == work->search_count;
}

/* Describes the part with that index, which holds what the latest search has reached. */
static cuw_ptx_part describe_part(division *work, size_t index, size_t bytes) {
    const cuw_ptx_module *module = work->module;
    symbol_list kernels = work->kernels_of_parts[index];
    cuw_ptx_part part = {kernels.count, 0,
                         cuw_arena_alloc(work->arena, kernels.count, sizeof(const char *))};
    for (size_t i = 0; i < kernels.count; i++)
        part.kernels[i] = cuw_span_copy(work->arena, module->symbols[kernels.numbers[i]]->name);
    add_piece(work, &part, 0, work->starts[0]);
    for (size_t i = 0; i < module->item_count; i++)
        if (is_needed(work, &module->items[i], !index))
            add_piece(work, &part, work->starts[i], work->starts[i + 1]);
    add_piece(work, &part, work->starts[module->item_count], bytes);
    return part;
}

/* Part 0 keeps every variable, and every function that no later part has. */
static symbol_list roots_of_first_part(const division *work) {
    symbol_list roots = {0};
    for (unsigned i = 0; i < work->module->symbol_count; i++)
        if (!work->nodes[i].is_copied || work->module->symbols[i]->kind != CUW_PTX_FUNCTION)
            *CUW_APPEND(work->arena, roots.numbers, roots.count) = i;
    return roots;
}

cuw_ptx_part *cuw_ptx_divide(cuw_arena *arena, const cuw_ptx_module *module, const size_t *starts,
                             size_t bytes, size_t *count) {
    division work = {
        arena, module, starts, cuw_arena_alloc(arena, module->symbol_count, sizeof(node)),
        .reached.numbers = cuw_arena_alloc(arena, module->symbol_count, sizeof(unsigned))};
    build_graph(&work);
    tie_users_of_tags(&work);
    assign_kernels(&work);
    cuw_ptx_part *parts = cuw_arena_alloc(arena, work.part_count, sizeof *parts);
    for (size_t i = 1; i < work.part_count; i++) {
        search_from(&work, work.kernels_of_parts[i]);
        for (size_t k = 0; k < work.reached.count; k++)
            work.nodes[work.reached.numbers[k]].is_copied = true;
        parts[i] = describe_part(&work, i, bytes);
    }
    search_from(&work, roots_of_first_part(&work));
    parts[0] = describe_part(&work, 0, bytes);
    *count = work.part_count;
    return parts;
}

char *cuw_ptx_part_text(const cuw_ptx_part *part, const char *whole) {
    size_t bytes = 1;
    for (size_t i = 0; i < part->piece_count; i++)
        bytes += part->pieces[i].to - part->pieces[i].from;
    char *text = cuw_heap_alloc(bytes), *end = text;
    for (size_t i = 0; text && i < part->piece_count; i++)
        end = mempcpy(end, whole + part->pieces[i].from, part->pieces[i].to - part->pieces[i].from);
    return text;
}
