#include "ptx/fatbin.h"
#include <string.h>

#define WRAPPER_MAGIC 0x466243b1U
#define FATBIN_MAGIC 0xba55ed50U

typedef struct {
    uint32_t magic, version;
    const void *data;
} wrapper;

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes; /* of the entries */
} header;

typedef struct {
    uint16_t kind, unused;
    uint32_t header_bytes;
    uint64_t payload_bytes;
    uint32_t compressed_bytes, unused_too[2], architecture;
} entry;

int cuw_fatbin_architecture(const void *image, int most) {
    const header *fatbin =
        ((const wrapper *)image)->magic == WRAPPER_MAGIC ? ((const wrapper *)image)->data : image;
    int best = 0;
    entry at;
    for (size_t offset = 0;
         fatbin->magic == FATBIN_MAGIC && cuw_add(offset, sizeof at) <= fatbin->bytes;
         offset = cuw_add(offset, cuw_add(cuw_max(at.header_bytes, sizeof at), at.payload_bytes))) {
        memcpy(&at, (const char *)fatbin + fatbin->header_bytes + offset, sizeof at);
        int found = (int)at.architecture;
        if (!best || (found <= most ? best > most || found > best : found < best))
            best = found;
    }
    return best;
}
