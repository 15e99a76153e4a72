/* Programs that use protected pages in ways that raise no signal, or with signals blocked. */
#include "../runtime.h"
#include <aio.h>
#include <atomic>
#include <cuwarden/cuwarden.h>
#include <fcntl.h>
#include <functional>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

static __global__ void write_first_bytes(char *block) {
    block[threadIdx.x] = 1;
}

/* A kernel writes the start of a pinned page, or of the device side of a pair. */
struct Page {
    enum { BYTES = 4096, KERNELS_BYTES = 64 };
    bool is_pair;
    Pinned pinned{2 * BYTES};
    Device device{BYTES};
    Heap heap{BYTES};
    explicit Page(bool is_pair) : is_pair(is_pair) {
        REQUIRE(!is_pair || !cuw_pair(heap.at, device.at, BYTES));
    }
    char *start() { return is_pair ? heap.at : pinned.at; }
    char *rest() { return start() + 1024; }
    void protect() { write_first_bytes<<<1, KERNELS_BYTES>>>(is_pair ? device : pinned.at); }
    ~Page() { MUST(cudaDeviceSynchronize()); }
};

using Use = std::function<void(Page &)>;

static void with_each_page(std::initializer_list<Use> uses) {
    for (const Use &use : uses)
        for (bool is_pair : {false, true}) {
            Page page(is_pair);
            use(page);
        }
}

static sigset_t all_signals() {
    sigset_t all;
    sigfillset(&all);
    return all;
}

static void block_all_signals() {
    sigset_t all = all_signals(), now;
    REQUIRE(!pthread_sigmask(SIG_BLOCK, &all, NULL) && !sigprocmask(SIG_BLOCK, NULL, &now));
    REQUIRE(sigismember(&now, SIGSEGV));
}

static std::atomic<char *> target;

static void write_target(int) {
    *(volatile char *)target.load() = 1;
    target = nullptr;
}

static void write_in_thread(Page &page) {
    page.protect();
    std::thread([] { block_all_signals(), write_target(0); }).join();
}

static void write_in_handler(Page &page) {
    struct sigaction action = {}, now;
    action.sa_handler = write_target;
    action.sa_mask = all_signals();
    REQUIRE(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &now));
    REQUIRE(sigismember(&now.sa_mask, SIGSEGV));
    page.protect();
    raise(SIGUSR1);
}

static void write_while_suspended(Page &page) {
    sigset_t all = all_signals(), before;
    signal(SIGUSR1, write_target);
    page.protect();
    REQUIRE(!sigprocmask(SIG_BLOCK, &all, &before) && !raise(SIGUSR1) && !sigdelset(&all, SIGUSR1));
    sigsuspend(&all);
    REQUIRE(!sigprocmask(SIG_SETMASK, &before, NULL));
}

static void write_in_timer(Page &page) {
    sigevent event = {};
    itimerspec soon = {{}, {0, 1}};
    timer_t timer;
    event.sigev_notify = SIGEV_THREAD;
    event.sigev_notify_function = [](sigval value) { write_target(value.sival_int); };
    page.protect();
    REQUIRE(!timer_create(CLOCK_MONOTONIC, &event, &timer) && !timer_settime(timer, 0, &soon, 0));
    while (target)
        usleep(100);
    REQUIRE(!timer_delete(timer));
}

static void write_in_fault_handler(Page &page) {
    signal(SIGSEGV, write_target);
    page.protect();
    raise(SIGSEGV);
    signal(SIGSEGV, SIG_DFL);
}

SCENARIO(signals_are_blocked_beside_a_kernel) {
    for (auto write : {write_in_thread, write_in_handler, write_while_suspended, write_in_timer,
                       write_in_fault_handler})
        with_each_page({[=](Page &page) {
            target = page.rest();
            write(page);
            REQUIRE(!target && *page.rest() == 1);
        }});
}

SCENARIO(thread_that_blocks_signals_races) {
    Device device;
    Pinned host;
    block_all_signals();
    MUST(cudaMemcpyAsync(host, device, SIZE, TO_HOST));
    REQUIRE(bug || !cudaStreamSynchronize(0));
    *(volatile char *)host.at = 1;
}

static bool lists_interfaces(char *into) {
    ifconf list = {1024, {into}};
    int any = socket(AF_INET, SOCK_DGRAM, 0);
    return any < 0 || (!ioctl(any, SIOCGIFCONF, &list) && !close(any));
}

SCENARIO(system_calls_beside_a_kernel) {
    int zero = open("/dev/zero", O_RDONLY);
    std::function<bool(char *)> calls[] = {
        [](char *at) { return getcwd(at, 3000); },
        [](char *at) { return !stat("/", (struct stat *)at); },
        [](char *at) { return access(at, F_OK) && errno == ENOENT; },
        [](char *at) { return readlink("/proc/self/exe", at, 1000) > 0; },
        [](char *at) { return getrandom(at, 100, 0) == 100; },
        [](char *at) { return !pipe((int *)at); },
        [](char *at) { return poll((pollfd *)at, 1, 0) >= 0; },
        [](char *at) { return !clock_gettime(CLOCK_PROCESS_CPUTIME_ID, (timespec *)at); },
        [=](char *at) { return syscall(SYS_read, zero, at, 100) == 100; },
        [=](char *at) {
            iovec part = {at, 100};
            return syscall(SYS_readv, zero, &part, 1) == 100;
        },
        lists_interfaces};
    for (auto &call : calls)
        with_each_page({[&](Page &page) {
            page.protect();
            if (!call(page.rest()))
                fprintf(stderr, "call %td: %m\n", &call - calls), exit(3);
        }});
}

SCENARIO(system_call_races_with_a_kernel) {
    Page page(false);
    page.protect();
    REQUIRE(getcwd(bug ? page.start() : page.rest(), 3000));
}

/* The handler is older than cuwarden's, and so runs while that holds its locks. Its path lies
 * between the host sides of two pairs. */
SCENARIO(fork_handler_makes_a_system_call) {
    static char *path;
    REQUIRE(!pthread_atfork([] { REQUIRE(!access(path, F_OK)); }, NULL, NULL));
    Heap host(3 * Page::BYTES);
    Device first(Page::BYTES), second(Page::BYTES);
    path = strcpy(host + Page::BYTES, "/");
    REQUIRE(!cuw_pair(host.at, first.at, Page::BYTES));
    REQUIRE(!cuw_pair(host + 2 * Page::BYTES, second.at, Page::BYTES));
    if (!fork())
        _exit(0);
    REQUIRE(wait(NULL) > 0);
}

/* Waits until a thread sleeps, which it does only in its system call. */
static void await_sleep(std::atomic<long> &thread) {
    for (char state = 0, path[64]; state != 'S'; usleep(1000)) {
        snprintf(path, sizeof path, "/proc/self/task/%ld/stat", thread.load());
        if (FILE *file = fopen(path, "r"))
            REQUIRE(fscanf(file, "%*d %*s %c", &state) == 1 && !fclose(file));
    }
}

/* The call has begun when the page would be protected. A pair's upload ends the host's turn. */
static void protect_and_send(Page &page, int channel) {
    if (page.is_pair)
        MUST(cudaMemcpy(page.device, page.start(), Page::BYTES, TO_DEVICE));
    page.protect();
    REQUIRE(write(channel, "x", 1) == 1);
}

SCENARIO(system_calls_outlast_a_launch) {
    int ends[2];
    REQUIRE(!pipe(ends));
    with_each_page({[&](Page &page) {
                        std::atomic<long> id(0);
                        std::thread reader([&] {
                            id = syscall(SYS_gettid);
                            REQUIRE(read(ends[0], page.rest(), 1) == 1);
                        });
                        await_sleep(id);
                        protect_and_send(page, ends[1]);
                        reader.join();
                    },
                    [&](Page &page) {
                        aiocb request = {};
                        const aiocb *list = &request;
                        request.aio_fildes = ends[0];
                        request.aio_buf = page.rest(), request.aio_nbytes = 1;
                        request.aio_sigevent.sigev_notify = SIGEV_NONE;
                        REQUIRE(!aio_read(&request));
                        protect_and_send(page, ends[1]);
                        REQUIRE(!aio_suspend(&list, 1, NULL) && aio_return(&request) == 1);
                    },
                    [&](Page &page) {
                        FILE *stream = fdopen(dup(ends[0]), "r");
                        REQUIRE(!setvbuf(stream, page.rest(), _IOFBF, 1024));
                        protect_and_send(page, ends[1]);
                        REQUIRE(getc(stream) == 'x' && !fclose(stream));
                    }});
}
