/* Implements the .npy header, which is a magic string, a version, a length and a Python
 * dictionary. */
#include "ops/compare/npy.h"
#include <ctype.h>
#include <cuwarden/detail/measure.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = sizeof MAGIC - 1, ALIGNMENT = 64 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the .npy files are little-endian");

static const struct {
    const char *code, *name;
} types[] = {{"u1", "uint8"},   {"i1", "int8"},    {"u2", "uint16"},    {"i2", "int16"},
             {"u4", "uint32"},  {"i4", "int32"},   {"u8", "uint64"},    {"i8", "int64"},
             {"f4", "float32"}, {"f8", "float64"}, {"c8", "complex64"}, {"c16", "complex128"}};

static void add_shape(cuw_text *text, const cuw_npy *array) {
    cuw_text_add(text, "(");
    for (size_t i = 0; i < array->rank; i++)
        cuw_text_add(text, "%s%zu", i ? ", " : "", array->shape[i]);
    cuw_text_add(text, "%s)", array->rank == 1 ? "," : "");
}

void cuw_npy_write(cuw_text *text, const cuw_npy *array) {
    cuw_text_add(text, MAGIC "....{'descr': '%c%s', 'fortran_order': %s, 'shape': ",
                 array->type <= CUW_INT8 ? '|' : '<', types[array->type].code,
                 array->is_fortran ? "True" : "False");
    add_shape(text, array);
    cuw_text_add(text, ", }%*s\n",
                 (int)(cuw_round_up(text->length + 4, ALIGNMENT) - text->length - 4), "");
    size_t length = text->length - MAGIC_BYTES - 4;
    memcpy(text->data + MAGIC_BYTES, (const char[]){1, 0, (char)length, (char)(length >> 8)}, 4);
}

void cuw_npy_describe(cuw_text *text, const cuw_npy *array) {
    cuw_text_add(text, "%s of shape ", types[array->type].name);
    add_shape(text, array);
    cuw_text_add(text, "%s", array->is_fortran && array->rank > 1 ? " in Fortran's order" : "");
}

/* Lists the extents in index order, omitting those of size 1. Returns their number. */
static size_t extents_of(const cuw_npy *array, size_t extents[CUW_NPY_DIMENSIONS]) {
    size_t count = 0;
    for (size_t i = 0; i < array->rank; i++) {
        extents[count] = array->shape[i];
        count += extents[count] != 1;
    }
    return count;
}

bool cuw_npy_alike(const cuw_npy *a, const cuw_npy *b) {
    size_t first[CUW_NPY_DIMENSIONS], second[CUW_NPY_DIMENSIONS], rank = extents_of(a, first);
    return a->type == b->type && rank == extents_of(b, second) &&
           !memcmp(first, second, rank * sizeof *first);
}

bool cuw_npy_same_order(const cuw_npy *a, const cuw_npy *b) {
    size_t extents[CUW_NPY_DIMENSIONS];
    return a->is_fortran == b->is_fortran || extents_of(a, extents) < 2;
}

/* The index that runs fastest in one order runs slowest in the other. So an element's new position
 * has the digits of its old one in reverse, where each digit has its extent as its base. */
void cuw_npy_reorder(const cuw_npy *array, const char *from, char *to) {
    size_t element = cuw_type_bytes_(array->type), count = 1;
    for (size_t i = 0; i < array->rank; i++)
        count *= array->shape[i];
    for (size_t old = 0; old < count; old++) {
        size_t position = 0;
        for (size_t i = 0, rest = old; i < array->rank; i++) {
            size_t extent = array->shape[array->is_fortran ? i : array->rank - 1 - i];
            position = position * extent + rest % extent;
            rest /= extent;
        }
        memcpy(to + position * element, from + old * element, element);
    }
}

/* The parser's position in the null-terminated text of a Python dictionary. */
typedef const char *cursor;

static bool take(cursor *at, const char *word) {
    while (isspace((unsigned char)**at))
        ++*at;
    bool found = !strncmp(*at, word, strlen(word));
    *at += found ? strlen(word) : 0;
    return found;
}

static bool take_quoted(cursor *at, const char *prefixes, const char *word) {
    cursor rest = *at;
    const char *quote = take(&rest, "'") ? "'" : take(&rest, "\"") ? "\"" : NULL;
    rest += quote && *rest && strchr(prefixes, *rest);
    bool found = quote && take(&rest, word) && take(&rest, quote);
    *at = found ? rest : *at;
    return found;
}

static bool take_type(cursor *at, cuw_npy *array) {
    for (size_t i = 0; i < CUW_COUNT(types); i++)
        if (take_quoted(at, "<|=", types[i].code)) {
            array->type = (cuw_type)i;
            return true;
        }
    return false;
}

static bool take_shape(cursor *at, cuw_npy *array) {
    if (!take(at, "("))
        return false;
    for (array->rank = 0; !take(at, ")"); take(at, ",")) {
        size_t extent = 0;
        if (!isdigit((unsigned char)**at) || array->rank == CUW_NPY_DIMENSIONS)
            return false;
        while (isdigit((unsigned char)**at))
            extent = cuw_add(cuw_bytes(extent, 10), (size_t)(*(*at)++ - '0'));
        array->shape[array->rank++] = extent;
    }
    return true;
}

static const char *read_dictionary(cursor at, cuw_npy *array) {
    static const char malformed[] = "its header is not that of a NumPy array";
    unsigned seen = 0;
    if (!take(&at, "{"))
        return malformed;
    for (; !take(&at, "}"); take(&at, ","))
        if (take_quoted(&at, "", "descr")) {
            if (!take(&at, ":") || !take_type(&at, array))
                return "its elements are not little-endian integers, floats or complex numbers";
            seen |= 1;
        } else if (take_quoted(&at, "", "fortran_order")) {
            if (!take(&at, ":") || !((array->is_fortran = take(&at, "True")) || take(&at, "False")))
                return malformed;
            seen |= 2;
        } else if (take_quoted(&at, "", "shape") && take(&at, ":") && take_shape(&at, array)) {
            seen |= 4;
        } else {
            return malformed;
        }
    return seen == 7 ? NULL : malformed;
}

const char *cuw_npy_read(const char *file, size_t bytes, cuw_npy *array, size_t *start) {
    static const char cut[] = "it is cut short";
    char header[CUW_NPY_HEADER_BYTES + 1] = "";
    uint32_t length = 0;
    if (memcmp(file, MAGIC, cuw_min(bytes, MAGIC_BYTES)) != 0)
        return "it is not a .npy file";
    if (bytes < MAGIC_BYTES + 2 + sizeof length)
        return cut;
    if (file[MAGIC_BYTES] < 1 || file[MAGIC_BYTES] > 3)
        return "its version of the .npy format is not 1, 2 or 3";
    size_t length_bytes = file[MAGIC_BYTES] == 1 ? 2 : 4;
    memcpy(&length, file + MAGIC_BYTES + 2, length_bytes);
    *start = MAGIC_BYTES + 2 + length_bytes + length;
    if (length > CUW_NPY_HEADER_BYTES || *start > bytes)
        return length > CUW_NPY_HEADER_BYTES ? "its header is longer than 4096 bytes" : cut;
    const char *error = read_dictionary(memcpy(header, file + *start - length, length), array);
    if (error)
        return error;
    size_t wanted = cuw_type_bytes_(array->type);
    for (size_t i = 0; i < array->rank; i++)
        wanted = cuw_bytes(wanted, array->shape[i]);
    return wanted > bytes - *start   ? cut
           : wanted < bytes - *start ? "it is longer than its header says"
                                     : NULL;
}
