/* Two ranks that exchange device and pinned buffers, as with a GPU-aware MPI. */
#include "halo.h"
#include <cuwarden/cuwarden.h>

int rank, peer;

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    peer = 1 - rank;
    int status = scenario_main(argc, argv);
    MPI_Finalize();
    return status;
}

static __global__ void store_one(int *element, int value) {
    *element = value;
}

static __global__ void load_one(int *result, const int *element) {
    if (*element > 0)
        *result = *element;
}

void store(int *element, int value) {
    store_one<<<1, 1>>>(element, value);
    MUST(cudaDeviceSynchronize());
}

int load(const int *element) {
    Array<int> result(1);
    load_one<<<1, 1>>>(result, element);
    return result.get(0);
}

static __global__ void invert(float *value) {
    *value = 1 / *value; /* at: infinity_is_sent */
}

SCENARIO(infinity_is_sent) {
    Array<float> sent = {bug ? 0.0f : 1.0f}, received((size_t)1);
    invert<<<1, 1>>>(sent);
    MUST(cudaDeviceSynchronize());
    MPI_Sendrecv(sent, 1, MPI_FLOAT, peer, 0, received, 1, MPI_FLOAT, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

static __global__ void pack(int *edge, int value) {
    edge[threadIdx.x] = value + threadIdx.x; /* at: send_overtakes_the_packing */
}

static __global__ void unpack(int *sum, const int *halo) {
    if (halo[threadIdx.x] > 0) /* at: kernel_reads_the_halo_too_soon */
        sum[threadIdx.x] += halo[threadIdx.x];
}

/* An edge to send, and a halo that nothing has written. */
struct Exchange {
    Array<int> edge, sum;
    int *halo;
    MPI_Request requests[2];
    Exchange() : edge(EDGE), sum(EDGE) { MUST(cudaMalloc(&halo, EDGE * sizeof *halo)); }
    ~Exchange() { cudaFree(halo); }
    void prepare(bool waits = true) {
        pack<<<1, EDGE>>>(edge, 100 * (rank + 1));
        if (waits)
            MUST(cudaDeviceSynchronize());
    }
    void post(int count = EDGE) {
        /* at: count_overruns_the_halo */
        MPI_Irecv(halo, count, MPI_INT, peer, 0, WORLD, &requests[0]);
        MPI_Isend(edge, count, MPI_INT, peer, 0, WORLD, &requests[1]);
    }
    void wait() { MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); }
    void use() {
        unpack<<<1, EDGE>>>(sum, halo);
        REQUIRE(sum.get(EDGE - 1) == 100 * (peer + 1) + EDGE - 1);
    }
};

SCENARIO(count_overruns_the_halo) {
    Exchange both;
    both.prepare();
    both.post(EDGE + bug);
    both.wait();
    both.use();
}

SCENARIO(send_overtakes_the_packing) {
    Exchange both;
    both.prepare(!bug);
    MPI_Sendrecv(both.edge, EDGE, MPI_INT, peer, 0, both.halo, EDGE, MPI_INT, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(kernel_reads_the_halo_too_soon) {
    Exchange both;
    both.prepare();
    MUST(cudaMemset(both.halo, 0, EDGE * sizeof(int)));
    MUST(cudaDeviceSynchronize());
    both.post();
    MUST(cudaDeviceSynchronize()); /* which ends no request */
    if (!bug)
        both.wait();
    unpack<<<1, EDGE>>>(both.sum, both.halo);
    both.wait();
    MUST(cudaDeviceSynchronize());
}

SCENARIO(edge_is_freed_too_soon) {
    Exchange both;
    both.prepare();
    both.post();
    MPI_Wait(&both.requests[bug ? 0 : 1], MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MUST(cudaFree(both.edge.at)); /* at: edge_is_freed_too_soon */
    both.edge.at = nullptr;
    both.wait();
}

SCENARIO(freed_block_is_sent) {
    Exchange both;
    int *old = Array<int>(EDGE);
    /* at: freed_block_is_sent */
    MPI_Sendrecv(bug ? old : both.edge, EDGE, MPI_INT, peer, 0, both.halo, EDGE, MPI_INT, peer, 0,
                 WORLD, MPI_STATUS_IGNORE);
}

SCENARIO(interior_is_updated_during_the_exchange) {
    Array<int> field(4 * EDGE, rank + 1);
    MPI_Request requests[2];
    MPI_Recv_init(field, EDGE, MPI_INT, peer, 0, WORLD, &requests[0]);
    MPI_Send_init(field + EDGE, EDGE, MPI_INT, peer, 0, WORLD, &requests[1]);
    for (int step = 0, index; step < 3; step++) {
        MPI_Startall(2, requests);
        /* at: interior_is_updated_during_the_exchange */
        pack<<<1, EDGE>>>(field + 2 * EDGE - (bug && step == 2), step);
        for (int i = 0; i < 2; i++)
            MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        REQUIRE(field.get(0) == peer + 1);
    }
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

SCENARIO(every_way_to_end_a_request) {
    Exchange both;
    for (int way = 0; way < 5; way++) {
        both.prepare();
        both.post();
        for (int left = 2, flag = 0, index[2], count = 0; left > 0; left -= count)
            if (way == 0)
                MPI_Test(&both.requests[left - 1], &count, MPI_STATUS_IGNORE);
            else if (way == 1)
                MPI_Testall(2, both.requests, &flag, MPI_STATUSES_IGNORE), count = 2 * flag;
            else if (way == 2)
                MPI_Testany(2, both.requests, index, &count, MPI_STATUS_IGNORE);
            else
                (way == 3 ? MPI_Testsome : MPI_Waitsome)(2, both.requests, &count, index,
                                                         MPI_STATUSES_IGNORE);
        MUST(cudaMemset(both.sum, 0, EDGE * sizeof(int)));
        both.use();
    }
    MPI_Send(both.edge + EDGE - 1, EDGE, MPI_INT, MPI_PROC_NULL, 0, WORLD);
}

SCENARIO(gather_is_sized_for_one_rank) {
    Array<int> own(EDGE, rank + 1), all(rank || bug ? EDGE : 2 * EDGE);
    /* at: gather_is_sized_for_one_rank */
    MPI_Gather(own, EDGE, MPI_INT, all, EDGE, MPI_INT, 0, WORLD);
    REQUIRE(bug || rank || all.get(2 * EDGE - 1) == 2);
}

SCENARIO(displacement_leaves_the_block) {
    Array<int> own(2, rank + 1), all(6);
    int counts[] = {2, 2}, displacements[] = {0, 4 + bug};
    /* at: displacement_leaves_the_block */
    MPI_Allgatherv(own, 2, MPI_INT, all, counts, displacements, MPI_INT, WORLD);
    REQUIRE(bug || all.get(5) == 2);
}

SCENARIO(column_leaves_the_block) {
    Array<int> grid(8 * 8, rank + 1);
    MPI_Datatype column;
    MPI_Type_vector(8, 1, 8, MPI_INT, &column);
    MPI_Type_commit(&column);
    /* at: column_leaves_the_block */
    MPI_Sendrecv(grid + 1, 1, column, peer, 0, grid + 7 + bug, 1, column, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
    REQUIRE(bug || (grid.get(63) == peer + 1 && grid.get(62) == rank + 1));
}

SCENARIO(collectives_reach_device_memory) {
    Array<int> values(4, rank + 1), results(4);
    MPI_Request request;
    MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INT, MPI_SUM, WORLD);
    MPI_Iscan(values, results, 4, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Alltoall(results, 2, MPI_INT, values, 2, MPI_INT, WORLD);
    REQUIRE(values.get(0) == 3 && values.get(3) == 6);
    MPI_Bcast(results, 4, MPI_INT, 1, WORLD);
    MPI_Reduce_scatter_block(results, values, 2, MPI_INT, MPI_SUM, WORLD);
    REQUIRE(values.get(1) == 12);
}

SCENARIO(send_overtakes_the_download) {
    Device edge;
    Pinned staged, halo;
    Stream stream;
    MUST(cudaMemcpyAsync(staged, edge, SIZE, TO_HOST, stream));
    if (!bug)
        MUST(cudaStreamSynchronize(stream));
    MPI_Sendrecv(staged, SIZE, MPI_CHAR, peer, 0, halo, SIZE, MPI_CHAR, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MUST(cudaStreamSynchronize(stream));
}

/* Passes pinned buffers to the peer, and calls the function before or after the requests end. */
template <class Function> static void staged_exchange(bool early, size_t bytes, Function function) {
    Pinned edge, halo;
    MPI_Request requests[2];
    MPI_Irecv(halo, bytes, MPI_CHAR, peer, 0, WORLD, &requests[0]);
    MPI_Isend(edge, bytes, MPI_CHAR, peer, 0, WORLD, &requests[1]);
    if (!early)
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    function(edge.at, halo.at);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

SCENARIO(upload_overtakes_the_receive) {
    Device device;
    staged_exchange(bug, SIZE,
                    [&](char *, char *halo) { MUST(cudaMemcpy(device, halo, SIZE, TO_DEVICE)); });
}

SCENARIO(host_refills_the_edge_too_soon) {
    staged_exchange(bug, SIZE, [](char *edge, char *) { edge[SIZE - 1] = 1; });
}

SCENARIO(count_overruns_a_pinned_block) {
    staged_exchange(false, SIZE + bug, [](char *, char *) {});
}

/* Both sends are complete at once, and so may have one handle. */
SCENARIO(wait_for_one_send_is_taken_for_both) {
    Exchange both;
    MPI_Request sends[2];
    both.prepare();
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(both.halo + i, 1, MPI_INT, peer, i, WORLD, &both.requests[i]);
        MPI_Isend(both.edge + i, 1, MPI_INT, peer, i, WORLD, &sends[i]);
    }
    MPI_Wait(&sends[0], MPI_STATUS_IGNORE);
    pack<<<1, 1>>>(both.edge + bug, 1); /* at: wait_for_one_send_is_taken_for_both */
    MUST(cudaDeviceSynchronize());
    MPI_Wait(&sends[1], MPI_STATUS_IGNORE);
    both.wait();
}

SCENARIO(datatype_joins_pinned_and_ordinary_memory) {
    int *pinned, step = rank, lengths[] = {EDGE, 1};
    MUST(cudaMallocHost(&pinned, EDGE * sizeof *pinned));
    MPI_Aint places[] = {0, (char *)&step - (char *)pinned};
    MPI_Datatype joined;
    MPI_Type_create_hindexed(2, lengths, places, MPI_INT, &joined);
    MPI_Type_commit(&joined);
    MPI_Bcast(pinned, 1, joined, 1, WORLD);
    REQUIRE(step == 1);
    MPI_Type_free(&joined);
    MUST(cudaFreeHost(pinned));
}

struct Paired {
    static const int COUNT = 1 << 14;
    std::vector<int> host, other;
    Array<int> device;
    Paired() : host(COUNT), other(COUNT, 9), device(COUNT) {
        REQUIRE(!cuw_pair(host.data(), device.at, COUNT * sizeof(int)));
    }
    void step(bool downloads) {
        pack<<<1, EDGE>>>(device, 1);
        if (downloads)
            MUST(cudaMemcpy(host.data(), device, COUNT * sizeof(int), TO_HOST));
    }
};

SCENARIO(later_send_is_stale) {
    Paired field;
    for (int step = 0; step < 2; step++) {
        MPI_Request request;
        field.step(!step || !bug);
        auto send = [&](int *from, int count) {
            MPI_Isend(from, count, MPI_INT, peer, 0, WORLD, &request); /* at: later_send_is_stale */
        };
        send(field.host.data(), field.COUNT);
        MPI_Recv(field.other.data(), field.COUNT, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

SCENARIO(datatype_joins_a_host_side) {
    Paired field;
    Array<int> flag(1, rank);
    MPI_Aint places[] = {0, (char *)&field.host[1] - (char *)flag.at};
    MPI_Datatype joined;
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &joined);
    field.step(!bug);
    MPI_Bcast(flag, 1, committed(joined), 1, WORLD);
    REQUIRE(flag.get(0) == 1);
}

SCENARIO(checkpoint_is_stale) {
    Paired field;
    MPI_File file;
    field.step(!bug);
    MPI_File_open(WORLD, (getenv("WORK") + std::string("/checkpoint")).c_str(),
                  MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    int *from = field.host.data();
    MPI_Status status;
    MPI_File_write_at(file, rank * 4, from, 1, MPI_INT, &status); /* at: checkpoint_is_stale */
    MPI_File_close(&file);
}

SCENARIO(peer_puts_into_a_host_side) {
    Paired field;
    MPI_Win window;
    MPI_Aint own, theirs;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_attach(window, field.host.data(), field.COUNT * sizeof(int));
    MPI_Get_address(field.host.data(), &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, peer, 0, &theirs, 1, MPI_AINT, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Win_fence(0, window);
    MPI_Put(field.other.data(), field.COUNT, MPI_INT, peer, theirs, field.COUNT, MPI_INT, window);
    MPI_Win_fence(0, window);
    REQUIRE(field.host[field.COUNT / 2] == 9);
    MPI_Win_free(&window);
}

static __global__ void store_late(int *element) {
    for (long long start = clock64(); clock64() - start < 200000000;)
        continue;
    *element = 1;
}

SCENARIO(job_is_aborted_before_the_wait) {
    Array<int> values(1);
    store_late<<<1, 1>>>(values.at + (bug && !rank));
    if (bug && !rank)
        MPI_Abort(WORLD, 5);
    MPI_Barrier(WORLD);
}
