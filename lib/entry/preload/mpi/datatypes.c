/* Decodes an MPI datatype into the set of bytes that one element covers.
 *
 * MPI_Type_get_envelope and MPI_Type_get_contents tell which constructor built a datatype, and from
 * which arguments and older datatypes. We decode the older datatypes recursively, and place copies
 * of their layouts as the constructor does. A predefined datatype is one range of bytes. The result
 * counts as failed if it does not lie within the true extent that MPI reports. */
#include "entry/preload/mpi/datatypes.h"
#include "base/heap.h"

typedef struct {
    const mpi_library *library;
    bool in_one_block;
} decoder;

/* How a datatype was built. `values` has the constructor's integers, then its addresses, then its
 * large counts. For all but subarrays and distributed arrays, that is the order of its arguments.
 */
typedef struct {
    mpi_combiner combiner;
    int64_t integer_count, address_count, large_count, type_count;
    int64_t *values;
    void *types;
} recipe;

/* A decoded datatype from which another one is built. */
typedef struct {
    mpi_layout layout;
    int64_t extent;
} member;

bool hook_mpi_measure(const mpi_library *library, uintptr_t type, mpi_extents *extents) {
    intptr_t unused;
    return type && type != library->abi.datatype_null &&
           !library->type_extent(type, &unused, &extents->extent) &&
           !library->type_true_extent(type, &extents->start, &extents->span);
}

static recipe read_envelope(const mpi_library *library, uintptr_t type) {
    recipe own = {COMBINER_NAMED};
    int code, status;
    if (library->type_envelope_c) {
        status = library->type_envelope_c(type, &own.integer_count, &own.address_count,
                                          &own.large_count, &own.type_count, &code);
    } else {
        int integers = 0, addresses = 0, types = 0;
        status = library->type_envelope(type, &integers, &addresses, &types, &code);
        own.integer_count = integers, own.address_count = addresses, own.type_count = types;
    }
    while (own.combiner < COMBINER_UNKNOWN &&
           (status || library->abi.combiners[own.combiner] != code))
        own.combiner++;
    return own;
}

static bool is_predefined(mpi_combiner combiner) {
    return combiner == COMBINER_NAMED || combiner == COMBINER_VALUE_INDEX ||
           (combiner >= COMBINER_F90_REAL && combiner <= COMBINER_F90_INTEGER);
}

/* One allocation holds the values, the handles and the integers as MPI gives them. */
static bool read_contents(const mpi_library *library, uintptr_t type, recipe *own) {
    int64_t count = own->integer_count + own->address_count + own->large_count;
    own->values =
        cuw_heap_alloc((size_t)(count + own->type_count + own->integer_count) * sizeof(int64_t));
    if (!own->values)
        return false;
    own->types = own->values + count;
    int *integers = (int *)(own->values + count + own->type_count);
    int64_t *addresses = own->values + own->integer_count;
    int status =
        library->type_contents_c
            ? library->type_contents_c(type, own->integer_count, own->address_count,
                                       own->large_count, own->type_count, integers, addresses,
                                       addresses + own->address_count, own->types)
            : library->type_contents(type, (int)own->integer_count, (int)own->address_count,
                                     (int)own->type_count, integers, addresses, own->types);
    for (int64_t i = 0; i < own->integer_count; i++)
        own->values[i] = integers[i];
    return !status;
}

/* MPI has given us a reference to each derived datatype in the contents. */
static void free_members(const mpi_library *library, const recipe *own) {
    for (size_t i = 0; i < (size_t)own->type_count; i++) {
        uintptr_t type = hook_mpi_handle_at(library, (uintptr_t)own->types, i);
        if (!is_predefined(read_envelope(library, type).combiner))
            library->type_free((char *)own->types + i * library->abi.handle_bytes);
    }
}

/* NOLINTBEGIN(misc-no-recursion): it goes as deep as the program has nested its datatypes */
static member decode_member(const decoder *with, const recipe *own, size_t index) {
    uintptr_t type = hook_mpi_handle_at(with->library, (uintptr_t)own->types, index);
    mpi_extents extents = {0};
    hook_mpi_measure(with->library, type, &extents);
    return (member){hook_mpi_decode(with->library, type, with->in_one_block), extents.extent};
}

static int64_t product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static void add_elements(const decoder *with, mpi_layout *into, const mpi_layout *from,
                         mpi_copies copies) {
    (with->in_one_block ? hook_mpi_add_copies : hook_mpi_add_strided)(into, from, copies);
}

/* The arguments are the count, the length of a block and the stride. */
static void add_vector(const decoder *with, mpi_layout *into, const recipe *own,
                       const member *element) {
    mpi_layout block = {0};
    int64_t unit = own->combiner == COMBINER_VECTOR ? element->extent : 1;
    add_elements(with, &block, &element->layout, (mpi_copies){0, own->values[1], element->extent});
    add_elements(with, into, &block,
                 (mpi_copies){0, own->values[0], product(own->values[2], unit)});
    hook_mpi_free_layout(&block);
}

/* The arguments are the count, one length or each block's, and each block's displacement. */
static void add_blocks(const decoder *with, mpi_layout *into, const recipe *own, member *element) {
    mpi_combiner kind = own->combiner;
    bool has_one_length = kind == COMBINER_INDEXED_BLOCK || kind == COMBINER_HINDEXED_BLOCK,
         in_elements = kind == COMBINER_INDEXED || kind == COMBINER_INDEXED_BLOCK;
    size_t count = (size_t)own->values[0];
    const int64_t *lengths = own->values + 1, *places = lengths + (has_one_length ? 1 : count);
    for (size_t i = 0; i < count; i++) {
        if (kind == COMBINER_STRUCT && i) {
            hook_mpi_free_layout(&element->layout);
            *element = decode_member(with, own, i);
        }
        add_elements(with, into, &element->layout,
                     (mpi_copies){(uintptr_t)product(places[i], in_elements ? element->extent : 1),
                                  lengths[has_one_length ? 0 : i], element->extent, true});
    }
}

/* The indices that a subarray or distributed array selects in one dimension of `size` indices: runs
 * of `length` indices, `period` apart, from `first` up to `end`. */
typedef struct {
    int64_t size, first, length, period, end;
} selection;

/* The arguments are the number of dimensions, the sizes, subsizes and starts, and the order. */
static selection select_of_subarray(const recipe *own, int64_t dimension) {
    int64_t count = own->values[0];
    const int64_t *at = own->values + (own->large_count ? own->integer_count : 1) + dimension;
    return (selection){at[0], at[2 * count], at[count], at[0], at[2 * count] + at[count]};
}

/* The arguments are the number of processes, the rank and the number of dimensions; the sizes,
 * distributions, block lengths and process counts; and the order. Ranks fill the grid of processes
 * in row-major order, whatever the order of the array. */
static selection select_of_darray(const mpi_abi *abi, const recipe *own, int64_t dimension) {
    int64_t count = own->values[2], rank = own->values[1];
    const int64_t *kinds = own->values + 3 + (own->large_count ? 0 : count),
                  *processes = kinds + 2 * count;
    int64_t size = own->values[(own->large_count ? own->integer_count : 3) + dimension],
            length = kinds[count + dimension], across = processes[dimension];
    for (int64_t i = count - 1; i > dimension; i--)
        rank /= processes[i];
    bool is_default = length == abi->default_block_length;
    if (kinds[dimension] == abi->distribute_cyclic)
        length = is_default ? 1 : length;
    else if (kinds[dimension] != abi->distribute_block || is_default)
        length = (size + across - 1) / across;
    return (selection){size, rank % across * length, length, length * across, size};
}

/* Turns `element`, the layout of one index of a dimension, into the layout of all selected
 * indices. */
static void apply_selection(member *element, selection taken) {
    if (taken.first >= taken.end || taken.length <= 0) {
        hook_mpi_free_layout(&element->layout);
        return;
    }
    mpi_layout run = {0}, all = {0};
    int64_t step = element->extent,
            whole = (taken.end - taken.first + taken.period - taken.length) / taken.period,
            rest = taken.first + whole * taken.period;
    hook_mpi_add_copies(&run, &element->layout, (mpi_copies){0, taken.length, step});
    hook_mpi_add_copies(
        &all, &run,
        (mpi_copies){(uintptr_t)product(taken.first, step), whole, product(taken.period, step)});
    hook_mpi_add_copies(&all, &element->layout,
                        (mpi_copies){(uintptr_t)product(rest, step), taken.end - rest, step});
    hook_mpi_free_layout(&run);
    hook_mpi_free_layout(&element->layout);
    *element = (member){all, product(step, taken.size)};
}

/* Works outwards from the dimension whose index varies fastest. */
static void select_array(const mpi_abi *abi, const recipe *own, member *element) {
    bool is_subarray = own->combiner == COMBINER_SUBARRAY,
         in_c_order = own->values[own->integer_count - 1] == abi->order_c;
    int64_t count = own->values[is_subarray ? 0 : 2];
    for (int64_t i = 0; i < count; i++) {
        int64_t dimension = in_c_order ? count - 1 - i : i;
        apply_selection(element, is_subarray ? select_of_subarray(own, dimension)
                                             : select_of_darray(abi, own, dimension));
    }
}

static mpi_layout apply_constructor(const decoder *with, const recipe *own) {
    mpi_layout whole = {0};
    member element = decode_member(with, own, 0);
    switch (own->combiner) {
    case COMBINER_DUP:
    case COMBINER_RESIZED:
        return element.layout;
    case COMBINER_SUBARRAY:
    case COMBINER_DARRAY:
        select_array(&with->library->abi, own, &element);
        return element.layout;
    case COMBINER_CONTIGUOUS:
        add_elements(with, &whole, &element.layout,
                     (mpi_copies){0, own->values[0], element.extent});
        break;
    case COMBINER_VECTOR:
    case COMBINER_HVECTOR:
        add_vector(with, &whole, own, &element);
        break;
    default:
        add_blocks(with, &whole, own, &element);
    }
    hook_mpi_free_layout(&element.layout);
    return whole;
}

/* Returns whether the layout has bytes, and all of them lie within the extents that MPI reports. A
 * finding must not be based on a layout that contradicts MPI. */
static bool agrees_with(const mpi_layout *layout, const mpi_extents *extents) {
    for (size_t i = 0; i < layout->count; i++) {
        const cuw_region *region = &layout->pieces[i].region;
        if (cuw_add(region->start - (uintptr_t)extents->start, cuw_region_span(region)) >
            (size_t)extents->span)
            return false;
    }
    return layout->count != 0;
}

mpi_layout hook_mpi_decode(const mpi_library *library, uintptr_t type, bool in_one_block) {
    mpi_layout layout = {0};
    mpi_extents extents;
    int64_t size = 0;
    if (!hook_mpi_measure(library, type, &extents) || library->type_size(type, &size) || size <= 0)
        return layout;
    recipe own = in_one_block && size == extents.span ? (recipe){COMBINER_NAMED}
                                                      : read_envelope(library, type);
    if (is_predefined(own.combiner)) {
        hook_mpi_add_bytes(&layout, (uintptr_t)extents.start, (size_t)extents.span);
    } else if (own.combiner != COMBINER_UNKNOWN && read_contents(library, type, &own)) {
        layout = apply_constructor(&(decoder){library, in_one_block}, &own);
        free_members(library, &own);
    }
    layout.has_failed |= !agrees_with(&layout, &extents);
    cuw_heap_free(own.values);
    return layout;
}
/* NOLINTEND(misc-no-recursion) */
