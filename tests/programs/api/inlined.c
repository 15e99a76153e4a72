/* Leaks a block from two levels of inlined functions, beside code that a linker may discard. */
#include <cuwarden/cuwarden.h>

#define INLINED __attribute__((always_inline)) static inline

static void *volatile kept;

INLINED void inner(void) {
    void *block;
    cuw_malloc(&block, 10);
    kept = block;
}

INLINED void middle(void) {
    inner();
    kept = 0;
}

__attribute__((noinline)) static void outer(void) {
    middle();
    kept = 0;
}

int main(void) {
    outer();
    return kept != 0;
}

/* Once discarded, it seems to lie at address 0, and reaches over the code that is left. */
void unused(void);
void unused(void) {
    kept = 0;
    __asm__(".fill 65536");
}
