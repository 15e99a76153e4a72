/* Selects and decompresses the entries of a fat binary. The format is a header followed by entries,
 * each of which holds PTX or a cubin for one architecture. */
#include "ptx/binary/fatbin.h"
#include <elf.h>
#include <limits.h>
#include <lz4.h>
#include <zstd.h>

#define WRAPPER_MAGIC 0x466243b1U
#define FATBIN_MAGIC 0xba55ed50U
#define MAX_CODE_BYTES CUW_GIB

enum {
    KIND_PTX = 1,
    KIND_CUBIN = 2,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ONE_ARCHITECTURE = 0x100000,
    FLAG_ONE_FAMILY = 0x200000
};

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes; /* The total size of the entries. */
} header;

typedef struct {
    uint16_t kind, unused;
    uint32_t header_bytes;
    uint64_t payload_bytes;
    uint32_t compressed_bytes, unused_too[2], architecture;
    uint64_t name, flags, reserved, plain_bytes;
} entry;

typedef struct {
    const char *next, *end, *payload;
    entry at;
} cursor;

/* Uses strncmp so as not to read past the end of an image that is a very short string. */
static bool begins_with(const void *image, uint32_t magic) {
    return !strncmp(image, (const char *)&magic, sizeof magic);
}

cuw_fatbin_wrapper cuw_fatbin_wrap(const void *const *units) {
    return (cuw_fatbin_wrapper){WRAPPER_MAGIC, 2, "", units};
}

bool cuw_fatbin_is_wrapper(const void *image) {
    return begins_with(image, WRAPPER_MAGIC);
}

static const char *unwrap(const void *image) {
    return cuw_fatbin_is_wrapper(image) ? ((const cuw_fatbin_wrapper *)image)->data : image;
}

static cursor open_fatbin(const void *image) {
    header fatbin;
    image = unwrap(image);
    if (!begins_with(image, FATBIN_MAGIC))
        return (cursor){0};
    memcpy(&fatbin, image, sizeof fatbin);
    const char *first = (const char *)image + fatbin.header_bytes;
    return (cursor){first, first + fatbin.bytes};
}

static bool next_entry(cursor *in) {
    size_t left = (size_t)(in->end - in->next);
    if (left < sizeof in->at)
        return false;
    memcpy(&in->at, in->next, sizeof in->at);
    if (in->at.header_bytes < sizeof in->at ||
        cuw_add(in->at.header_bytes, in->at.payload_bytes) > left)
        return false;
    in->payload = in->next + in->at.header_bytes;
    in->next = in->payload + in->at.payload_bytes;
    return true;
}

size_t cuw_fatbin_bytes(const void *image) {
    const char *end = open_fatbin(image).end;
    return end ? (size_t)(end - unwrap(image)) : 0;
}

static int oldest_ptx_of_unit(const void *unit) {
    int oldest = 0;
    for (cursor in = open_fatbin(unit); next_entry(&in);)
        if (in.at.kind == KIND_PTX && (!oldest || (int)in.at.architecture < oldest))
            oldest = (int)in.at.architecture;
    return oldest;
}

int cuw_fatbin_oldest_ptx(const void *image) {
    int needed = 0;
    const void *unit;
    for (size_t i = 0; (unit = cuw_fatbin_unit(image, i)); i++) {
        int oldest = oldest_ptx_of_unit(unit);
        needed = oldest > needed ? oldest : needed;
    }
    return needed;
}

int cuw_fatbin_architecture(const void *image, int most) {
    int best = 0;
    for (cursor in = open_fatbin(image); next_entry(&in);) {
        int found = (int)in.at.architecture;
        if (!best || (found <= most ? best > most || found > best : found < best))
            best = found;
    }
    return best;
}

static cuw_span text_in(cuw_arena *arena, const char *at, size_t most) {
    size_t length = strnlen(at, cuw_min(most, CUW_PTX_MAX_BYTES + 1));
    if (length > CUW_PTX_MAX_BYTES)
        cuw_arena_fail(arena, "the PTX is larger than %zu MiB", CUW_PTX_MAX_BYTES / CUW_MIB);
    return (cuw_span){at, (int)length};
}

/* Returns an entry's payload, decompressed if necessary. `most` limits the decompressed size, and
 * must fit in an int. */
static cuw_cursor unpack(cuw_arena *arena, const cursor *in, size_t most) {
    const char *what = in->at.kind == KIND_PTX ? "PTX" : "machine code";
    size_t plain = in->at.plain_bytes, packed = in->at.compressed_bytes;
    if (!(in->at.flags & (FLAG_LZ4 | FLAG_ZSTD)))
        return (cuw_cursor){(const uint8_t *)in->payload, in->at.payload_bytes};
    if (plain > most)
        cuw_arena_fail(arena, "the %s is larger than %zu MiB", what, most / CUW_MIB);
    char *bytes = cuw_arena_alloc(arena, plain, 1);
    if (packed > in->at.payload_bytes ||
        (in->at.flags & FLAG_ZSTD
             ? ZSTD_decompress(bytes, plain, in->payload, packed)
             : (size_t)LZ4_decompress_safe(in->payload, bytes, (int)packed, (int)plain)) != plain)
        cuw_arena_fail(arena, "the compressed %s is damaged", what);
    return (cuw_cursor){(const uint8_t *)bytes, plain};
}

static bool runs_on(const entry *at, uint32_t architecture) {
    if (architecture == INT_MAX)
        return true;
    if (at->flags & FLAG_ONE_ARCHITECTURE)
        return at->architecture == architecture;
    bool needs_family = at->kind != KIND_PTX || at->flags & FLAG_ONE_FAMILY;
    return at->architecture <= architecture &&
           (!needs_family || at->architecture / 10 == architecture / 10);
}

/* Returns a higher number for an entry that the device prefers, and 0 for one that it cannot run.
 * Architecture-specific code (100a) ranks above family-specific code (100f), which ranks above the
 * plain form (100). */
static uint64_t rank(const entry *at, uint32_t architecture) {
    unsigned narrowness = at->flags & FLAG_ONE_ARCHITECTURE ? 2 : !!(at->flags & FLAG_ONE_FAMILY);
    return runs_on(at, architecture) ? 3 * (uint64_t)at->architecture + narrowness : 0;
}

static cursor best_of(const void *image, int kind, uint32_t architecture) {
    cursor best = {0};
    for (cursor in = open_fatbin(image); next_entry(&in);)
        if (in.at.kind == kind && rank(&in.at, architecture) > rank(&best.at, architecture))
            best = in;
    return best;
}

cuw_span cuw_fatbin_ptx(cuw_arena *arena, const void *image, int architecture) {
    if (!open_fatbin(image).next)
        return cuw_fatbin_is_wrapper(image) || !strncmp(image, ELFMAG, SELFMAG)
                   ? (cuw_span){0}
                   : text_in(arena, image, SIZE_MAX);
    cursor best = best_of(image, KIND_PTX, (uint32_t)architecture);
    if (!best.payload)
        return (cuw_span){0};
    cuw_cursor text = unpack(arena, &best, CUW_PTX_MAX_BYTES);
    return text_in(arena, (const char *)text.at, text.left);
}

static uint32_t distance(const entry *at, uint32_t architecture) {
    return at->architecture > architecture ? at->architecture - architecture
                                           : architecture - at->architecture;
}

static cursor nearest_code(const void *image, uint32_t architecture) {
    cursor best = {0};
    for (cursor in = open_fatbin(image); next_entry(&in);)
        if (in.at.kind == KIND_CUBIN &&
            (!best.payload || distance(&in.at, architecture) < distance(&best.at, architecture)))
            best = in;
    return best;
}

cuw_cursor cuw_fatbin_code(cuw_arena *arena, const void *image, int architecture) {
    cursor best = best_of(image, KIND_CUBIN, (uint32_t)architecture);
    if (!best.payload)
        best = nearest_code(image, (uint32_t)architecture);
    return best.payload ? unpack(arena, &best, MAX_CODE_BYTES) : (cuw_cursor){0};
}

bool cuw_fatbin_has_newer_code(const void *image, int architecture) {
    uint32_t device = (uint32_t)architecture;
    cursor code = best_of(image, KIND_CUBIN, device), ptx = best_of(image, KIND_PTX, device);
    return rank(&code.at, device) > rank(&ptx.at, device);
}

cuw_span cuw_fatbin_matching_ptx(cuw_arena *arena, const void *image, int architecture) {
    return cuw_fatbin_has_newer_code(image, architecture)
               ? (cuw_span){0}
               : cuw_fatbin_ptx(arena, image, architecture);
}

const void *cuw_fatbin_unit(const void *image, size_t index) {
    const cuw_fatbin_wrapper *linked = cuw_fatbin_is_wrapper(image) ? image : NULL;
    if (linked && linked->version == 2 && linked->units)
        return linked->units[index];
    return index ? NULL : image;
}
