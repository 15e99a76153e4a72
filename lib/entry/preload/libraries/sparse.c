/* Describes the operands of cuSPARSE's SpMV and SpMM, by querying their descriptors. */
#include "entry/preload/libraries/sparse.h"
#include <string.h>

typedef struct {
    library_call *call;
    sparse_product product;
    cuw_library_operand operands[SPARSE_OPERANDS];
    int data_type; /* The cudaDataType of the sparse matrix. */
    bool has_mixed_types;
    /* If the call cannot be checked, the `when` for library_pass_unchecked. */
    const char *unsupported_case;
} description;

enum { GET_FORMAT, GET_BATCH, GET_CSR, GET_CSC, GET_COO, GET_VECTOR, GET_MATRIX, GET_MATRIX_BATCH };

/* Asks the real library about a descriptor, and returns whether it has answered. */
static bool ask(const description *own, int question, const uintptr_t words[CUW_WORDS]) {
    static const char *const symbols[] = {"cusparseSpMatGetFormat", "cusparseSpMatGetStridedBatch",
                                          "cusparseConstCsrGet",    "cusparseConstCscGet",
                                          "cusparseConstCooGet",    "cusparseConstDnVecGet",
                                          "cusparseConstDnMatGet",  "cusparseDnMatGetStridedBatch"};
    static void *_Atomic functions[CUW_COUNT(symbols)];
    if (!functions[question])
        functions[question] = library_other_function(own->call, symbols[question]);
    return words[0] && functions[question] && !hook_call(functions[question], words);
}

#define AT(variable) ((uintptr_t) & (variable))
#define ASK(question, ...) ask(own, question, (const uintptr_t[CUW_WORDS]){__VA_ARGS__})

static void set_array(description *own, int index, const char *name, uintptr_t start, size_t bytes,
                      struct cuw_library_size count, int64_t extra) {
    own->operands[index] = (cuw_library_operand){
        name, cuw_region_linear(start, cuw_bytes((size_t)(count.value + extra), bytes)),
        CUW_OPERAND_IS_READ, .sizes = {count}};
}

/* Returns false if the descriptor is not valid. */
static bool describe_sparse(description *own, uintptr_t matrix) {
    sparse_product *product = &own->product;
    int format = 0, batch = 1, index_types[2] = {0}, base = 0;
    uintptr_t arrays[3] = {0};
    if (!ASK(GET_FORMAT, matrix, AT(format)))
        return false;
    bool is_coo = format == SPARSE_COO;
    if (format < SPARSE_CSR || format > SPARSE_COO || !ASK(GET_BATCH, matrix, AT(batch)) ||
        batch > 1) {
        own->unsupported_case = " for batches, or formats other than CSR, CSC and COO,";
        return true;
    }
    /* COO has one type for both index arrays, so its query has one parameter fewer. */
    if (!ASK(GET_CSR + format - SPARSE_CSR, matrix, AT(product->rows), AT(product->columns),
             AT(product->entries), AT(arrays[0]), AT(arrays[1]), AT(arrays[2]), AT(index_types[0]),
             is_coo ? AT(base) : AT(index_types[1]), is_coo ? AT(own->data_type) : AT(base),
             AT(own->data_type)))
        return false;
    product->format = (sparse_format)format;
    product->index_base = base;
    product->type = number_type_of(own->data_type);
    for (int i = 0; i < 2; i++)
        product->index_bytes[i] = (size_t)1 << index_types[is_coo ? 0 : i];
    struct cuw_library_size entries = {"nnz", product->entries},
                            major = format == SPARSE_CSR
                                        ? (struct cuw_library_size){"rows", product->rows}
                                        : (struct cuw_library_size){"cols", product->columns};
    set_array(own, SPARSE_MAJOR, is_coo ? "the row indices of matA" : "the offsets of matA",
              arrays[0], product->index_bytes[0], is_coo ? entries : major, !is_coo && major.value);
    set_array(own, SPARSE_MINOR,
              format == SPARSE_CSC ? "the row indices of matA" : "the column indices of matA",
              arrays[1], product->index_bytes[1], entries, 0);
    set_array(own, SPARSE_VALUES, "the values of matA", arrays[2],
              number_data_bytes(own->data_type), entries, 0);
    own->operands[SPARSE_VALUES].float_bytes = number_part_bytes(product->type);
    return true;
}

static bool describe_dense(description *own, int index, bool is_vector, uintptr_t descriptor,
                           unsigned effect) {
    enum { ROW_MAJOR = 2 };
    static const char *const names[2][2] = {{"matB", "matC"}, {"vecX", "vecY"}};
    int64_t rows = 0, columns = 1, pitch = 0, batch_stride;
    int data_type = 0, order = 0, batch = 1;
    uintptr_t values = 0;
    if (is_vector ? !ASK(GET_VECTOR, descriptor, AT(rows), AT(values), AT(data_type))
                  : !ASK(GET_MATRIX, descriptor, AT(rows), AT(columns), AT(pitch), AT(values),
                         AT(data_type), AT(order)) ||
                        !ASK(GET_MATRIX_BATCH, descriptor, AT(batch), AT(batch_stride)))
        return false;
    own->unsupported_case = batch > 1 ? " for batches" : own->unsupported_case;
    own->has_mixed_types |= data_type != own->data_type;
    sparse_dense_matrix *matrix = index == SPARSE_B ? &own->product.b : &own->product.c;
    *matrix = (sparse_dense_matrix){rows, columns, order == ROW_MAJOR ? pitch : 1,
                                    order == ROW_MAJOR ? 1 : pitch};
    own->operands[index] =
        (cuw_library_operand){names[is_vector][index - SPARSE_B], .effect = (uint8_t)effect,
                              number_part_bytes(number_type_of(data_type)),
                              .sizes = {{is_vector ? "size" : "rows", rows},
                                        {is_vector ? NULL : "cols", columns},
                                        {is_vector ? NULL : "ld", pitch}}};
    size_t bytes = number_data_bytes(data_type);
    library_set_extent(
        &own->operands[index], values, bytes,
        (library_dimension[]){{(size_t)rows, (size_t)matrix->row_step * bytes},
                              {(size_t)columns, (size_t)matrix->column_step * bytes}},
        2);
    if (index == SPARSE_B && own->product.on_b)
        *matrix = (sparse_dense_matrix){columns, rows, matrix->column_step, matrix->row_step};
    return true;
}

/* Adds alpha or beta as an operand. Returns whether its value has been read, which is possible only
 * in host memory. */
static bool describe_scalar(description *own, int index, uintptr_t address, int data_type,
                            bool is_on_host) {
    size_t bytes = number_data_bytes(data_type);
    bool is_read = is_on_host &&
                   library_read_scalar(address, &own->product.scalars[index - SPARSE_ALPHA], bytes);
    own->operands[index] = (cuw_library_operand){
        index == SPARSE_ALPHA ? "alpha" : "beta", cuw_region_linear(address, is_read ? 0 : bytes),
        CUW_OPERAND_IS_READ, number_part_bytes(number_type_of(data_type)), is_on_host};
    return is_read;
}

static bool sizes_agree(const sparse_product *product) {
    return product->c.rows == (product->on_a ? product->columns : product->rows) &&
           product->b.rows == (product->on_a ? product->rows : product->columns) &&
           product->b.columns == product->c.columns;
}

/* The arguments from alpha on. They start one word earlier in SpMV, which lacks SpMM's opB. */
typedef struct HOOK_LAYOUT {
    uintptr_t alpha, matA, matB, beta, matC;
    HOOK_NARROW int computeType, alg;
    size_t *bufferSize;
} product_arguments;

static const product_arguments *arguments_of(const library_call *call) {
    return (const void *)(call->words + 2 + call->function->place);
}

static int multiply(library_call *call) {
    const library_handle *handle = library_handle_of(call);
    if (!handle)
        return library_lacks_handle(call);
    const product_arguments *given = arguments_of(call);
    bool is_vector = !call->function->place, is_on_host = !handle->settings[LIBRARY_POINTER_MODE];
    description own = {call,
                       {.on_a = (sparse_operation)call->words[1],
                        .on_b = is_vector ? SPARSE_PLAIN : (sparse_operation)call->words[2]}};
    describe_scalar(&own, SPARSE_ALPHA, given->alpha, given->computeType, is_on_host);
    unsigned effect =
        !describe_scalar(&own, SPARSE_BETA, given->beta, given->computeType, is_on_host)
            ? CUW_OPERAND_MAY_BE_UPDATED
        : own.product.scalars[1] == 0 ? CUW_OPERAND_IS_WRITTEN
                                      : CUW_OPERAND_IS_UPDATED;
    bool is_valid = own.product.on_a <= SPARSE_CONJUGATED &&
                    own.product.on_b <= SPARSE_CONJUGATED && describe_sparse(&own, given->matA) &&
                    describe_dense(&own, SPARSE_B, is_vector, given->matB, CUW_OPERAND_IS_READ) &&
                    describe_dense(&own, SPARSE_C, is_vector, given->matC, effect);
    if (is_valid && library_computes() &&
        (own.has_mixed_types || own.product.type == NUMBER_OTHER ||
         given->computeType != own.data_type))
        own.unsupported_case =
            own.unsupported_case ? own.unsupported_case : " with mixed, 16-bit or integer types";
    if (own.unsupported_case)
        return library_pass_unchecked(call, own.unsupported_case);
    if (!is_valid || !sizes_agree(&own.product))
        return library_status_or_forward(call, library_sparse.invalid);
    return library_work(call, &(library_description){handle->stream, SPARSE_OPERANDS, own.operands,
                                                     false, sparse_compute, &own.product,
                                                     sizeof own.product, CUW_KIND_OUT_OF_BOUNDS});
}

/* Without a GPU no buffer is needed, but we ask for one because programs may not expect a size of
 * zero. */
static int tell_buffer_bytes(library_call *call) {
    int status = library_accept(call);
    if (!status && library_is_simulated() && arguments_of(call)->bufferSize)
        *arguments_of(call)->bufferSize = 256;
    return status;
}

/* Without a GPU the handle is one that we have invented, which the real cusparseGetVersion would
 * dereference. */
static int tell_version(library_call *call) {
    if (!library_is_simulated())
        return library_forward(call);
    void *get_property = library_other_function(call, "cusparseGetProperty");
    int parts[3] = {0}, status = library_accept(call);
    for (uintptr_t i = 0; i < CUW_COUNT(parts); i++)
        hook_call(get_property, (const uintptr_t[CUW_WORDS]){i, AT(parts[i])});
    if (!status && call->words[1])
        *(int *)call->words[1] = parts[0] * 1000 + parts[1] * 100 + parts[2];
    return status;
}

const library_row library_sparse_rows[] = {
#define ROW(...) {__VA_ARGS__},
#include "entry/preload/libraries/sparse.def"
    {0}};
