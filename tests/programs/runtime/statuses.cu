/* Makes legal and illegal calls, and prints one line of statuses for each sequence of them. First
 * each variant of each call comes by itself, and then come seeded sequences. A GPU's output is in
 * tests/whole/statuses.recorded. The argument is the number of lines to leave out. */
#include "statuses.h"
#include <algorithm>
#include <random>

static Objects open_objects() {
    Objects made = {};
    MUST(cudaMalloc(&made.device, SIZE));
    MUST(cudaMallocHost(&made.pinned, SIZE));
    made.heap = (char *)calloc(SIZE, 1);
    MUST(cudaMemset(made.device, 0, SIZE));
    MUST(cudaDeviceSynchronize());
    for (int i = 0; i < 2; i++)
        MUST(cudaStreamCreateWithFlags(&made.streams[i], i));
    for (int i = 0; i < 3; i++)
        MUST(cudaEventCreateWithFlags(&made.events[i], i == 2 ? cudaEventDisableTiming : 0));
    MUST(cudaGraphCreate(&made.graph, 0));
    return made;
}

static void close_objects(Objects &used) {
    for (int i = 0; i < 4; i++) { /* A stream that has joined a capture cannot end it. */
        cudaGraph_t captured;
        if (!cudaStreamEndCapture(used.streams[i % 2], &captured))
            MUST(cudaGraphDestroy(captured));
    }
    MUST(cudaDeviceSynchronize());
    MUST(cudaGraphDestroy(used.graph));
    for (cudaEvent_t event : used.events)
        MUST(cudaEventDestroy(event));
    REQUIRE(!cudaStreamDestroy(used.streams[0]) && !cudaStreamDestroy(used.streams[1]));
    REQUIRE(!cudaFree(used.device) && !cudaFreeHost(used.pinned));
    free(used.heap);
    cudaGetLastError();
}

using Sequence = std::vector<std::pair<const Call *, int>>;

static std::vector<Sequence> all_sequences() {
    enum { SEEDED = 150, LENGTH = 9 };
    std::vector<Sequence> all;
    std::vector<const Call *> drawn;
    std::sort(calls().begin(), calls().end(),
              [](const Call &a, const Call &b) { return strcmp(a.name, b.name) < 0; });
    for (const Call &call : calls()) {
        for (int variant = 0; variant < call.variants; variant++)
            all.push_back({{&call, variant}});
        if (call.is_drawn)
            drawn.push_back(&call);
    }
    const Call *begin = *std::find_if(drawn.begin(), drawn.end(), [](const Call *call) {
        return !strcmp(call->name, "begin_capture");
    });
    std::mt19937 random(1);
    for (int i = 0; i < SEEDED; i++) {
        all.emplace_back();
        for (int step = 0; step < LENGTH; step++) {
            const Call *call = step == i % 4 ? begin : drawn[random() % drawn.size()];
            all.back().push_back({call, random() % call->variants});
        }
    }
    return all;
}

int main(int argc, char **argv) {
    std::vector<Sequence> all = all_sequences();
    for (size_t i = argc > 1 ? atoi(argv[1]) : 0; i < all.size(); i++) {
        Objects objects = open_objects();
        for (auto step : all[i]) {
            printf("%s.%d=", step.first->name, step.second);
            fflush(stdout);
            printf("%ld ", step.first->make(objects, step.second));
        }
        printf("last=%d\n", cudaGetLastError());
        fflush(stdout);
        close_objects(objects);
    }
}
