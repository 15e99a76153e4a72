/* Wraps the C library's functions that hand the program's memory to the operating system.
 *
 * When host code touches a page that a checker has protected, our signal handler lifts the
 * protection and the access is repeated. A system call gets no signal, and fails with EFAULT. So
 * each wrapper first lifts the protections on the call's memory, and reports what the handler would
 * have reported. It also marks that memory as lent (core/lent.h) until the call returns, so that a
 * launch in another thread does not protect it while the call blocks. */
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "base/process.h"
#include "checkers/race/watch.h"
#include "checkers/stale/pairs.h"
#include "core/lent.h"
#include "device/device.h"
#include "entry/preload/masks.h"
#include "entry/preload/next.h"
#include "runtime/signals.h"
#include <aio.h>
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

typedef struct {
    const void *borrower;
    /* The call may also follow pointers that are stored in its arguments' memory. */
    bool follows_pointers;
    sigset_t mask;
} system_call;

typedef enum { READS, WRITES } direction;

/* No struct that these calls take is larger. */
enum { STRUCT_BYTES = 512 };

/* Prepares a range that the call uses completely. */
static void buffer(system_call *call, uintptr_t start, size_t bytes, direction does) {
    cuw_lent_add(call->borrower, start, bytes);
    cuw_signals_before_system_call(start, bytes, does == WRITES);
}

/* Prepares a range of which the call may use any part or none, so nothing is reported. */
static void possible_buffer(system_call *call, uintptr_t start, size_t bytes, direction does) {
    enum { LOWEST_ADDRESS = 1 << 16 };
    if (start < LOWEST_ADDRESS)
        return;
    cuw_lent_add(call->borrower, start, bytes);
    cuw_signals_lift_protections(start, bytes, does == WRITES);
}

/* Prepares a range whose first byte the call uses, and whose other bytes it may use. */
static void up_to(system_call *call, uintptr_t start, size_t bytes, direction does) {
    cuw_signals_before_system_call(start, cuw_min(bytes, 1), does == WRITES);
    possible_buffer(call, start, bytes, does);
}

/* Prepares an array of iovecs and their buffers. The buffers after the first MOST_LOANS are lent as
 * one range that covers them all. */
static void vectors(system_call *call, uintptr_t list, uintptr_t length, direction does) {
    enum { MOST_LOANS = 4 };
    const struct iovec *each = (const struct iovec *)list;
    size_t count = each && (unsigned)length <= UIO_MAXIOV ? (unsigned)length : 0;
    uintptr_t from = UINTPTR_MAX, to = 0;
    up_to(call, list, count * sizeof *each, READS);
    for (size_t i = MOST_LOANS; i < count; i++) {
        from = cuw_min(from, (uintptr_t)each[i].iov_base);
        to = cuw_max(to, cuw_add((uintptr_t)each[i].iov_base, each[i].iov_len));
    }
    if (from < to)
        cuw_lent_add(call->borrower, from, to - from);
    for (size_t i = 0; i < count; i++)
        if (i < MOST_LOANS)
            buffer(call, (uintptr_t)each[i].iov_base, each[i].iov_len, does);
        else
            cuw_signals_before_system_call((uintptr_t)each[i].iov_base, each[i].iov_len,
                                           does == WRITES);
}

static void message(system_call *call, uintptr_t address, direction does) {
    const struct msghdr *header = (const struct msghdr *)address;
    if (!header)
        return;
    up_to(call, address, sizeof *header, does);
    possible_buffer(call, (uintptr_t)header->msg_name, header->msg_namelen, does);
    possible_buffer(call, (uintptr_t)header->msg_control, header->msg_controllen, does);
    vectors(call, (uintptr_t)header->msg_iov, header->msg_iovlen, does);
}

/* Prepares an array of mmsghdrs. The array is always written, because the call stores a length in
 * each element. There may be very many buffers, so the whole address space is lent as one range. */
static void messages(system_call *call, uintptr_t list, uintptr_t length, direction does) {
    size_t count = list ? cuw_min((unsigned)length, UIO_MAXIOV) : 0;
    cuw_lent_add(call->borrower, 0, SIZE_MAX);
    up_to(call, list, count * sizeof(struct mmsghdr), WRITES);
    for (size_t i = 0; i < count; i++) {
        system_call element = {.borrower = &element};
        message(&element, list + i * sizeof(struct mmsghdr), does);
        cuw_lent_return(&element);
    }
}

/* The buffer of an asynchronous request is lent until aio_return. */
static void request(uintptr_t address, direction does) {
    const struct aiocb *block = (const struct aiocb *)address;
    cuw_lent_return(block); /* The block's previous request may have had no aio_return. */
    if (block)
        buffer(&(system_call){block}, (uintptr_t)block->aio_buf, block->aio_nbytes, does);
}

static void requests(uintptr_t list, uintptr_t count) {
    const struct aiocb *const *each = (const struct aiocb *const *)list;
    for (int i = 0; each && i < (int)count; i++)
        if (each[i] && each[i]->aio_lio_opcode != LIO_NOP)
            request((uintptr_t)each[i], each[i]->aio_lio_opcode == LIO_READ ? WRITES : READS);
}

/* The C library makes system calls on a stream's buffer until the stream is closed. */
static void stream_buffer(uintptr_t stream, uintptr_t start, size_t bytes) {
    possible_buffer(&(system_call){(const void *)stream}, start, bytes, WRITES);
}

/* Any argument of syscall() may be a pointer, and the next one its length. The most frequent system
 * calls are special cases, because a stale pointer in an unused register would needlessly lift a
 * protection. */
static void any_arguments(system_call *call, uintptr_t number, const uintptr_t words[7]) {
    call->follows_pointers = true;
    if (number == SYS_futex) {
        possible_buffer(call, words[0], sizeof(uint32_t), WRITES);
        possible_buffer(call, words[3], sizeof(struct timespec), READS);
    } else if (number != SYS_gettid && number != SYS_getpid && number != SYS_membarrier) {
        for (int i = 0; i < 6; i++) {
            size_t length = words[i + 1] <= INT32_MAX ? words[i + 1] : 0;
            possible_buffer(call, words[i], cuw_max(length, PATH_MAX), WRITES);
        }
    }
}

/* Only the CPU-time clocks are read with a system call. */
static bool is_cpu_clock(clockid_t clock) {
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

/* Returns whether a system call may meet a protected page. Modes that protect pages which a correct
 * program uses must know of every call; the others only while some page is watched. */
static inline bool may_meet_protection(void) {
    return cuw_mode()->sees_every_access || cuw_process.may_watch_pairs ||
           (cuw_device && (cuw_watch_any() || cuw_pairs_any()));
}

/* If the call has failed with EFAULT on memory that we could not locate, this lifts all
 * protections. Returns whether the call should be repeated. */
static bool lift_after_failure(system_call *call, size_t result) {
    if (!call->follows_pointers || (int)result != -1 || errno != EFAULT)
        return false;
    cuw_lent_add(call->borrower, 0, SIZE_MAX);
    return cuw_signals_lift_protections(0, SIZE_MAX, true);
}

/* The wrapped functions take only integers and pointers, so one signature forwards them all. */
#define WORDS \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g
typedef size_t library_function(WORDS);

enum {
#define CALL(name, ...) INDEX_##name,
#include "entry/preload/system_calls.def"
#undef CALL
    CALLS
};

static library_function *_Atomic reals[CALLS];

/* Stands in for a function that this C library is too old to have. */
static size_t missing(WORDS) {
    (void)a, (void)b, (void)c, (void)d, (void)e, (void)f, (void)g;
    errno = ENOSYS;
    return SIZE_MAX;
}

static library_function *real(int index) {
    static const char *const names[] = {
#define CALL(name, ...) #name,
#include "entry/preload/system_calls.def"
#undef CALL
    };
    if (reals[index])
        return reals[index];
    void *found = next_dlsym(RTLD_NEXT, names[index]);
    if (!found)
        dlerror();
    reals[index] = found ? (library_function *)(uintptr_t)found : missing;
    return reals[index];
}

/* The real functions are looked up early if possible, because dlsym is not safe in a signal
 * handler. */
__attribute__((constructor)) static void resolve(void) {
    for (int i = 0; i < CALLS; i++)
        real(i);
}

/* These macros describe a call's memory in system_calls.def. */
#define BUFFER(start, bytes, does) buffer(&call, start, bytes, does)
#define UP_TO(start, bytes, does) up_to(&call, start, bytes, does)
#define ARRAY(start, count, type, does) UP_TO(start, (unsigned)(count) * sizeof(type), does)
#define PATH(start) UP_TO(start, PATH_MAX, READS)
#define IN(start) UP_TO(start, STRUCT_BYTES, READS)
#define OUT(start) UP_TO(start, STRUCT_BYTES, WRITES)
#define MASK(word) ((word) = (uintptr_t)mask_without_faults((const sigset_t *)(word), &call.mask))

#define CALL(name, ...)                                       \
    INTERPOSED library_function wrap_##name __asm__(#name);   \
    size_t wrap_##name(WORDS) {                               \
        library_function *next = real(INDEX_##name);          \
        if (!may_meet_protection())                           \
            return next(a, b, c, d, e, f, g);                 \
        system_call call;                                     \
        call.borrower = &call, call.follows_pointers = false; \
        (__VA_ARGS__);                                        \
        size_t result = next(a, b, c, d, e, f, g);            \
        if (lift_after_failure(&call, result))                \
            result = next(a, b, c, d, e, f, g);               \
        cuw_lent_return(&call);                               \
        return result;                                        \
    }
#include "entry/preload/system_calls.def"
