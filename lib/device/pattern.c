/* Fills host memory with a repeated word. */
#include "device/pattern.h"
#include <string.h>

void cuw_pattern_fill(void *into, uintptr_t address, uint32_t word, size_t bytes) {
    unsigned char *out = into;
    size_t done = 0;
    for (; done < cuw_min(bytes, 64); done++)
        out[done] = cuw_pattern_byte(word, address + done);
    /* Each copy doubles the filled part, but reads at most 16 KiB so that its source stays
     * cached. */
    while (done < bytes) {
        size_t part = cuw_min(cuw_min(done, 16 * CUW_KIB), bytes - done);
        memcpy(out + done, out, part);
        done += part;
    }
}
