/* The calls from which statuses.cu draws its sequences, and the objects that they work on. */
#ifndef TESTS_PROGRAMS_RUNTIME_STATUSES_H
#define TESTS_PROGRAMS_RUNTIME_STATUSES_H

#include "../runtime.h"
#include <cuda.h>

/* Each sequence has its own. No call may destroy them. */
struct Objects {
    char *device, *pinned, *heap; /* of SIZE bytes each */
    cudaStream_t streams[3];      /* blocking, non-blocking, and the legacy stream */
    cudaEvent_t events[3];        /* The last one has no timing. */
    cudaGraph_t graph;
};

/* A call has variants, some of them illegal. It returns a status, or a value to compare. */
struct Call {
    const char *name;
    int variants;
    bool is_drawn; /* It is also made in the seeded sequences, and not only by itself. */
    long (*make)(Objects &, int variant);
};

inline std::vector<Call> &calls() {
    static std::vector<Call> all;
    return all;
}

#define DEFINE_CALL(name, variants, is_drawn)                                \
    static long call_##name(Objects &o, int v);                              \
    static const bool has_##name =                                           \
        (calls().push_back({#name, variants, is_drawn, call_##name}), true); \
    static long call_##name(Objects &o __attribute__((unused)), int v __attribute__((unused)))
#define SINGLE(name, variants) DEFINE_CALL(name, variants, false)
#define DRAWN(name, variants) DEFINE_CALL(name, variants, true)

template <class T> T pick(int variant, std::initializer_list<T> choices) {
    return choices.begin()[variant % choices.size()];
}

/* The value if the call has succeeded, and else its negated status. */
template <class T> long value_or(int status, const T &value) {
    return status ? -status : (long)value;
}

#endif
