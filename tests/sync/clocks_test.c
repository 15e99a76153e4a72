/* The clocks against a search of the graph of random programs. */
#include "base/locks.h"
#include "ops/wait.h"
#include "support/test.h"
#include "sync/streams.h"

enum { PROGRAMS = 300, STEPS = 120, STREAMS = 6, EVENTS = 3, NONE = -1 };
enum { LEGACY, PER_THREAD };

/* A node for each step of the host, and one for each piece of work. */
static struct {
    bool after[2 * STEPS + 1];
    bool is_work, blocking, legacy;
    cuw_epoch epoch;
} nodes[2 * STEPS + 1];
static int node_count, host, last_in[STREAMS], recorded[EVENTS];
static cuw_stream streams[STREAMS];
static bool blocking[STREAMS];
static uint64_t seed = 5;

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool reaches(int from, int to, bool *visited) {
    if (from == to)
        return true;
    visited[to] = true;
    for (int i = from; i < to; i++)
        if (nodes[to].after[i] && !visited[i] && reaches(from, i, visited))
            return true;
    return false;
}

static int add_node(int first, int second) {
    memset(&nodes[node_count], 0, sizeof *nodes);
    if (first != NONE)
        nodes[node_count].after[first] = true;
    if (second != NONE)
        nodes[node_count].after[second] = true;
    return node_count++;
}

static int enqueue(int stream) {
    int node = last_in[stream] = add_node(host, last_in[stream]);
    nodes[node].blocking = blocking[stream];
    nodes[node].legacy = stream == LEGACY;
    for (int i = 0; i < node; i++)
        nodes[node].after[i] |=
            nodes[i].blocking && blocking[stream] && (nodes[i].legacy || stream == LEGACY);
    return node;
}

static void create(int stream) {
    blocking[stream] = test_random(&seed, 2);
    last_in[stream] = NONE;
    ASSERT_OK(cuw_stream_create_with_flags(&streams[stream], !blocking[stream]));
}

static int verdicts[2];

static void work(int stream) {
    int node = enqueue(stream);
    nodes[node].is_work = cuw_streams_work(streams[stream], &nodes[node].epoch);
    cuw_lock(CUW_LOCK_ORDER);
    for (int i = 0; i < node; i++) {
        bool to_node[CUW_COUNT(nodes)] = {0}, to_host[CUW_COUNT(nodes)] = {0};
        if (!nodes[i].is_work)
            continue;
        bool ordered = reaches(i, node, to_node);
        verdicts[ordered]++;
        if (cuw_clocks_ordered(nodes[i].epoch, nodes[node].epoch) != ordered ||
            cuw_clocks_done(nodes[i].epoch, true) != (i < host && reaches(i, host, to_host)))
            ck_abort_msg("nodes %d and %d, ordered: %d", i, node, ordered);
    }
    cuw_unlock(CUW_LOCK_ORDER);
}

static void host_waits(cuw_wait wait, int node) {
    cuw_waits_note(&(cuw_call){0}, &wait, true);
    host = add_node(host, node);
}

static void step(void) {
    int stream = (int)test_random(&seed, STREAMS), event = (int)test_random(&seed, EVENTS);
    uint64_t choice = test_random(&seed, 40);
    if (choice < 20) {
        work(stream);
    } else if (choice < 27) {
        recorded[event] = enqueue(stream);
        cuw_streams_record(&recorded[event], streams[stream], true);
    } else if (choice < 34) {
        int node = enqueue(stream);
        if (recorded[event] != NONE)
            nodes[node].after[recorded[event]] = true;
        cuw_streams_wait_event(streams[stream], &recorded[event]);
    } else if (choice < 36) {
        host_waits((cuw_wait){.stream = streams[stream]}, enqueue(stream));
    } else if (choice < 37) {
        host_waits((cuw_wait){.event = &recorded[event]}, recorded[event]);
    } else if (choice < 38) {
        host_waits((cuw_wait){0}, NONE);
        memset(nodes[host].after, true, (size_t)host);
    } else if (stream > PER_THREAD) {
        ASSERT_OK(cuw_stream_destroy(streams[stream]));
        create(stream);
    }
}

static void run_program(void) {
    node_count = 0;
    host = add_node(NONE, NONE);
    streams[LEGACY] = CUW_STREAM_LEGACY;
    streams[PER_THREAD] = CUW_STREAM_PER_THREAD;
    blocking[LEGACY] = blocking[PER_THREAD] = true;
    last_in[LEGACY] = last_in[PER_THREAD] = NONE;
    for (int stream = PER_THREAD + 1; stream < STREAMS; stream++)
        create(stream);
    for (int event = 0; event < EVENTS; event++) {
        recorded[event] = NONE;
        cuw_streams_event_destroyed(&recorded[event]);
    }
    for (int i = 0; i < STEPS; i++)
        step();
    for (int stream = PER_THREAD + 1; stream < STREAMS; stream++)
        ASSERT_OK(cuw_stream_destroy(streams[stream]));
    ASSERT_OK(cuw_device_synchronize());
}

TEST(the_clocks_agree_with_a_graph_search) {
    ASSERT_OK(cuw_device_synchronize());
    for (int program = 0; program < PROGRAMS; program++)
        run_program();
    ck_assert_int_gt(verdicts[false], 20000);
    ck_assert_int_gt(verdicts[true], 20000);
}
