/* Preloaded, it makes the library's FAIL_NTH allocation fail, and says if there were fewer. */
#include "base/heap.h"
#include <stdio.h>

static void conclude(int status, void *unused) {
    (void)status, (void)unused;
    if (cuw_heap_fail_nth(0))
        puts("never failed");
}

/* As this runs before the program's start, its handler runs after the library's report. */
__attribute__((constructor)) static void starve(void) {
    const char *nth = getenv("FAIL_NTH");
    cuw_heap_fail_nth(nth ? strtol(nth, NULL, 10) : 0);
    on_exit(conclude, NULL);
}
