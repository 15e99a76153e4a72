#include "ptx/execute/memory/shadow.h"
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, SEGMENT = 1 << 26, SEGMENTS = 1 << 22, WORD = 4 };

/* A page takes memory only for what its state needs. */
enum { DEFINED, NEVER_WRITTEN, HAS_BITS, HAS_ORIGINS };

typedef struct {
    _Atomic uint8_t states[SEGMENT / PAGE];
    uint8_t bits[SEGMENT];
    uint32_t origins[SEGMENT / WORD];
} segment;

static segment *_Atomic segments[SEGMENTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for creating them, and for pages */

static segment *segment_of(uintptr_t host) {
    return segments[host / SEGMENT % SEGMENTS];
}

static int state_of(const segment *in, uintptr_t host) {
    return in ? in->states[host % SEGMENT / PAGE] : DEFINED;
}

static segment *create_segment(uintptr_t host) {
    pthread_mutex_lock(&lock);
    void *mapped = segment_of(host) ? MAP_FAILED
                                    : mmap(NULL, sizeof(segment), PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped != MAP_FAILED)
        segments[host / SEGMENT % SEGMENTS] = mapped;
    pthread_mutex_unlock(&lock);
    return segment_of(host);
}

/* Brings the address's page to at least that state. Null if memory has run out. */
static segment *open_page(uintptr_t host, uint8_t wanted) {
    segment *in = segment_of(host) ? segment_of(host) : create_segment(host);
    size_t at = cuw_round_down(host % SEGMENT, PAGE);
    if (!in || state_of(in, host) >= wanted)
        return in;
    pthread_mutex_lock(&lock);
    int state = state_of(in, host);
    if (state < HAS_BITS)
        memset(in->bits + at, state == DEFINED ? 0 : UINT8_MAX, PAGE);
    if (state < wanted && wanted == HAS_ORIGINS)
        memset(in->origins + at / WORD, 0, PAGE);
    in->states[at / PAGE] = (uint8_t)cuw_max((size_t)state, wanted);
    pthread_mutex_unlock(&lock);
    return in;
}

static size_t rest_of_page(uintptr_t host, size_t bytes) {
    return cuw_min(bytes, PAGE - host % PAGE);
}

static void set_in_page(uintptr_t host, size_t bytes, bool is_undefined, bool gives_back) {
    segment *in = segment_of(host);
    int state = state_of(in, host), wanted = is_undefined ? NEVER_WRITTEN : DEFINED;
    size_t at = host % SEGMENT;
    if (state == wanted || !(in = open_page(host, bytes == PAGE ? DEFINED : HAS_BITS)))
        return;
    if (bytes < PAGE) {
        memset(in->bits + at, is_undefined ? UINT8_MAX : 0, bytes);
        if (is_undefined && state == HAS_ORIGINS)
            memset(in->origins + at / WORD, 0, cuw_round_down(bytes, WORD));
        return;
    }
    in->states[at / PAGE] = (uint8_t)wanted;
    if (gives_back && state >= HAS_BITS)
        madvise(in->bits + at, PAGE, MADV_DONTNEED);
    if (gives_back && state == HAS_ORIGINS)
        madvise(in->origins + at / WORD, PAGE, MADV_DONTNEED);
}

/* Shared and local memory are soon used again, so only a larger range gives its memory back. */
void cuw_shadow_set(uintptr_t host, size_t bytes, bool is_undefined) {
    for (size_t done = 0, part; done < bytes; done += part)
        set_in_page(host + done, part = rest_of_page(host + done, bytes - done), is_undefined,
                    bytes >= CUW_MIB);
}

static void copy_in_page(uintptr_t to, uintptr_t from, size_t bytes) {
    const segment *source = segment_of(from);
    int state = state_of(source, from);
    segment *target = state < HAS_BITS ? NULL : open_page(to, (uint8_t)state);
    if (!target) {
        set_in_page(to, bytes, state == NEVER_WRITTEN, false);
        return;
    }
    bool has_origins = state_of(target, to) == HAS_ORIGINS;
    to %= SEGMENT, from %= SEGMENT;
    memmove(target->bits + to, source->bits + from, bytes);
    for (size_t i = 0; has_origins && i < bytes; i++)
        if (target->bits[to + i])
            target->origins[(to + i) / WORD] =
                state == HAS_ORIGINS ? source->origins[(from + i) / WORD] : 0;
}

void cuw_shadow_copy(uintptr_t to, uintptr_t from, size_t bytes) {
    for (size_t done = 0, part; done < bytes; done += part)
        copy_in_page(to + done, from + done,
                     part = rest_of_page(to + done, rest_of_page(from + done, bytes - done)));
}

cuw_undefined cuw_shadow_load(uintptr_t host, unsigned bytes) {
    const segment *in = segment_of(host);
    int state = state_of(in, host);
    cuw_undefined value = {state == NEVER_WRITTEN ? UINT64_MAX >> (64 - 8 * bytes) : 0};
    if (state >= HAS_BITS)
        memcpy(&value.bits, in->bits + host % SEGMENT, bytes);
    if (state < HAS_ORIGINS)
        return value;
    /* A value has one origin. A computed one comes first, and undefined bits hide any marks. */
    cuw_undefined kinds[2] = {{0}};
    for (unsigned word = 0; word < 2; word++) {
        uint64_t bits = value.bits & (uint64_t)UINT32_MAX << 32 * word;
        uint32_t origin = bits ? in->origins[host % SEGMENT / WORD + word] : 0;
        cuw_undefined *kind = &kinds[!!(origin & CUW_IS_NOT_FINITE)];
        *kind = (cuw_undefined){kind->bits | bits, (uint32_t)cuw_max(kind->origin, origin)};
    }
    return kinds[!kinds[0].bits];
}

void cuw_shadow_store(uintptr_t host, unsigned bytes, cuw_undefined value) {
    segment *in = open_page(host, value.bits ? HAS_ORIGINS : HAS_BITS);
    if (!in)
        return;
    memcpy(in->bits + host % SEGMENT, &value.bits, bytes);
    for (unsigned word = 0; word < 2; word++)
        if ((uint32_t)(value.bits >> 32 * word))
            in->origins[host % SEGMENT / WORD + word] = value.origin;
}

/* Takes the first lanes whose bytes follow each other within a page. Returns their bytes. */
static inline size_t take_row(const uint64_t *hosts, uint32_t *lanes, uint32_t follows,
                              unsigned bytes, uintptr_t *host) {
    uint32_t lane = (uint32_t)__builtin_ctz(*lanes);
    size_t all = rest_of_page(*host = hosts[lane], (size_t)cuw_row_length(follows, lane) * bytes);
    *lanes &= (uint32_t)(UINT64_MAX << (lane + (all >> __builtin_ctz(bytes))));
    return all;
}

static inline bool any_set(const uint8_t *bits, size_t bytes) {
    uint64_t found = 0, word;
    uint32_t half;
    size_t at = 0;
    for (; at + sizeof word <= bytes; at += sizeof word)
        found |= *(uint64_t *)memcpy(&word, bits + at, sizeof word);
    for (; at + sizeof half <= bytes; at += sizeof half)
        found |= *(uint32_t *)memcpy(&half, bits + at, sizeof half);
    for (; at < bytes; at++)
        found |= bits[at];
    return found;
}

/* Most memory is read from pages that are wholly defined, which is the quickest to see. */
static bool all_in_defined_pages(const uint64_t *hosts, uint32_t lanes) {
    uint64_t first = hosts[__builtin_ctz(lanes)], apart = 0;
    const segment *in = segment_of(first);
    int states = DEFINED;
    CUW_EACH_LANE (lane, lanes) {
        apart |= hosts[lane] ^ first;
        states |= state_of(in, hosts[lane]);
    }
    return apart < SEGMENT && states == DEFINED;
}

bool cuw_shadow_any(const uint64_t *hosts, uint32_t lanes, uint32_t follows, unsigned bytes) {
    if (!lanes || (!follows && all_in_defined_pages(hosts, lanes)))
        return false;
    for (follows &= lanes; lanes;) {
        uintptr_t host;
        size_t all = take_row(hosts, &lanes, follows, bytes, &host);
        const segment *in = segment_of(host);
        int state = state_of(in, host);
        if (state == NEVER_WRITTEN || (state != DEFINED && any_set(in->bits + host % SEGMENT, all)))
            return true;
    }
    return false;
}

void cuw_shadow_define(const uint64_t *hosts, uint32_t lanes, uint32_t follows, unsigned bytes) {
    for (follows &= lanes; lanes;) {
        uintptr_t host;
        size_t all = take_row(hosts, &lanes, follows, bytes, &host);
        segment *in = segment_of(host);
        int state = state_of(in, host);
        if (state == NEVER_WRITTEN)
            open_page(host, HAS_BITS);
        if (state != DEFINED)
            memset(in->bits + host % SEGMENT, 0, all);
    }
}

bool cuw_shadow_may_be_undefined(uintptr_t host, size_t bytes) {
    for (uintptr_t at = cuw_round_down(host, PAGE); at < host + bytes; at += PAGE)
        if (state_of(segment_of(at), at) != DEFINED)
            return true;
    return false;
}

size_t cuw_shadow_find_computed(uintptr_t host, size_t bytes, uintptr_t *first, uint32_t *origin) {
    size_t count = 0;
    for (uintptr_t end = host + bytes, stop; host < end; host = stop) {
        const segment *in = segment_of(host);
        stop = host + rest_of_page(host, end - host);
        for (uintptr_t at = state_of(in, host) == HAS_ORIGINS ? host : stop; at < stop; at++)
            if (in->bits[at % SEGMENT] && in->origins[at % SEGMENT / WORD] & CUW_IS_COMPUTED &&
                !count++) {
                *first = at;
                *origin = in->origins[at % SEGMENT / WORD] & ~CUW_IS_COMPUTED;
            }
    }
    return count;
}

/* The top 16 bits of a float's marks tell its size. Returns 0 for any other bits. */
static unsigned size_of_marked(uint16_t top) {
    return top == CUW_DOUBLE_EXPONENT >> 48                         ? sizeof(double)
           : top == CUW_FLOAT_EXPONENT >> 16                        ? sizeof(float)
           : top == CUW_HALF_EXPONENT || top == CUW_BFLOAT_EXPONENT ? sizeof(uint16_t)
                                                                    : 0;
}

bool cuw_shadow_find_not_finite(uintptr_t host, size_t bytes, cuw_marked_float *found) {
    uint16_t top;
    for (uintptr_t end = host + bytes, stop; host < end; host = stop) {
        const segment *in = segment_of(host);
        stop = host + rest_of_page(host, end - host);
        for (uintptr_t at = state_of(in, host) == HAS_ORIGINS ? cuw_round_up(host, 2) : stop;
             at + sizeof top <= stop; at += sizeof top) {
            uint32_t origin = in->origins[at % SEGMENT / WORD];
            memcpy(&top, in->bits + at % SEGMENT, sizeof top);
            if (origin & CUW_IS_NOT_FINITE && size_of_marked(top)) {
                *found = (cuw_marked_float){at + sizeof top - size_of_marked(top),
                                            size_of_marked(top), origin & ~CUW_IS_NOT_FINITE};
                return true;
            }
        }
    }
    return false;
}
