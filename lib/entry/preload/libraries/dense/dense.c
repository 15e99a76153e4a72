/* Reads the arguments of a cuBLAS or cuSOLVER routine, and builds its list of operands.
 *
 * The row's signature tells which argument is which parameter, such as m, A or lda. The values are
 * stored by parameter, and invalid ones are noted. The row's `describe` function then names each
 * matrix and vector with its sizes. This file turns each into a region of memory, taking account of
 * leading dimensions, increments and batches, and passes the list to library_work. */
#include "entry/preload/libraries/dense/dense.h"
#include "base/heap.h"
#include "ops/library/library_repeats.h"
#include "registry/blocks.h"
#include "report/summary.h"

static const dense_signature *signature_of(const dense_call *call) {
    return &call->arguments.function->signature;
}

static int64_t float_argument(const dense_call *call, size_t index) {
    double value = call->call->floats[index];
    float narrow;
    int64_t bits;
    memcpy(&narrow, &value, sizeof narrow);
    value = number_part_bytes(call->arguments.type) == sizeof(float) ? narrow : value;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void read_arguments(dense_call *call) {
    const dense_function *function = call->arguments.function;
    const uintptr_t *word = call->call->words + 1;
    size_t floats = 0;
    ARGUMENT(batchCount) = 1;
    for (size_t i = 0; i < function->signature.count; i++) {
        dense_parameter parameter = function->signature.order[i];
        const dense_parameter_facts *facts = &dense_parameters[parameter];
        bool is_narrow = facts->kind == DENSE_IS_CHOICE ||
                         (parameter >= DENSE_itype && parameter <= DENSE_Ctype) ||
                         (facts->kind <= DENSE_IS_INTEGER && !function->has_long_integers);
        int64_t value = facts->kind == DENSE_IS_FLOAT ? float_argument(call, floats++)
                        : is_narrow                   ? (int32_t)*word++
                                                      : (int64_t)*word++;
        call->arguments.values[parameter] = value;
        if (facts->kind == DENSE_IS_SIZE)
            call->is_invalid |= value < 0;
        else if (facts->kind == DENSE_IS_CHOICE)
            call->is_invalid |= (uint64_t)value >= strlen(facts->letters);
        if (facts->kind <= DENSE_IS_INTEGER && value != (int32_t)value && library_computes())
            call->lacks = " with a size of over 32 bits";
    }
    if (dense_has(function->signature.present, DENSE_Atype))
        call->arguments.type = number_type_of(ARGUMENT(Atype));
}

/* If memory runs out, the call is not checked. */
static cuw_library_operand *add_operand(dense_call *call, cuw_library_operand initial) {
    if (call->count == call->capacity) {
        cuw_library_operand *larger = cuw_heap_alloc(2 * call->capacity * sizeof *larger);
        if (!larger) {
            call->lacks = " when the host is out of memory";
            return call->operands;
        }
        memcpy(larger, call->operands, call->count * sizeof *larger);
        if (call->operands != call->first_operands)
            cuw_heap_free(call->operands);
        call->operands = larger;
        call->capacity *= 2;
    }
    call->operands[call->count] = initial;
    return &call->operands[call->count++];
}

static struct dense_place *place_of(dense_call *call, dense_parameter parameter) {
    return &call->arguments.places[parameter - DENSE_alpha];
}

static size_t element_bytes(const dense_call *call, dense_parameter parameter) {
    dense_parameter type = parameter >= DENSE_A && parameter <= DENSE_C
                               ? parameter - DENSE_A + DENSE_Atype
                               : DENSE_NONE;
    if (type && dense_has(signature_of(call)->present, type))
        return number_data_bytes(call->arguments.values[type]);
    if (parameter >= DENSE_index)
        return parameter == DENSE_index && call->arguments.function->has_long_integers
                   ? sizeof(int64_t)
                   : sizeof(int);
    if (call->arguments.type == NUMBER_OTHER ||
        (parameter == DENSE_work && dense_has(signature_of(call)->present, DENSE_workBytes)))
        return 1;
    return dense_has(signature_of(call)->reals, parameter) ? number_part_bytes(call->arguments.type)
                                                           : number_bytes(call->arguments.type);
}

static bool is_on_host(const dense_call *call, dense_parameter parameter) {
    bool follows_mode = dense_parameters[parameter].kind == DENSE_IS_SCALAR ||
                        parameter == DENSE_result || parameter == DENSE_index;
    return follows_mode ? !call->handle->settings[LIBRARY_POINTER_MODE]
                        : dense_has(signature_of(call)->on_host, parameter);
}

static cuw_library_operand begin_operand(const dense_call *call, dense_parameter parameter,
                                         unsigned effect) {
    return (cuw_library_operand){
        dense_parameters[parameter].name, .effect = (uint8_t)effect,
        .float_bytes = parameter < DENSE_index ? number_part_bytes(call->arguments.type) : 0,
        .is_on_host = is_on_host(call, parameter), .is_index = parameter == DENSE_index};
}

static void add_scalar(dense_call *call, dense_parameter scalar) {
    uintptr_t address = (uintptr_t)call->arguments.values[scalar];
    size_t bytes = element_bytes(call, scalar);
    cuw_library_operand operand = begin_operand(call, scalar, CUW_OPERAND_IS_READ);
    if (operand.is_on_host &&
        library_read_scalar(address, &call->arguments.scalars[scalar - DENSE_alpha], bytes))
        return;
    operand.region = cuw_region_linear(address, bytes);
    add_operand(call, operand);
    place_of(call, scalar)->operand = (uint32_t)call->count;
}

bool dense_is_zero(const dense_call *call, dense_parameter scalar) {
    const dense_arguments *arguments = &call->arguments;
    return arguments->type != NUMBER_OTHER && !arguments->places[scalar - DENSE_alpha].operand &&
           number_get(arguments->type, (uintptr_t)&arguments->scalars[scalar - DENSE_alpha], 0) ==
               0;
}

unsigned dense_scaled_effect(const dense_call *call) {
    return dense_is_zero(call, DENSE_beta) ? CUW_OPERAND_IS_WRITTEN
           : call->arguments.places[DENSE_beta - DENSE_alpha].operand ||
                   call->arguments.type == NUMBER_OTHER
               ? CUW_OPERAND_MAY_BE_UPDATED
               : CUW_OPERAND_IS_UPDATED;
}

/* The shape of one matrix or vector. A batch has many such members. */
typedef struct {
    cuw_library_operand operand;
    size_t element_bytes;
    library_dimension dimensions[2];
} array_shape;

static void add_members(dense_call *call, const array_shape *shape, uintptr_t start,
                        library_dimension batch) {
    library_dimension dimensions[] = {shape->dimensions[0], shape->dimensions[1], batch};
    library_set_extent(add_operand(call, shape->operand), start, shape->element_bytes, dimensions,
                       CUW_COUNT(dimensions));
}

static bool are_evenly_spaced(const uintptr_t *pointers, size_t count, size_t stride) {
    for (size_t i = 1; i < count; i++)
        if (pointers[i] - pointers[i - 1] != stride)
            return false;
    return true;
}

/* Adds the members of a batch that is given as an array of pointers. They become one operand only
 * if they are evenly spaced and lie in one block. Separate blocks may also be evenly spaced, and
 * must be checked one by one. */
static void add_listed_members(dense_call *call, dense_parameter array, const array_shape *shape,
                               const uintptr_t *pointers) {
    size_t count = (size_t)ARGUMENT(batchCount), stride = count > 1 ? pointers[1] - pointers[0] : 0;
    struct dense_place *place = place_of(call, array);
    cuw_block first;
    bool is_one_array =
        are_evenly_spaced(pointers, count, stride) && pointers[0] <= pointers[count - 1] &&
        cuw_blocks_innermost(pointers[0], &first) && pointers[count - 1] - first.base < first.bytes;
    *place = (struct dense_place){(uint32_t)call->count + 1, !is_one_array, stride};
    for (size_t i = 0; i < (is_one_array ? 1 : count); i++)
        add_members(call, shape, pointers[i],
                    (library_dimension){is_one_array ? count : 1, stride});
}

/* The array of pointers is in device memory, so its values are known only under --cpu. */
static void add_pointer_array(dense_call *call, dense_parameter array, const array_shape *shape) {
    size_t bytes = cuw_bytes((size_t)ARGUMENT(batchCount), sizeof(uintptr_t));
    uintptr_t address = (uintptr_t)call->arguments.values[array];
    add_operand(call, (cuw_library_operand){shape->operand.name, cuw_region_linear(address, bytes),
                                            CUW_OPERAND_IS_READ,
                                            .sizes = {{"batchCount", ARGUMENT(batchCount)}}});
    if (!library_computes()) {
        cuw_count_unchecked("the matrices that batched library calls point to");
        return;
    }
    uintptr_t *pointers = cuw_heap_alloc(bytes);
    if (pointers && library_read_ahead(call->handle->stream, address, pointers, bytes))
        add_listed_members(call, array, shape, pointers);
    else
        call->arguments.lacks_pointers = true;
    cuw_heap_free(pointers);
}

static void name_sizes(const dense_call *call, cuw_library_operand *operand,
                       const dense_parameter names[5]) {
    for (size_t i = 0; i < CUW_COUNT(operand->sizes); i++)
        if (names[i] && dense_has(signature_of(call)->present, names[i]) &&
            (!i || names[i] != names[i - 1]))
            operand->sizes[i] = (struct cuw_library_size){dense_parameters[names[i]].name,
                                                          call->arguments.values[names[i]]};
}

/* Returns whether a size is zero that makes the routine return at once. The routine then touches
 * only its results, and not even those if there is one for each member of a batch. */
static bool has_no_work(const dense_call *call) {
    for (dense_parameter size = DENSE_m; size <= DENSE_batchCount; size++)
        if ((size <= DENSE_n || size >= DENSE_nrhs) &&
            dense_has(signature_of(call)->present, size) && !call->arguments.values[size])
            return true;
    return false;
}

void dense_add_array(dense_call *call, dense_parameter array, int64_t rows, int64_t columns,
                     dense_parameter first, dense_parameter second, unsigned effect) {
    const dense_parameter_facts *facts = &dense_parameters[array];
    bool is_vector = array == DENSE_x || array == DENSE_y,
         is_shared = array == DENSE_work ||
                     (array == DENSE_info && dense_has(signature_of(call)->present, DENSE_nrhs)),
         is_result = array >= DENSE_result && array != DENSE_ipiv &&
                     (is_shared || !dense_has(signature_of(call)->present, DENSE_batchCount));
    int64_t step = facts->step ? call->arguments.values[facts->step] : rows;
    call->is_invalid |= facts->step && !is_vector && step < (rows > 1 ? rows : 1);
    bool is_left_out = effect == CUW_OPERAND_IS_READ && !call->arguments.values[array] &&
                       dense_has(signature_of(call)->present, DENSE_alpha) &&
                       dense_is_zero(call, DENSE_alpha); /* BLAS allows a null input then. */
    call->depends_on_values |= is_left_out;
    if (call->is_invalid || is_left_out || (has_no_work(call) && !is_result))
        return;
    size_t bytes = element_bytes(call, array), pitch = cuw_bytes((size_t)llabs(step), bytes);
    array_shape shape = {begin_operand(call, array, effect),
                         bytes,
                         {{(size_t)rows, is_vector ? pitch : bytes}, {(size_t)columns, pitch}}};
    name_sizes(
        call, &shape.operand,
        (dense_parameter[]){first, second, facts->step, facts->batch_stride, DENSE_batchCount});
    call->blocks |= shape.operand.is_on_host && array != DENSE_info;
    if (dense_has(signature_of(call)->pointer_arrays, array)) {
        add_pointer_array(call, array, &shape);
        return;
    }
    bool has_stride =
        facts->batch_stride && dense_has(signature_of(call)->present, facts->batch_stride);
    int64_t stride = has_stride ? call->arguments.values[facts->batch_stride] : 0;
    if (stride < 0)
        call->lacks = " with a negative stride";
    *place_of(call, array) = (struct dense_place){
        (uint32_t)call->count + 1, .stride = has_stride  ? cuw_bytes((size_t)stride, bytes)
                                             : is_shared ? 0
                                                         : cuw_bytes(pitch, (size_t)columns)};
    add_members(call, &shape, (uintptr_t)call->arguments.values[array],
                (library_dimension){(size_t)ARGUMENT(batchCount), place_of(call, array)->stride});
}

void dense_matrix(dense_call *call, dense_parameter array, dense_parameter rows,
                  dense_parameter columns, unsigned effect) {
    dense_add_array(call, array, call->arguments.values[rows], call->arguments.values[columns],
                    rows, columns, effect);
}

void dense_vector(dense_call *call, dense_parameter array, dense_parameter length,
                  unsigned effect) {
    dense_add_array(call, array, length ? call->arguments.values[length] : 1, 1, length, DENSE_NONE,
                    effect);
}

static bool has_mixed_types(const dense_call *call) {
    return call->arguments.type == NUMBER_OTHER ||
           (dense_has(signature_of(call)->present, DENSE_Ctype) &&
            (ARGUMENT(Btype) != ARGUMENT(Atype) || ARGUMENT(Ctype) != ARGUMENT(Atype)));
}

static int finish(dense_call *call) {
    library_call *outer = call->call;
    if (call->is_invalid)
        return library_status_or_forward(outer, outer->function->of->invalid);
    if (library_computes() && has_mixed_types(call))
        call->lacks = " with mixed, 16-bit or integer types";
    if (call->lacks)
        return library_pass_unchecked(outer, call->lacks);
    if (library_computes() && !library_load_on_host(outer, LIBRARY_OPENBLAS))
        return outer->function->of->unsupported;
    call->arguments.has_no_work = has_no_work(call);
    return library_work(outer, &(library_description){call->handle->stream, call->count,
                                                      call->operands, call->blocks, dense_compute,
                                                      &call->arguments, sizeof call->arguments,
                                                      ARGUMENT(ipiv) ? CUW_KIND_OUT_OF_BOUNDS
                                                                     : CUW_KIND_UNSUPPORTED_CALL});
}

int dense_handle(library_call *outer) {
    const dense_function *function = dense_function_of(outer->function);
    const library_handle *handle = library_handle_of(outer);
    if (!function || !handle)
        return library_lacks_handle(outer);
    cuw_library_key key = {function, cuw_stream_resolve(handle->stream, false),
                           handle->settings[LIBRARY_POINTER_MODE], 1 + function->signature.count,
                           outer->words};
    bool is_on_gpu = !library_is_simulated();
    if (is_on_gpu && cuw_library_call_repeats(&key))
        return library_forward_described(outer);
    dense_call call; /* Clearing first_operands in each call would be too slow. */
    memset(&call, 0, offsetof(dense_call, first_operands));
    call.arguments.function = function;
    call.arguments.type = function->type;
    call.call = outer;
    call.handle = handle;
    call.capacity = CUW_COUNT(call.first_operands);
    call.operands = call.first_operands;
    read_arguments(&call);
    for (dense_parameter scalar = DENSE_alpha;
         scalar <= DENSE_s && !call.is_invalid && !has_no_work(&call); scalar++)
        if (dense_has(function->signature.present, scalar))
            add_scalar(&call, scalar);
    function->row->describe(&call);
    int status = finish(&call);
    if (is_on_gpu && !status && !call.lacks && !call.depends_on_values)
        cuw_library_call_remember(&key);
    if (call.operands != call.first_operands)
        cuw_heap_free(call.operands);
    return status;
}
