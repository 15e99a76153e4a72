/* Device buffers in the less common calls: windows, neighbours, files and those of MPI 4. */
#include "halo.h"
#include <dlfcn.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#if MPI_VERSION < 4
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

/* Two device arrays in a dynamic window, and where the peer has its own. */
struct DynamicWindow {
    Unwritten small, large;
    MPI_Win window;
    MPI_Aint theirs[2];
    explicit DynamicWindow(int excess = 0) : small(EDGE), large(1 << 19) {
        MPI_Aint own[] = {address_of(small), address_of(large)};
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
        MPI_Win_attach(window, small, (EDGE + excess) * sizeof(int));
        MPI_Win_attach(window, large, sizeof(int) << 19);
        MPI_Sendrecv(own, 2, MPI_AINT, peer, 0, theirs, 2, MPI_AINT, peer, 0, WORLD,
                     MPI_STATUS_IGNORE);
    }
    ~DynamicWindow() {
        MPI_Win_detach(window, small);
        MPI_Win_free(&window);
    }
};

SCENARIO(dynamic_window_is_overrun) {
    DynamicWindow own(bug);
    Array<int> from(EDGE, rank + 1), back(1);
    MPI_Aint far = own.theirs[1] + (sizeof(int) << 18);
    MPI_Win_fence(0, own.window);
    MPI_Put(from, EDGE, MPI_INT, peer, own.theirs[0], EDGE, MPI_INT, own.window);
    MPI_Put(from, 1, MPI_INT, peer, far, 1, MPI_INT, own.window);
    MPI_Win_fence(0, own.window);
    REQUIRE(fetch(own.small + EDGE - 1) == peer + 1 && fetch(own.large + (1 << 18)) == peer + 1);
    load(own.small);
    MUST(cudaMemset(own.large, 0, sizeof(int) << 19));
    store(own.large + (1 << 18), 10 + rank);
    MPI_Win_fence(0, own.window);
    MPI_Get(back, 1, MPI_INT, peer, far, 1, MPI_INT, own.window);
    MPI_Win_fence(0, own.window);
    REQUIRE(back.get(0) == 10 + peer);
}

SCENARIO(host_reads_a_detached_array) {
    Array<int> field(EDGE, 5);
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_attach(window, field, EDGE * sizeof(int));
    MPI_Win_detach(window, field);
    REQUIRE((bug ? field.at[0] : field.get(0)) == 5);
    MPI_Win_free(&window);
}

SCENARIO(result_is_used_before_the_flush) {
    Array<int> counter(1, 10), one(1, 1), old(3), expected(1, 11);
    MPI_Win window;
    MPI_Request request;
    void *base;
    int has_base;
    MPI_Win_create(counter, sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_get_attr(window, MPI_WIN_BASE, &base, &has_base);
    REQUIRE(base == counter.at);
    MPI_Win_lock_all(0, window);
    MPI_Fetch_and_op(one, old, MPI_INT, peer, 0, MPI_SUM, window);
    MPI_Win_flush(bug ? rank : peer, window);
    load(old);
    MPI_Win_flush_all(window);
    MPI_Rget_accumulate(nullptr, 0, MPI_INT, old + 1, 1, MPI_INT, peer, 0, 1, MPI_INT, MPI_NO_OP,
                        window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(old.get(0) == 10 && old.get(1) == 11);
#ifndef OPEN_MPI /* whose shared-memory transport crashes here in version 4.1, also on the host */
    MPI_Compare_and_swap(one, expected, old + 2, MPI_INT, peer, 0, window);
    MPI_Win_flush_local(peer, window);
    REQUIRE(old.get(2) == 11);
#endif
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* In a line of two ranks each has one neighbour, and MPI leaves the other halo alone. */
SCENARIO(halo_of_a_neighbour_is_changed) {
    Array<int> edges(2, rank + 1), halos(2);
    MPI_Comm line;
    MPI_Request request;
    int length = 2, is_periodic = 0;
    MPI_Cart_create(WORLD, 1, &length, &is_periodic, 0, &line);
    MPI_Ineighbor_alltoall(edges, 1, MPI_INT, halos, 1, MPI_INT, line, &request);
    store(halos + (bug ? peer : rank), 9);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(bug || (halos.get(peer) == peer + 1 && halos.get(rank) == 9));
}

SCENARIO(displacement_for_a_neighbour_overruns) {
    Array<int> edge(2, rank + 1), halo(4);
    MPI_Comm graph;
    MPI_Datatype type = MPI_INT;
    int count = 2, weight = 1;
    MPI_Aint from = 0, to = (2 + bug) * sizeof(int);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &peer, &weight, 1, &peer, &weight, MPI_INFO_NULL, 0,
                                   &graph);
    MPI_Neighbor_alltoallw(edge, &count, &from, &type, halo, &count, &to, &type, graph);
    REQUIRE(halo.get(3) == peer + 1);
}

SCENARIO(scatter_in_place_lacks_the_input) {
    Array<int> values(4 - bug, rank + 1);
    int counts[] = {1, 3};
    MPI_Reduce_scatter(MPI_IN_PLACE, values, counts, MPI_INT, MPI_SUM, WORLD);
    REQUIRE(values.get(0) == 3);
}

/* Only the root receives, and only from the other group. */
SCENARIO(gather_between_groups_overruns) {
    Array<int> own(rank ? 4 : 1, 7), all(rank ? 1 : 4 - bug);
    MPI_Comm groups;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, peer, 0, &groups);
    MPI_Gather(own, 4, MPI_INT, all, 4, MPI_INT, rank ? 0 : MPI_ROOT, groups);
    REQUIRE(rank || all.get(2) == 7);
}

SCENARIO(packing_overruns) {
    Array<int> values(2, 7), packed(4 - bug), back(2);
    int position = 0;
    MPI_Aint external = 0;
    for (int i = 0; i < 2; i++)
        MPI_Pack(values, 2, MPI_INT, packed, 4 * sizeof(int), &position, WORLD);
    MPI_Pack_external("external32", values, 2, MPI_INT, packed, 8, &external);
    external = 0;
    MPI_Unpack_external("external32", packed, 8, &external, back, 1, MPI_INT);
    position = 8;
    MPI_Unpack(packed, 12, &position, back + 1, 1, MPI_INT, WORLD);
    MPI_Reduce_local(values, back, 2, MPI_INT, MPI_SUM);
    REQUIRE(back.get(0) == 14 && back.get(1) == 14);
}

SCENARIO(file_is_used_before_the_read_ends) {
    Array<int> values(EDGE, rank + 1), back(EDGE);
    MPI_File file;
    MPI_Request request;
    MPI_Status status;
    MPI_File_open(WORLD, (getenv("WORK") + std::string("/field")).c_str(),
                  MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_iwrite_at(file, rank * EDGE * sizeof(int), values, EDGE, MPI_INT, &request);
    MPI_Wait(&request, &status);
    MPI_File_sync(file), MPI_Barrier(WORLD), MPI_File_sync(file);
    MPI_File_read_at_all_begin(file, peer * EDGE * sizeof(int), back, EDGE, MPI_INT);
    if (bug)
        load(back);
    MPI_File_read_at_all_end(file, back, &status);
    REQUIRE(back.get(EDGE - 1) == peer + 1);
    MPI_File_close(&file);
}

SCENARIO(persistent_sum_is_used_too_soon) {
    Array<int> own(1), sum(1);
    MPI_Request request;
    MPI_Allreduce_init(own, sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int step = 1; step < 3; step++) {
        store(own, step);
        MPI_Start(&request);
        if (bug)
            load(sum);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(sum.get(0) == 2 * step);
    }
    MPI_Request_free(&request);
}

/* The program looks the call up, as one does that supports MPI 3 too. */
SCENARIO(large_count_overruns) {
    auto gather =
        (int (*)(const void *, MPI_Count, MPI_Datatype, void *, const MPI_Count *, const MPI_Aint *,
                 MPI_Datatype, MPI_Comm, MPI_Request *))dlsym(RTLD_DEFAULT, "MPI_Iallgatherv_c");
    Array<int> own(2, rank + 1), all(6);
    MPI_Count counts[] = {2, 2};
    MPI_Aint displacements[] = {1, 4 + bug};
    MPI_Request request;
    REQUIRE(!gather(own, 2, MPI_INT, all, counts, displacements, MPI_INT, WORLD, &request));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(all.get(0) == 0 && all.get(2) == 1 && all.get(5) == 2);
}

#if MPI_VERSION >= 4
SCENARIO(partitions_overrun) {
    Array<int> field(2 * EDGE - bug);
    MPI_Request request;
    if (rank)
        MPI_Psend_init(field, 2, EDGE, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(field, 2, EDGE, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &request);
    for (int step = 1; step < 3; step++) {
        MPI_Start(&request);
        for (int i = 0; rank && i < 2; i++) {
            store(field + i * EDGE, step);
            MPI_Pready(i, request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(field.get(EDGE) == step);
    }
    MPI_Request_free(&request);
}

SCENARIO(exchange_is_used_too_soon) {
    Array<int> edge(EDGE, rank + 1), halo(EDGE);
    MPI_Request request;
    MPI_Isendrecv(edge, EDGE, MPI_INT, peer, 0, halo, EDGE, MPI_INT, peer, 0, WORLD, &request);
    if (bug)
        load(halo);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(halo.get(EDGE - 1) == peer + 1);
}
#endif

static __device__ int variable[4];

SCENARIO(device_variable_is_overrun) {
    int *at;
    MUST(cudaGetSymbolAddress((void **)&at, variable));
    store(at + 3, rank + 1);
    MPI_Bcast(at, 4 + bug, MPI_INT, 1, WORLD);
    REQUIRE(fetch(at + 3) == 2);
}

SCENARIO(many_requests_are_under_way) {
    const int COUNT = 200;
    Array<int> halo(COUNT);
    std::vector<MPI_Request> requests(COUNT);
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(halo + i, 1, MPI_INT, peer, i, WORLD, &requests[i]);
    for (int i = 0; i < COUNT; i++)
        MPI_Send(&i, 1, MPI_INT, peer, i, WORLD);
    MPI_Waitall(COUNT, requests.data(), MPI_STATUSES_IGNORE);
    REQUIRE(halo.get(COUNT - 1) == COUNT - 1);
}

SCENARIO(late_large_send_is_changed) {
    const int BYTES = 1 << 16;
    Pinned edge(BYTES);
    Heap halo(BYTES);
    for (int step = 0; step < 8; step++) {
        MPI_Request request;
        MPI_Isend(edge, BYTES, MPI_CHAR, peer, 0, WORLD, &request);
        edge.at[BYTES / 2] += bug && step == 7;
        MPI_Recv(halo, BYTES, MPI_CHAR, peer, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* Our own queries must not turn an error that the program handles into a fatal one. */
SCENARIO(program_handles_an_invalid_datatype) {
    Array<int> edge(1);
    MPI_Comm tolerant;
    MPI_Comm_dup(WORLD, &tolerant);
    MPI_Comm_set_errhandler(tolerant, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Send(edge, 1, MPI_DATATYPE_NULL, peer, 0, tolerant) != MPI_SUCCESS);
}
