/* Implements shadow memory (see shadow.h).
 *
 * The host's address space is divided into segments of 64 MiB. A segment's shadow is mapped on
 * first use, and takes RAM only where it is touched. It has one shadow bit for each bit, one origin
 * for each four bytes, and a state for each page. A page that is wholly defined, or was never
 * written, is described by its state alone. Its bits are filled in when only a part of it changes,
 * and its origins when a kernel stores an undefined value in it.
 *
 * Certificates let a kernel skip the shadow of memory that is known to be defined.
 * cuw_shadow_certify flags each page of a range as certified, checks that the range is defined, and
 * returns the global version number. Any thread that makes a bit undefined clears the flag of that
 * page, and increments the version if the flag was set. So while the version is unchanged, the
 * range is still defined, and an access needs only one comparison. */
#include "ptx/execute/memory/shadow.h"
#include "base/threads/inner_locks.h"
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, SEGMENT = 1 << 26, SEGMENTS = 1 << 22, WORD = 4 };

/* The states of a page. Its bits are valid from HAS_BITS on, and its origins only in
 * HAS_ORIGINS. */
enum { DEFINED, NEVER_WRITTEN, HAS_BITS, HAS_ORIGINS };

/* The certificate of a page, which may cover a part of the page or all of it. */
enum { UNCERTIFIED, PARTLY_CERTIFIED, WHOLLY_CERTIFIED };

typedef struct {
    _Atomic uint8_t states[SEGMENT / PAGE], certificates[SEGMENT / PAGE];
    uint8_t bits[SEGMENT];
    uint32_t origins[SEGMENT / WORD];
} segment;

static segment *_Atomic segments[SEGMENTS];
/* Guards the creation of segments, and the filling of a page's bits and origins. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

_Atomic uint64_t cuw_shadow_version = 1;

static segment *segment_of(uintptr_t host) {
    return segments[host / SEGMENT % SEGMENTS];
}

static int state_of(const segment *in, uintptr_t host) {
    return in ? in->states[host % SEGMENT / PAGE] : DEFINED;
}

/* Tells whether the address's whole page is known to be defined. */
static bool is_page_defined(const segment *in, uintptr_t host) {
    return state_of(in, host) == DEFINED ||
           in->certificates[host % SEGMENT / PAGE] == WHOLLY_CERTIFIED;
}

static segment *create_segment(uintptr_t host) {
    cuw_inner_lock(&lock, CUW_INNER_SHADOW_PAGES);
    void *mapped = segment_of(host) ? MAP_FAILED
                                    : mmap(NULL, sizeof(segment), PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped != MAP_FAILED)
        segments[host / SEGMENT % SEGMENTS] = mapped;
    cuw_inner_unlock(&lock, CUW_INNER_SHADOW_PAGES);
    return segment_of(host);
}

/* Brings the address's page to at least that state. Returns its segment, or null if memory has run
 * out. */
static segment *open_page(uintptr_t host, uint8_t wanted) {
    segment *in = segment_of(host) ? segment_of(host) : create_segment(host);
    size_t at = cuw_round_down(host % SEGMENT, PAGE);
    if (!in || state_of(in, host) >= wanted)
        return in;
    cuw_inner_lock(&lock, CUW_INNER_SHADOW_PAGES);
    int state = state_of(in, host);
    if (state < HAS_BITS)
        memset(in->bits + at, state == DEFINED ? 0 : UINT8_MAX, PAGE);
    if (state < wanted && wanted == HAS_ORIGINS)
        memset(in->origins + at / WORD, 0, PAGE);
    in->states[at / PAGE] = (uint8_t)cuw_max((size_t)state, wanted);
    cuw_inner_unlock(&lock, CUW_INNER_SHADOW_PAGES);
    return in;
}

static size_t rest_of_page(uintptr_t host, size_t bytes) {
    return cuw_min(bytes, PAGE - host % PAGE);
}

/* Must be called after bits have been made undefined. A thread that certifies a page flags it
 * before it reads the bits, so either that thread sees the new bits or this one sees the flag. */
static void revoke_certificates(uintptr_t host, size_t bytes) {
    for (uintptr_t at = cuw_round_down(host, PAGE); at < host + bytes; at += PAGE) {
        segment *in = segment_of(at);
        if (in && atomic_exchange(&in->certificates[at % SEGMENT / PAGE], UNCERTIFIED))
            cuw_shadow_version++;
    }
}

static void set_in_page(uintptr_t host, size_t bytes, bool is_undefined, bool releases_memory) {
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
    if (releases_memory && state >= HAS_BITS)
        madvise(in->bits + at, PAGE, MADV_DONTNEED);
    if (releases_memory && state == HAS_ORIGINS)
        madvise(in->origins + at / WORD, PAGE, MADV_DONTNEED);
}

/* Shared and local memory are soon reused, so only a large range returns its shadow's pages to the
 * system. */
void cuw_shadow_set(uintptr_t host, size_t bytes, bool is_undefined) {
    for (size_t done = 0, part; done < bytes; done += part)
        set_in_page(host + done, part = rest_of_page(host + done, bytes - done), is_undefined,
                    bytes >= CUW_MIB);
    if (is_undefined && bytes)
        revoke_certificates(host, bytes);
}

static void copy_in_page(uintptr_t to, uintptr_t from, size_t bytes) {
    const segment *source = segment_of(from);
    int state = is_page_defined(source, from) ? DEFINED : state_of(source, from);
    segment *target = state < HAS_BITS ? NULL : open_page(to, (uint8_t)state);
    if (!target) {
        cuw_shadow_set(to, bytes, state == NEVER_WRITTEN);
        return;
    }
    bool has_origins = state_of(target, to) == HAS_ORIGINS;
    uintptr_t host = to;
    to %= SEGMENT, from %= SEGMENT;
    memmove(target->bits + to, source->bits + from, bytes);
    for (size_t i = 0; has_origins && i < bytes; i++)
        if (target->bits[to + i])
            target->origins[(to + i) / WORD] =
                state == HAS_ORIGINS ? source->origins[(from + i) / WORD] : 0;
    revoke_certificates(host, bytes);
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
    /* The two words may have different origins, but a value has only one. A computed origin is
     * preferred, and undefined bits take precedence over the marks of NaNs and infinities. */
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
    if (value.bits)
        revoke_certificates(host, bytes);
}

/* The common sizes of one lane's access have fast paths. */
CUW_INLINE bool any_set(const uint8_t *bits, size_t bytes) {
    static const uint8_t zeroes[PAGE];
    uint64_t word = 0;
    if (bytes == sizeof(uint32_t))
        memcpy(&word, bits, sizeof(uint32_t));
    else if (bytes == sizeof(uint64_t))
        memcpy(&word, bits, sizeof(uint64_t));
    else
        return memcmp(bits, zeroes, bytes) != 0;
    return word;
}

CUW_INLINE bool is_defined_in_page(uintptr_t host, size_t bytes) {
    const segment *in = segment_of(host);
    int state = state_of(in, host);
    return state == DEFINED ||
           (state != NEVER_WRITTEN && !any_set(in->bits + host % SEGMENT, bytes));
}

bool cuw_shadow_is_defined(uintptr_t host, size_t bytes) {
    for (size_t done = 0, part; done < bytes; done += part)
        if (!is_defined_in_page(host + done, part = rest_of_page(host + done, bytes - done)))
            return false;
    return true;
}

bool cuw_shadow_any(cuw_rows hosts) {
    if (!hosts.joined && hosts.bytes <= sizeof(uint64_t)) {
        CUW_EACH_LANE (lane, hosts.lanes)
            if (!is_defined_in_page(hosts.addresses[lane], hosts.bytes))
                return true;
        return false;
    }
    while (hosts.lanes) {
        cuw_row row = cuw_rows_take(&hosts);
        if (!cuw_shadow_is_defined(row.from, row.to - row.from))
            return true;
    }
    return false;
}

CUW_INLINE void define_in_page(uintptr_t host, size_t bytes) {
    segment *in = segment_of(host);
    int state = state_of(in, host);
    if (state == DEFINED)
        return;
    if (state == NEVER_WRITTEN)
        open_page(host, HAS_BITS);
    uint8_t *bits = in->bits + host % SEGMENT;
    if (bytes == sizeof(uint32_t))
        memset(bits, 0, sizeof(uint32_t));
    else if (bytes == sizeof(uint64_t))
        memset(bits, 0, sizeof(uint64_t));
    else
        memset(bits, 0, bytes);
}

void cuw_shadow_define(cuw_rows hosts) {
    while (hosts.lanes) {
        cuw_row row = cuw_rows_take(&hosts);
        for (size_t part; row.from < row.to; row.from += part)
            define_in_page(row.from, part = rest_of_page(row.from, row.to - row.from));
    }
}

/* Other workers may be changing these bits. */
__attribute__((no_sanitize("thread"))) static bool any_set_unsynchronised(const uint8_t *bits,
                                                                          size_t bytes) {
    uint64_t any = 0;
    for (; bytes && (uintptr_t)bits % sizeof any; bytes--)
        any |= *bits++;
    for (; bytes >= sizeof any; bytes -= sizeof any, bits += sizeof any)
        any |= *(const uint64_t __attribute__((may_alias)) *)bits;
    while (bytes--)
        any |= *bits++;
    return any;
}

static bool certify_in_page(uintptr_t host, size_t bytes) {
    segment *in = segment_of(host) ? segment_of(host) : create_segment(host);
    if (!in)
        return false;
    _Atomic uint8_t *certificate = &in->certificates[host % SEGMENT / PAGE];
    if (*certificate == WHOLLY_CERTIFIED)
        return true;
    atomic_exchange(certificate, PARTLY_CERTIFIED);
    int state = state_of(in, host);
    if (state == NEVER_WRITTEN ||
        (state != DEFINED && any_set_unsynchronised(in->bits + host % SEGMENT, bytes)))
        return false;
    if (bytes == PAGE)
        atomic_compare_exchange_strong(certificate, &(uint8_t){PARTLY_CERTIFIED}, WHOLLY_CERTIFIED);
    return true;
}

uint64_t cuw_shadow_certify(uintptr_t host, size_t bytes) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    cuw_inner_lock(&one_at_a_time, CUW_INNER_SHADOW_CERTIFICATES);
    uint64_t version = cuw_shadow_version;
    for (size_t done = 0, part; version && done < bytes; done += part)
        if (!certify_in_page(host + done, part = rest_of_page(host + done, bytes - done)))
            version = 0;
    cuw_inner_unlock(&one_at_a_time, CUW_INNER_SHADOW_CERTIFICATES);
    return version;
}

bool cuw_shadow_may_be_undefined(uintptr_t host, size_t bytes) {
    for (uintptr_t at = cuw_round_down(host, PAGE); at < host + bytes; at += PAGE)
        if (!is_page_defined(segment_of(at), at))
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

/* Returns the size of a marked float, given the top 16 bits of its shadow. Returns 0 if those bits
 * are not the mark of any type. */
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
