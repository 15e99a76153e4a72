/* BSD's red-black trees. Debian's RB_GENERATE_STATIC needs a macro that it does not define. */
#ifndef CUW_BASE_TREE_H
#define CUW_BASE_TREE_H

#include <bsd/sys/tree.h>

#define CUW_TREE(name, type, field, compare) \
    RB_GENERATE_INTERNAL(name, type, field, compare, __attribute__((unused)) static)

#endif
