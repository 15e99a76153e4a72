/* Input and output with pinned memory, which may still be in a transfer, or with a pair's host
 * side. */
#include "checkers/race/watch.h"
#include "checkers/stale/pairs.h"
#include "entry/preload/next.h"
#include "runtime/signals.h"
#include <aio.h>
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/uio.h>

static void buffer(uintptr_t start, size_t bytes, bool fills) {
    cuw_signals_before_system_call((const void *)start, bytes, fills);
}

static void vectors(uintptr_t list, uintptr_t count, bool fills) {
    const struct iovec *each = (const struct iovec *)list;
    for (int i = 0; each && i < (int)count && (int)count <= UIO_MAXIOV; i++)
        buffer((uintptr_t)each[i].iov_base, each[i].iov_len, fills);
}

/* An element of sendmmsg's list begins with sendmsg's argument. */
static void messages(uintptr_t list, uintptr_t count, bool fills) {
    for (unsigned i = 0; list && i < (unsigned)count && i < UIO_MAXIOV; i++) {
        const struct msghdr *each = (const struct msghdr *)(list + i * sizeof(struct mmsghdr));
        vectors((uintptr_t)each->msg_iov, each->msg_iovlen, fills);
    }
}

static void request(uintptr_t control, bool fills) {
    const struct aiocb *block = (const struct aiocb *)control;
    if (block)
        buffer((uintptr_t)block->aio_buf, block->aio_nbytes, fills);
}

/* These take integers and pointers only, so one signature passes them all on. */
#define WORDS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
typedef size_t io_function(WORDS);

/* They are looked up early if possible, because dlsym is not safe in a signal handler. */
#define WRAP(name, check)                                                     \
    static io_function *_Atomic next_##name;                                  \
    __attribute__((constructor)) static void find_##name(void) {              \
        next_##name = (io_function *)(uintptr_t)next_dlsym(RTLD_NEXT, #name); \
    }                                                                         \
    INTERPOSED io_function wrap_##name __asm__(#name);                        \
    size_t wrap_##name(WORDS) {                                               \
        if (!next_##name)                                                     \
            find_##name();                                                    \
        if (cuw_watch_any() || cuw_pairs_any())                               \
            (check);                                                          \
        return next_##name(a, b, c, d, e, f);                                 \
    }

WRAP(write, buffer(b, c, false))
WRAP(pwrite, buffer(b, c, false))
WRAP(pwrite64, buffer(b, c, false))
WRAP(send, buffer(b, c, false))
WRAP(sendto, buffer(b, c, false))
WRAP(fwrite, buffer(a, cuw_bytes(b, c), false))
WRAP(fwrite_unlocked, buffer(a, cuw_bytes(b, c), false))
WRAP(writev, vectors(b, c, false))
WRAP(pwritev, vectors(b, c, false))
WRAP(pwritev64, vectors(b, c, false))
WRAP(pwritev2, vectors(b, c, false))
WRAP(pwritev64v2, vectors(b, c, false))
WRAP(vmsplice, vectors(b, c, false))
WRAP(process_vm_writev, vectors(b, c, false))
WRAP(sendmsg, messages(b, 1, false))
WRAP(sendmmsg, messages(b, c, false))
WRAP(aio_write, request(a, false))
WRAP(aio_write64, request(a, false))
WRAP(read, buffer(b, c, true))
WRAP(pread, buffer(b, c, true))
WRAP(pread64, buffer(b, c, true))
WRAP(recv, buffer(b, c, true))
WRAP(recvfrom, buffer(b, c, true))
WRAP(__read_chk, buffer(b, c, true))
WRAP(__pread_chk, buffer(b, c, true))
WRAP(__pread64_chk, buffer(b, c, true))
WRAP(__recv_chk, buffer(b, c, true))
WRAP(__recvfrom_chk, buffer(b, c, true))
WRAP(fread, buffer(a, cuw_bytes(b, c), true))
WRAP(fread_unlocked, buffer(a, cuw_bytes(b, c), true))
WRAP(__fread_chk, buffer(a, cuw_bytes(c, d), true))
WRAP(__fread_unlocked_chk, buffer(a, cuw_bytes(c, d), true))
WRAP(readv, vectors(b, c, true))
WRAP(preadv, vectors(b, c, true))
WRAP(preadv64, vectors(b, c, true))
WRAP(preadv2, vectors(b, c, true))
WRAP(preadv64v2, vectors(b, c, true))
WRAP(process_vm_readv, vectors(b, c, true))
WRAP(recvmsg, messages(b, 1, true))
WRAP(recvmmsg, messages(b, c, true))
WRAP(aio_read, request(a, true))
WRAP(aio_read64, request(a, true))
