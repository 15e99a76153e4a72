/* Computes a sparse product with plain loops, and checks the matrix's indices on the way. */
#include "entry/preload/libraries/sparse.h"

typedef struct {
    const sparse_product *product;
    const uintptr_t *hosts;
    double complex alpha;
} computation;

static int64_t index_at(const computation *own, int array, int64_t position) {
    uintptr_t host = own->hosts[array];
    size_t bytes = own->product->index_bytes[array];
    return (bytes == 8   ? ((const int64_t *)host)[position]
            : bytes == 4 ? ((const int32_t *)host)[position]
                         : ((const uint16_t *)host)[position]) -
           own->product->index_base;
}

static double complex scalar_of(const sparse_product *product, const uintptr_t *hosts, int index) {
    return number_get(
        product->type,
        hosts[index] ? hosts[index] : (uintptr_t)&product->scalars[index - SPARSE_ALPHA], 0);
}

/* With a beta of zero, C's old values are not read. */
static void scale_result(const sparse_product *product, uintptr_t result, double complex beta) {
    for (int64_t column = 0; column < product->c.columns; column++)
        for (int64_t row = 0; row < product->c.rows; row++) {
            int64_t at = row * product->c.row_step + column * product->c.column_step;
            number_set(product->type, result, at,
                       beta == 0 ? 0
                                 : number_product(product->type, beta,
                                                  number_get(product->type, result, at)));
        }
}

/* Returns false if the entry lies outside the matrix. */
static bool add_entry(const computation *own, int64_t entry, int64_t major) {
    const sparse_product *product = own->product;
    number_type type = product->type;
    int64_t minor = index_at(own, SPARSE_MINOR, entry);
    bool is_swapped = (product->format == SPARSE_CSC) != (product->on_a != SPARSE_PLAIN);
    int64_t to = is_swapped ? minor : major, from = is_swapped ? major : minor;
    if (to < 0 || to >= product->c.rows || from < 0 || from >= product->b.rows)
        return false;
    double complex value = number_get(type, own->hosts[SPARSE_VALUES], entry);
    value =
        number_product(type, own->alpha, product->on_a == SPARSE_CONJUGATED ? conj(value) : value);
    for (int64_t column = 0; column < product->c.columns; column++) {
        int64_t at = to * product->c.row_step + column * product->c.column_step;
        double complex other =
            number_get(type, own->hosts[SPARSE_B],
                       from * product->b.row_step + column * product->b.column_step);
        number_set(type, own->hosts[SPARSE_C], at,
                   number_get(type, own->hosts[SPARSE_C], at) +
                       number_product(type, value,
                                      product->on_b == SPARSE_CONJUGATED ? conj(other) : other));
    }
    return true;
}

const char *sparse_compute(const void *arguments, const uintptr_t *hosts) {
    static const char bad_index[] =
        "an index of this sparse matrix lies outside its rows or columns; is its index base right?";
    const sparse_product *product = arguments;
    computation own = {product, hosts, scalar_of(product, hosts, SPARSE_ALPHA)};
    scale_result(product, hosts[SPARSE_C], scalar_of(product, hosts, SPARSE_BETA));
    for (int64_t entry = 0; product->format == SPARSE_COO && entry < product->entries; entry++)
        if (!add_entry(&own, entry, index_at(&own, SPARSE_MAJOR, entry)))
            return bad_index;
    int64_t majors = product->format == SPARSE_COO   ? 0
                     : product->format == SPARSE_CSR ? product->rows
                                                     : product->columns;
    for (int64_t major = 0; major < majors; major++) {
        int64_t first = index_at(&own, SPARSE_MAJOR, major),
                end = index_at(&own, SPARSE_MAJOR, major + 1);
        if (first < 0 || first > end || end > product->entries)
            return "the offsets of this sparse matrix do not rise from its index base to at most "
                   "nnz";
        for (int64_t entry = first; entry < end; entry++)
            if (!add_entry(&own, entry, major))
                return bad_index;
    }
    return NULL;
}
