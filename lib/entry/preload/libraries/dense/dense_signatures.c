/* Parses the signatures of the dense routines, and derives a function's number type and Fortran
 * name from its exported name. */
#include "base/assert.h"
#include "base/heap.h"
#include "entry/preload/libraries/dense/dense.h"
#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>

const dense_parameter_facts dense_parameters[DENSE_PARAMETERS] = {
    {"-", DENSE_IS_LONG},
#define PARAMETER(name, ...) {#name, __VA_ARGS__},
#include "entry/preload/libraries/dense/dense_parameters.def"
#undef PARAMETER
};

static dense_parameter parameter_named(const char *name, size_t length) {
    dense_parameter found = DENSE_NONE;
    while (found < DENSE_PARAMETERS && (strlen(dense_parameters[found].name) != length ||
                                        strncmp(dense_parameters[found].name, name, length) != 0))
        found++;
    CUW_ASSERT(found < DENSE_PARAMETERS);
    return found;
}

dense_signature dense_read_signature(const char *text) {
    dense_signature read = {0};
    for (; *text; text += strcspn(text, " "), text += strspn(text, " ")) {
        size_t length = strcspn(text, " [.");
        dense_parameter parameter = parameter_named(text, length);
        uint64_t bit = (uint64_t)1 << parameter;
        const char *mark = text + length;
        CUW_ASSERT(read.count < DENSE_MOST_PARAMETERS);
        read.order[read.count++] = (uint8_t)parameter;
        read.present |= bit;
        read.pointer_arrays |= *mark == '[' ? bit : 0;
        read.reals |= !strncmp(mark, ".re", strlen(".re")) ? bit : 0;
        read.on_host |= !strncmp(mark, ".host", strlen(".host")) ? bit : 0;
        read.only_if_complex |= !strncmp(mark, ".complex", strlen(".complex")) ? bit : 0;
    }
    return read;
}

/* Derives the default Fortran signature. It leaves out the parameters for batches and mixed types,
 * and the results that Fortran returns by value. */
static dense_signature as_in_fortran(const dense_signature *own) {
    dense_signature shorter = {.present = own->present};
    for (size_t i = 0; i < own->count; i++) {
        dense_parameter at = own->order[i];
        if (dense_parameters[at].kind != DENSE_IS_LONG && at != DENSE_batchCount &&
            (at < DENSE_Atype || at > DENSE_Ctype) && at != DENSE_result && at != DENSE_index)
            shorter.order[shorter.count++] = (uint8_t)at;
    }
    return shorter;
}

/* A row with four names lists them in the order of number_type. In any other row the first letter
 * gives the type, unless the routine has an Atype argument. */
static number_type type_of(const library_function *function, const char *stem) {
    const char *letter = strchr("SDCZ", *stem);
    return function->name_count == 4 ? (number_type)function->place
           : letter                  ? (number_type)(strlen("SDCZ") - strlen(letter))
                                     : NUMBER_OTHER;
}

void dense_name_routine(char name[DENSE_LONGEST_ROUTINE], const char *routines, number_type type) {
    const char *second = strchr(routines, '/'),
               *own = second && number_is_complex(type) ? second + 1 : routines;
    snprintf(name, DENSE_LONGEST_ROUTINE, "%c%.*s_", "sdcz?"[type], (int)strcspn(own, "/"), own);
}

const dense_function *dense_function_of(library_function *exported) {
    dense_function *made = exported->prepared;
    if (made || !(made = cuw_heap_alloc(sizeof *made)))
        return made;
    const dense_row *row = exported->row->detail;
    const char *stem = exported->stem + (exported->of == &library_solver ? strlen("Dn") : 0);
    *made =
        (dense_function){row, dense_read_signature(row->signature), .type = type_of(exported, stem),
                         .has_long_integers = strstr(exported->symbol, "_64") || *stem == 'X'};
    made->fortran =
        row->fortran ? dense_read_signature(row->fortran) : as_in_fortran(&made->signature);
    snprintf(made->routine, sizeof made->routine, "%c%s_", tolower(*stem), stem + 1);
    void *none = NULL;
    if (!atomic_compare_exchange_strong(&exported->prepared, &none, made))
        cuw_heap_free(made);
    return exported->prepared;
}
