/* Programs that end, or are stopped, before they have waited for their kernels. */
#include "../runtime.h"
#include <cerrno>
#include <csignal>
#include <thread>
#include <unistd.h>

static __global__ void mark_late(int *values, int index) {
    for (long long start = clock64(); clock64() - start < 2000000;)
        continue;
    values[index] = 1; /* at: ends_suddenly */
}

static void do_nothing(int) {}

static void die_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void end_by(const char *way) {
    char *const arguments[] = {(char *)"sh", (char *)"-c", (char *)"exit 0", nullptr};
    if (!strcmp(way, "handled-abort"))
        signal(SIGABRT, do_nothing);
    if (!strcmp(way, "handled-term"))
        signal(SIGTERM, die_again);
    if (strstr(way, "abort"))
        abort();
    if (strstr(way, "term") && !kill(getpid(), SIGTERM))
        sleep(100);
    if (!strcmp(way, "crash"))
        *(volatile int *)8 = 1;
    if (!strcmp(way, "_exit"))
        _exit(0);
    if (!strcmp(way, "quick_exit"))
        quick_exit(0);
    if (!strcmp(way, "execvp"))
        execvp("sh", arguments);
    if (!strcmp(way, "execle"))
        execle("/bin/sh", "sh", "-c", "exit $S", nullptr, (const char *const[]){"S=7", nullptr});
    exit(0);
}

SCENARIO(ends_suddenly) {
    int *values = (new Array<int>(10))->at;
    mark_late<<<1, 1>>>(values, 9 + bug);
    end_by(getenv("WAY"));
}

SCENARIO(goes_on_after_a_failed_exec) {
    Array<int> values(1);
    mark_late<<<1, 1>>>(values, 0);
    REQUIRE(execl("/no/such/program", "program", nullptr) == -1 && errno == ENOENT);
    mark_late<<<1, 1>>>(values, 0);
    REQUIRE(values.get(0) == 1);
}

SCENARIO(sees_its_own_signal_actions) {
    Array<int> values(1);
    struct sigaction action;
    mark_late<<<1, 1>>>(values, 0);
    REQUIRE(!sigaction(SIGTERM, nullptr, &action) && action.sa_handler == SIG_DFL);
    REQUIRE(signal(SIGABRT, do_nothing) == SIG_DFL && !raise(SIGABRT));
    REQUIRE(signal(SIGABRT, SIG_DFL) == do_nothing && signal(SIGINT, SIG_IGN) != SIG_ERR);
    REQUIRE(!raise(SIGINT) && values.get(0) == 1);
}

static thread_local volatile sig_atomic_t signals_taken;

static void count_signal(int) {
    signals_taken = signals_taken + 1;
}

static void change_mask(int how, int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    REQUIRE(!pthread_sigmask(how, &only, nullptr));
}

/* The program has one thread, so each signal must wait until that thread unblocks it. */
SCENARIO(takes_its_signals_itself) {
    Array<int> values(1);
    signal(SIGWINCH, count_signal);
    for (int sent = 1; sent <= 50; sent++) {
        mark_late<<<1, 1>>>(values, 0);
        change_mask(SIG_BLOCK, SIGWINCH);
        REQUIRE(!kill(getpid(), SIGWINCH));
        MUST(cudaDeviceSynchronize());
        change_mask(SIG_UNBLOCK, SIGWINCH);
        REQUIRE(signals_taken == sent);
    }
}

static void raise_and_count(void *count) {
    raise(SIGWINCH);
    *(int *)count = signals_taken;
}

SCENARIO(host_function_raises_a_signal) {
    Array<int> values(1);
    int count = 0;
    signal(SIGWINCH, count_signal);
    mark_late<<<1, 1>>>(values, 0);
    MUST(cudaLaunchHostFunc(nullptr, raise_and_count, &count));
    MUST(cudaDeviceSynchronize());
    REQUIRE(count == 1);
}

static __global__ void wait_for_ever(volatile int *values, int index) {
    values[index] = 1;     /* at: kernel_hangs */
    while (values[0] != 2) /* at: the_endless_loop */
        continue;
}

SCENARIO(download_waits_behind_a_hung_kernel) {
    int *values = (new Array<int>(10))->at, *results, *on_host;
    MUST(cudaMalloc(&results, SIZE));
    MUST(cudaMallocHost(&on_host, SIZE));
    wait_for_ever<<<1, 1>>>(values, 9);
    MUST(cudaMemcpyAsync(on_host, results, SIZE, TO_HOST));
    raise(SIGTERM);
}

SCENARIO(kernel_hangs) {
    int *values = (new Array<int>(10))->at;
    wait_for_ever<<<1, 1>>>(values, 9 + bug);
    puts("launched");
    fflush(stdout);
    if (getenv("WAY"))
        end_by(getenv("WAY"));
    cudaDeviceSynchronize();
}

static __global__ void search(int *found, const float *cumulative, float draw) {
    int i = 0;
    while (cumulative[i] < draw) /* at: search_never_ends */
        i = (i + 1) % 12;
    *found = i;
}

SCENARIO(search_never_ends) {
    Array<float> cumulative(10, 0.5);
    Array<int> found(1);
    search<<<2, 40>>>(found, cumulative, bug ? 0.75 : 0.25);
    REQUIRE(!cudaDeviceSynchronize() == !bug);
}

static __global__ void read_too_far(const volatile int *values, int *count) {
    for (int i = 0; i < 10000; i++)
        count[threadIdx.x] += values[32 + threadIdx.x] | 1;
}

SCENARIO(faults_often_and_ends) {
    Array<int> values(32), count(32);
    read_too_far<<<1, 32>>>(values, count);
    REQUIRE(count.get(0) == 10000);
}

SCENARIO(main_thread_ends_first) {
    cudaFree(nullptr);
    atexit([] { puts("the handler ran"); });
    std::thread([] { usleep(1200000), puts("the thread ended"); }).detach();
    pthread_exit(nullptr);
}

static __device__ __noinline__ int look_up(const int *table, int index) {
    return table[index]; /* at: recursion_fills_the_stack */
}

static __device__ __noinline__ int descend(const int *table, int depth, int last) {
    if (!depth)
        return look_up(table, last);
    int below = descend(table, depth - 1, last);
    return below ^ look_up(table, depth % 4) * below;
}

static __global__ void recur(int *out, const int *table, int depth, int last) {
    out[threadIdx.x] = descend(table, depth, last);
}

static size_t stack_limit() {
    size_t limit;
    MUST(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    return limit;
}

/* The first launch is captured. Each level takes 32 bytes without the checks. */
SCENARIO(recursion_fills_the_stack) {
    Array<int> table(4), out(64);
    Stream stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    size_t limit = stack_limit();
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    recur<<<1, 64, 0, stream>>>(out, table, 24, 3);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaStreamSynchronize(stream));
    REQUIRE(stack_limit() == limit);
    MUST(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
    recur<<<1, 64>>>(out, table, 200, 3 + bug);
    MUST(cudaDeviceSynchronize());
    REQUIRE(stack_limit() == 8192);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
