/* Leaks through one wrapper: leaky [CALLER BLOCKS]... with the callers a, b and main. */
#include <cuwarden/cuwarden.h>
#include <stdlib.h>

#ifdef EDITED
#line 500
#endif

__attribute__((noinline)) static void allocate(long blocks) {
    for (void *block; blocks--;)
        cuw_malloc(&block, 64);
}

#define CALLER(name)                                          \
    __attribute__((noinline)) static void name(long blocks) { \
        allocate(1);                                          \
        allocate(blocks - 1);                                 \
        __asm__ volatile("");                                 \
    }
CALLER(a)
CALLER(b)

int main(int argc, char **argv) {
    void *block;
    for (int i = 1; i + 1 < argc; i += 2) {
        long blocks = strtol(argv[i + 1], NULL, 10);
        if (*argv[i] != 'm')
            (*argv[i] == 'a' ? a : b)(blocks);
        while (*argv[i] == 'm' && blocks--)
            cuw_malloc(&block, 64);
    }
    return 0;
}
