/* Computes which bytes an MPI call accesses through one buffer, from its counts, displacements and
 * datatypes.
 *
 * A buffer is a list of segments, and a segment is a number of elements of one datatype. A first
 * pass uses only the datatypes' extents to find the lowest and the highest byte. Most buffers lie
 * in ordinary host memory, and need no more. For the others, a second pass decodes the datatypes to
 * find the exact bytes. */
#include "base/assert.h"
#include "entry/preload/mpi/datatypes.h"
#include "entry/preload/mpi/mpi_call.h"
#include "registry/blocks.h"

/* A buffer that the call uses, with this process's rank and number of peers in the communicator. */
typedef struct {
    const mpi_call *call;
    mpi_buffer row;
    uintptr_t pointer, communicator;
    int rank, peers;
    bool is_cartesian;
} view;

typedef struct {
    uintptr_t type;
    mpi_extents extents;
    mpi_copies copies; /* Here the offset is an absolute address. */
} segment;

static bool find_neighbours(view *own) {
    const mpi_library *library = own->call->library;
    int kind, in = 0, out = 0, weighted;
    if (library->topology(own->communicator, &kind))
        return false;
    own->is_cartesian = kind == library->abi.cart;
    if (own->is_cartesian && !library->cart_dimensions(own->communicator, &in))
        out = in *= 2;
    else if (kind == library->abi.graph &&
             !library->graph_degree(own->communicator, own->rank, &in))
        out = in;
    else if (kind == library->abi.dist_graph)
        library->dist_graph_degrees(own->communicator, &in, &out, &weighted);
    own->peers = own->row.when == TO_NEIGHBOURS ? out : in;
    return own->peers > 0;
}

/* Returns whether this rank uses the buffer of a collective. */
static bool find_peers(view *own) {
    const mpi_library *library = own->call->library;
    mpi_use when = own->row.when;
    int is_inter, root = (int)own->call->words[own->row.rank];
    if (!own->communicator || own->communicator == library->abi.comm_null ||
        library->is_inter(own->communicator, &is_inter) ||
        library->rank(own->communicator, &own->rank))
        return false;
    if (when >= TO_NEIGHBOURS)
        return find_neighbours(own);
    bool is_root = root == (is_inter ? library->abi.root : own->rank);
    if (when == AT_ROOT ? !is_root : when > AT_ROOT && (root < 0 || (when == ELSEWHERE && is_root)))
        return false;
    return !(is_inter && when != IN_OWN_GROUP ? library->remote_size
                                              : library->size)(own->communicator, &own->peers);
}

/* Returns whether the call uses the buffer. */
static bool open_view(view *own, const mpi_call *call, const mpi_transfer *row,
                      const mpi_buffer *buffer) {
    const mpi_library *library = call->library;
    const uintptr_t *words = call->words;
    CUW_ASSERT(library->abi.handle_bytes);
    *own = (view){call, *buffer, words[buffer->pointer],
                  hook_mpi_handle(library, words[row->communicator]), .peers = 1};
    if (own->pointer == library->abi.in_place)
        return false;
    /* With MPI_IN_PLACE, the receive buffer of a reduce-scatter holds all of the input. */
    if (buffer->when == IN_OWN_GROUP && words[0] == library->abi.in_place)
        own->row.shape = row->buffers[0].shape;
    if (buffer->when == FOR_OPERATION &&
        hook_mpi_handle(library, words[buffer->displacements]) == library->abi.no_op)
        return false;
    if (buffer->when >= WITH_ALL)
        return find_peers(own);
    return buffer->when == ALWAYS || (int)words[buffer->rank] != library->abi.proc_null;
}

int hook_mpi_count_peers(const mpi_call *call, const mpi_transfer *row, const mpi_buffer *buffer) {
    view own;
    return open_view(&own, call, row, buffer) ? own.peers : 0;
}

static int64_t number_in(uintptr_t word, bool is_wide) {
    return is_wide ? (int64_t)word : (int)word;
}

static int64_t number_at(uintptr_t array, int index, bool is_wide) {
    return !array ? 0 : is_wide ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

static int64_t saturating_product(int64_t count, int64_t factor) {
    return count > 0 && factor > 0
               ? (int64_t)cuw_min(cuw_bytes((size_t)count, (size_t)factor), INT64_MAX)
               : 0;
}

static bool has_segment_for_each_peer(const view *own) {
    return own->row.shape == SHAPE_VARYING || own->row.shape == SHAPE_TYPED ||
           (own->row.shape == SHAPE_EACH && own->row.when >= TO_NEIGHBOURS);
}

/* At the edge of a grid that is not periodic, MPI leaves the missing neighbour's segment alone. */
static bool has_peer(const view *own, int index) {
    const mpi_library *library = own->call->library;
    int ranks[2];
    return !own->is_cartesian ||
           library->cart_shift(own->communicator, index / 2, 1, &ranks[0], &ranks[1]) ||
           ranks[index % 2] != library->abi.proc_null;
}

static int64_t count_of(const view *own, int index) {
    bool is_large = own->call->is_large;
    uintptr_t word = own->call->words[own->row.count];
    int64_t sum = 0;
    if (has_segment_for_each_peer(own) && !has_peer(own, index))
        return 0;
    switch (own->row.shape) {
    case SHAPE_SINGLE:
        return 1;
    case SHAPE_EACH:
        return saturating_product(number_in(word, is_large),
                                  has_segment_for_each_peer(own) ? 1 : own->peers);
    case SHAPE_VARYING:
    case SHAPE_TYPED:
        return number_at(word, index, is_large);
    case SHAPE_SUM:
        for (int i = 0; i < own->peers; i++)
            sum += number_at(word, i, is_large);
        return sum;
    case SHAPE_OWN:
        return number_at(word, own->rank, is_large);
    case SHAPE_PARTITIONS:
        return saturating_product((int64_t)word, (int)own->call->words[own->row.count - 1]);
    default:
        return number_in(word, is_large || own->row.shape == SHAPE_BYTES);
    }
}

/* Returns whether the segment has any bytes. `found` holds the previous segment or zeros, so that a
 * datatype is measured once for all segments that share it. */
static bool find_segment(const view *own, int index, segment *found) {
    const mpi_library *library = own->call->library;
    const mpi_buffer *row = &own->row;
    uintptr_t word = own->call->words[row->type];
    int64_t count = count_of(own, index);
    if (count <= 0 || !word)
        return false;
    uintptr_t type = row->shape == SHAPE_TYPED ? hook_mpi_handle_at(library, word, (size_t)index)
                                               : hook_mpi_handle(library, word);
    if (!type || (type != found->type && !hook_mpi_measure(library, type, &found->extents)))
        return false;
    bool is_placed = row->shape == SHAPE_VARYING || row->shape == SHAPE_TYPED;
    uintptr_t place =
        (uintptr_t)(is_placed ? number_at(own->call->words[row->displacements], index,
                                          hook_mpi_has_wide_displacements(own->call->is_large, row))
                              : saturating_product(count, index));
    uintptr_t unit = row->shape == SHAPE_TYPED ? 1 : (uintptr_t)found->extents.extent;
    found->type = type;
    found->copies =
        (mpi_copies){own->pointer + place * unit, count, found->extents.extent, is_placed};
    return found->extents.span > 0;
}

static int count_segments(const view *own) {
    return has_segment_for_each_peer(own) ? own->peers : 1;
}

/* Returns the range from the buffer's lowest byte to its highest, which is empty if it has none. */
static cuw_region find_hull(const view *own) {
    uintptr_t low = UINTPTR_MAX, high = 0;
    segment at = {0};
    for (int i = 0; i < count_segments(own); i++) {
        if (!find_segment(own, i, &at))
            continue;
        bool descends = at.copies.stride < 0;
        size_t travel = cuw_bytes((size_t)at.copies.count - 1,
                                  descends ? -(size_t)at.copies.stride : (size_t)at.copies.stride);
        uintptr_t first = at.copies.offset + (uintptr_t)at.extents.start;
        low = cuw_min(low, descends ? first - cuw_min(travel, first) : first);
        high =
            cuw_max(high, cuw_add(cuw_add(first, descends ? 0 : travel), (size_t)at.extents.span));
    }
    return cuw_region_linear(low, high > low ? high - low : 0);
}

/* Whether one block holds all of the bytes, and also the pointer unless that is MPI_BOTTOM. */
static bool lies_in_one_block(const cuw_region *hull, uintptr_t pointer) {
    cuw_block block;
    return cuw_blocks_innermost(hull->start, &block) && hull->start >= block.base &&
           cuw_add(hull->start, hull->width) <= block.base + block.bytes &&
           (!pointer || pointer - block.base < block.bytes);
}

static mpi_layout decode_segments(const view *own, bool in_one_block) {
    mpi_layout whole = {0}, element = {0};
    segment at = {0};
    uintptr_t decoded = 0;
    for (int i = 0; i < count_segments(own); i++) {
        if (!find_segment(own, i, &at))
            continue;
        if (at.type != decoded) {
            hook_mpi_free_layout(&element);
            element = hook_mpi_decode(own->call->library, decoded = at.type, in_one_block);
        }
        (in_one_block ? hook_mpi_add_copies : hook_mpi_add_strided)(&whole, &element, at.copies);
    }
    hook_mpi_free_layout(&element);
    return whole;
}

/* Returns the bytes that the packed elements occupy, starting at the call's `position` argument. */
static cuw_region find_packed(const view *own) {
    const mpi_call *call = own->call;
    const mpi_library *library = call->library;
    bool is_external = own->row.shape == SHAPE_EXTERNAL;
    segment elements = {0};
    int64_t size = 0;
    if (!find_segment(own, 0, &elements) ||
        (is_external ? library->external_size((const char *)call->words[0], 1, elements.type, &size)
                     : library->type_size(elements.type, &size)))
        return (cuw_region){0};
    int64_t position =
        number_at(call->words[own->row.displacements], 0, call->is_large || is_external);
    return cuw_region_linear(own->pointer + (uintptr_t)position,
                             (size_t)saturating_product(elements.copies.count, size));
}

mpi_layout hook_mpi_describe(const mpi_call *call, const mpi_transfer *row,
                             const mpi_buffer *buffer) {
    view own;
    mpi_layout layout = {0};
    if (!open_view(&own, call, row, buffer))
        return layout;
    bool has_elements = buffer->shape < SHAPE_BYTES;
    cuw_region hull =
        has_elements ? find_hull(&own)
        : buffer->shape >= SHAPE_PACKED
            ? find_packed(&own)
            : cuw_region_linear(own.pointer, (size_t)saturating_product(count_of(&own, 0), 1));
    bool holds_pointer = own.pointer - hull.start < hull.width;
    if (!hull.width || !(cuw_message_needs_check(hull.start, hull.width) ||
                         (!holds_pointer && cuw_message_needs_check(own.pointer, 1))))
        return layout;
    if (has_elements)
        return decode_segments(&own, lies_in_one_block(&hull, own.pointer));
    hook_mpi_add_bytes(&layout, hull.start, hull.width);
    return layout;
}
