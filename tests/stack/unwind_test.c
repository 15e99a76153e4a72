/* The cache of stacks. CI also runs this for AArch64, so it starts no other program. */
#include "stack/depot.h"
#include "support/test.h"
#include <alloca.h>
#include <pthread.h>

#define CALLED __attribute__((noinline)) static

enum { WAYS = 4, ROUNDS = 3 };

static int walks;
static uintptr_t traces[WAYS * ROUNDS][1 + CUW_MAX_DEPTH];

/* The cache never looks into a stack, so a copy of the trace stands for one. */
static const cuw_stack *note_walk(const cuw_trace *trace, const char *file) {
    (void)file;
    return memcpy(traces[walks++], trace->key, sizeof trace->key);
}

static const uintptr_t *volatile found;
static volatile uintptr_t return_address;
static volatile size_t array_bytes = 100;

CALLED void capture(void) {
    return_address = (uintptr_t)__builtin_extract_return_addr(__builtin_return_address(0));
    found = (const uintptr_t *)cuw_unwind("a.c", 1, note_walk);
}

CALLED void from_a_small_frame(void) {
    capture();
    array_bytes = 100;
}

CALLED void from_another_small_frame(void) {
    capture();
    array_bytes = 101;
}

CALLED void from_a_large_frame(void) {
    volatile char frame[10000];
    frame[0] = 0;
    capture();
    frame[0]++;
}

CALLED void from_a_frame_that_grows(void) {
    volatile char *array = alloca(array_bytes);
    array[0] = 0;
    capture();
    array[0]++;
}

static bool holds_the_caller(const uintptr_t *trace) {
    for (int i = 1; i <= CUW_MAX_DEPTH; i++)
        if (trace[i] == return_address - 1)
            return true;
    return false;
}

static void *capture_in_every_way(void *unused) {
    static void (*volatile const ways[WAYS])(void) = {from_a_small_frame, from_another_small_frame,
                                                      from_a_large_frame, from_a_frame_that_grows};
    walks = 0;
    for (volatile int i = 0; i < WAYS * ROUNDS; i++) {
        ways[i % WAYS]();
        ck_assert(holds_the_caller(found));
    }
    return unused;
}

TEST_NEEDING(each_stack_is_walked_once, NO_SANITIZER) {
    capture_in_every_way(NULL);
    ck_assert_int_eq(walks, WAYS);
}

TEST_NEEDING(each_stack_of_a_thread_is_walked_once, NO_SANITIZER) {
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, capture_in_every_way, NULL));
    pthread_join(thread, NULL);
    ck_assert_int_eq(walks, WAYS);
}
