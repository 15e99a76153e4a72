/* Findings whose innermost frames are not the user's. whole/reports/place_test.c runs these. */
#include "../scenario.h"
#include <cuwarden/cuwarden.h>
#include <pthread.h>
#include <vector>

template <class Element> struct Pinned {
    using value_type = Element;
    Element *allocate(size_t count) {
        void *block;
        cuw_malloc_host(&block, count * sizeof(Element));
        return static_cast<Element *>(block);
    }
    void deallocate(Element *block, size_t /*count*/) { cuw_free_host(block); }
};

struct Buffer {
    void *block = nullptr;
    void resize(size_t bytes) { cuw_malloc(&block, bytes); }
};

SCENARIO(standard_vector_leaks) {
    static auto *values = new std::vector<int, Pinned<int>>;
    values->resize(100);
}

SCENARIO(own_container_leaks) {
    Buffer().resize(100);
}

SCENARIO(own_container_is_too_large) {
    Buffer().resize(size_t{1} << 42);
}

/* A static CUDA runtime starts in this way. The prefix makes the function count as ours. */
static void cuw_starts_once() {
    int on_stack;
    cuw_free(&on_stack);
}

SCENARIO(glibc_calls_the_library) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, cuw_starts_once);
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
