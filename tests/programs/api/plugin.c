/* Built twice, under names of one length, so that both libraries have the same layout. */
#include <cuwarden/cuwarden.h>

void run(void);

void run(void) {
    void *block;
    cuw_malloc(&block, 10);
}
