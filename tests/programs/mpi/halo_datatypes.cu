/* Datatypes and displacements that leave gaps in an array, or join several arrays. */
#include "halo.h"
#include <algorithm>
#include <sys/wait.h>
#include <unistd.h>

const int MEGABYTE = (1 << 20) / sizeof(int);

/* The ends of a small array, of arrays of 1 and 2 MB, and of one on the host. */
struct Ends {
    Array<int> small, medium, large;
    std::vector<int> host;
    explicit Ends(int value)
        : small(EDGE, value), medium(MEGABYTE, value), large(2 * MEGABYTE, value),
          host(EDGE, value) {}
    int *end(int which) {
        return which == 0   ? small + EDGE
               : which == 1 ? medium + MEGABYTE
               : which == 2 ? large + 2 * MEGABYTE
                            : host.data() + EDGE;
    }
    int before_end(int which, int distance) {
        return which == 3 ? end(3)[-distance] : fetch(end(which) - distance);
    }
    /* The last four elements of the first `count` arrays; `excess` more of the 2 MB one. */
    MPI_Datatype joined(const void *base, int count, int excess = 0) {
        int lengths[] = {4, 4, 4 + excess, 4};
        MPI_Aint places[4];
        MPI_Datatype members[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT}, type;
        for (int i = 0; i < count; i++)
            places[i] = base ? (char *)(end(i) - 4) - (const char *)base : address_of(end(i) - 4);
        MPI_Type_create_struct(count, lengths, places, members, &type);
        return committed(type);
    }
    void require(int count, int received, int own) {
        for (int i = 0; i < count; i++)
            REQUIRE(before_end(i, 1) == received && before_end(i, 4) == received &&
                    before_end(i, 5) == own);
    }
};

/* Whichever array the pointer is in, some displacements are negative. */
SCENARIO(datatype_joins_arrays) {
    for (int count = 3; count <= 4; count++)
        for (int base = -1; base < count; base++) {
            Ends arrays(rank + 1);
            void *pointer = base < 0 ? MPI_BOTTOM : arrays.end(base) - 1;
            MPI_Datatype type = arrays.joined(pointer, count);
            MPI_Sendrecv_replace(pointer, 1, type, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
            arrays.require(count, peer + 1, rank + 1);
            MPI_Type_free(&type);
        }
}

/* A message of this size goes straight from one process's memory to the other's. */
SCENARIO(datatype_joins_whole_arrays) {
    Ends arrays(rank + 1);
    int lengths[] = {MEGABYTE, 2 * MEGABYTE};
    MPI_Aint places[] = {0, address_of(arrays.large) - address_of(arrays.medium)};
    MPI_Datatype type;
    MPI_Type_create_hindexed(2, lengths, places, MPI_INT, &type);
    if (rank)
        MPI_Send(arrays.medium, 1, committed(type), peer, 0, WORLD);
    else
        MPI_Recv(arrays.medium, 1, committed(type), peer, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) {
        std::vector<int> all(lengths[i]);
        MUST(cudaMemcpy(all.data(), i ? arrays.large : arrays.medium, all.size() * sizeof(int),
                        TO_HOST));
        REQUIRE(std::count(all.begin(), all.end(), 2) == lengths[i]);
    }
}

SCENARIO(datatype_lies_wholly_in_another_array) {
    Ends arrays(rank + 1);
    MPI_Bcast(arrays.large, 1, arrays.joined(arrays.large, 1), 1, WORLD);
    arrays.require(1, 2, rank + 1);
}

SCENARIO(displacement_leads_nowhere) {
    Array<int> field(EDGE);
    MPI_Aint places[] = {0, bug ? 2 << 20 : 4};
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &type);
    MPI_Bcast(field, 1, committed(type), 1, WORLD);
}

SCENARIO(joined_array_is_overrun) {
    Ends arrays(rank + 1);
    MPI_Bcast(MPI_BOTTOM, 1, arrays.joined(MPI_BOTTOM, 4, bug), 1, WORLD);
    arrays.require(4, 2, rank + 1);
}

SCENARIO(joined_array_is_freed) {
    Ends arrays(rank + 1);
    MPI_Datatype type = arrays.joined(arrays.host.data(), 4);
    if (bug)
        cudaFree(arrays.small.at), arrays.small.at = nullptr;
    MPI_Bcast(arrays.host.data(), 1, type, 1, WORLD);
}

SCENARIO(joined_array_is_changed_during_the_send) {
    Ends from(rank + 1), to(0);
    MPI_Request requests[2];
    MPI_Recv_init(MPI_BOTTOM, 1, to.joined(MPI_BOTTOM, 4), peer, 0, WORLD, &requests[0]);
    MPI_Send_init(from.small, 1, from.joined(from.small, 4), peer, 0, WORLD, &requests[1]);
    for (int step = 0; step < 2; step++) {
        MPI_Startall(2, requests);
        store(from.end(2) - 5 + (bug && step), 9);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    if (!bug)
        to.require(4, peer + 1, 0);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

SCENARIO(host_reads_a_joined_array_afterwards) {
    Ends arrays(rank + 1);
    MPI_Bcast(MPI_BOTTOM, 1, arrays.joined(MPI_BOTTOM, 4), 1, WORLD);
    REQUIRE((bug ? arrays.end(1)[-1] : arrays.before_end(1, 1)) == 2);
}

SCENARIO(freed_request_keeps_its_joined_arrays) {
    Ends from(rank + 1), to(0);
    MPI_Request request;
    MPI_Irecv(MPI_BOTTOM, 1, to.joined(MPI_BOTTOM, 4), peer, 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Barrier(WORLD);
    MPI_Ssend(MPI_BOTTOM, 1, from.joined(MPI_BOTTOM, 4), peer, 0, WORLD);
    MPI_Barrier(WORLD);
    to.require(4, peer + 1, 0);
}

SCENARIO(strides_and_displacements_join_arrays) {
    Array<int> from(8, rank + 1), first(MEGABYTE + 1), second(2 * MEGABYTE);
    MPI_Aint distance = (char *)second.at - (char *)first.at;
    REQUIRE(distance == (int)distance);
    int counts[] = {4, 4}, ones[] = {1, 1}, zeros[] = {0, 0}, bytes[] = {0, (int)distance},
        elements[] = {0, (int)(second.at - first.at)};
    MPI_Datatype ints[] = {MPI_INT, MPI_INT}, type;
    for (int way = 0; way < 5; way++) {
        store(first + 3, 0), store(second + 3, 0);
        if (way == 0) {
            MPI_Allgatherv(from, 4, MPI_INT, first, counts, elements, MPI_INT, WORLD);
        } else if (way == 1) {
            MPI_Alltoallw(from, counts, zeros, ints, first, counts, bytes, ints, WORLD);
        } else if (way == 2) {
            MPI_Type_contiguous(4, MPI_INT, &type);
            MPI_Type_create_resized(type, 0, distance, &type);
            MPI_Allgather(from, 4, MPI_INT, first, 1, committed(type), WORLD);
        } else if (way == 3) {
            MPI_Datatype absolute[2];
            for (int i = 0; i < 2; i++) {
                MPI_Aint place = address_of(i ? second.at : first.at);
                MPI_Type_create_hindexed(1, counts, &place, MPI_INT, &type);
                absolute[i] = committed(type);
            }
            MPI_Alltoallw(from, counts, zeros, ints, MPI_BOTTOM, ones, zeros, absolute, WORLD);
        } else {
            MPI_Type_create_hvector(2, 4, distance, MPI_INT, &type);
            MPI_Sendrecv(from, 8, MPI_INT, peer, 0, first, 1, committed(type), peer, 0, WORLD,
                         MPI_STATUS_IGNORE);
        }
        REQUIRE(first.get(3) == (way < 4 ? 1 : peer + 1) && first.get(4) == 0);
        REQUIRE(second.get(3) == (way < 4 ? 2 : peer + 1) && second.get(4) == 0);
    }
}

/* The third row lies wholly inside another array, which is no reason to accept it. */
SCENARIO(rows_overrun_into_another_array) {
    Array<int> first(EDGE, 1), second(EDGE, 2);
    int *low = std::min(first.at, second.at), *high = std::max(first.at, second.at), sum[3];
    MPI_Datatype rows;
    MPI_Type_vector(3, 1, bug ? (int)(high - low) / 2 : 8, MPI_INT, &rows);
    int position = 0;
    MPI_Pack(low, 1, committed(rows), sum, sizeof sum, &position, WORLD);
}

/* One datatype of each kind, and some nested ones. Each lies within REACH elements of its origin.
 */
const int REACH = 256;
static std::vector<MPI_Datatype> assorted_datatypes() {
    std::vector<MPI_Datatype> all;
    auto next = [&] { return all.push_back(MPI_DATATYPE_NULL), &all.back(); };
    int lengths[] = {2, 0, 3}, places[] = {9, 40, -4}, sizes[] = {5, 4, 6}, subsizes[] = {2, 3, 2},
        starts[] = {1, 0, 3}, grid[] = {2, 1, 3},
        kinds[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK},
        blocks[] = {2, MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG};
    MPI_Aint bytes[] = {120, 8, -60};
    MPI_Type_vector(3, 2, 7, MPI_INT, next());
    MPI_Type_vector(4, 1, -5, MPI_INT, next());
    MPI_Type_create_hvector(3, 1, 100, all[0], next());
    MPI_Type_create_resized(all[0], 0, 2 * sizeof(int), next());
    MPI_Type_contiguous(2, all[1], next());
    MPI_Type_dup(all[2], next());
    MPI_Type_indexed(3, lengths, places, MPI_INT, next());
    MPI_Type_create_hindexed(3, lengths, bytes, MPI_INT, next());
    MPI_Type_create_indexed_block(3, 2, places, MPI_INT, next());
    MPI_Type_create_hindexed_block(3, 1, bytes, all[0], next());
    MPI_Datatype members[] = {all[0], MPI_DOUBLE, MPI_INT};
    MPI_Type_create_struct(3, lengths, bytes, members, next());
    for (int order : {(int)MPI_ORDER_C, (int)MPI_ORDER_FORTRAN}) {
        MPI_Type_create_subarray(3, sizes, subsizes, starts, order, MPI_INT, next());
        MPI_Type_create_darray(6, 1, 3, sizes, kinds, blocks, grid, order, MPI_INT, next());
        MPI_Type_create_darray(6, 5, 3, sizes, kinds, blocks, grid, order, MPI_INT, next());
    }
#if MPI_VERSION >= 4
    MPI_Count wide_sizes[] = {5, 4, 6}, wide_subsizes[] = {2, 3, 2}, wide_starts[] = {1, 0, 3};
    MPI_Type_vector_c(3, 2, 7, MPI_INT, next());
    MPI_Type_indexed_c(2, wide_subsizes, wide_starts + 1, MPI_INT, next());
    MPI_Type_create_subarray_c(3, wide_sizes, wide_subsizes, wide_starts, MPI_ORDER_C, MPI_INT,
                               next());
    MPI_Type_create_darray_c(6, 1, 3, wide_sizes, kinds, blocks, grid, MPI_ORDER_C, MPI_INT,
                             next());
#endif
    for (MPI_Datatype &type : all)
        MPI_Type_commit(&type);
    return all;
}

static __global__ void mark_gaps(int *field, const int *expected) {
    if (!expected[threadIdx.x])
        field[threadIdx.x] = 0;
}

static __global__ void compare(int *equal, const int *field, const int *expected) {
    if (field[threadIdx.x] == expected[threadIdx.x])
        atomicAdd(equal, 1);
}

/* MPI itself shows on the host which elements a datatype has. If we take it to have more, the
 * kernel that fills the gaps races with the receive. If fewer, they count as never written. */
SCENARIO(every_datatype_has_exactly_its_bytes) {
    for (MPI_Datatype type : assorted_datatypes()) {
        int bytes;
        MPI_Type_size(type, &bytes);
        std::vector<int> values(2 * bytes / sizeof(int), 7), host(2 * REACH);
        MPI_Sendrecv(values.data(), (int)values.size(), MPI_INT, peer, 0, &host[REACH], 2, type,
                     peer, 0, WORLD, MPI_STATUS_IGNORE);
        Array<int> expected(host), equal(1);
        Unwritten field(2 * REACH);
        MPI_Request request;
        MPI_Irecv(field + REACH, 2, type, peer, 0, WORLD, &request);
        mark_gaps<<<1, 2 * REACH>>>(field, expected);
        MUST(cudaDeviceSynchronize());
        MPI_Send(values.data(), (int)values.size(), MPI_INT, peer, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        compare<<<1, 2 * REACH>>>(equal, field, expected);
        REQUIRE(equal.get(0) == 2 * REACH);
    }
}

SCENARIO(column_is_changed_during_the_send) {
    Array<int> grid(8 * 8, rank + 1), halo(8);
    MPI_Datatype column;
    MPI_Request request;
    MPI_Type_vector(8, 1, 8, MPI_INT, &column);
    MPI_Isend(grid + 1, 1, committed(column), peer, 0, WORLD, &request);
    store(grid + 5 * 8 + 2 - bug, 0);
    MPI_Recv(halo, 8, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

SCENARIO(gap_is_taken_for_received) {
    Unwritten grid(8 * 8);
    std::vector<int> edge(8, 1);
    MPI_Datatype column;
    MPI_Type_vector(8, 1, 8, MPI_INT, &column);
    MPI_Sendrecv(edge.data(), 8, MPI_INT, peer, 0, grid, 1, committed(column), peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    load(grid + 16 + bug);
}

SCENARIO(datatype_has_many_pieces) {
    Array<int> field(200, rank + 1);
    std::vector<int> places;
    for (int i = 0; i < 50; i++)
        places.push_back(4 * i + i % 2);
    MPI_Datatype type;
    MPI_Type_create_indexed_block(50, 1, places.data(), MPI_INT, &type);
    MPI_Bcast(field, 1, committed(type), 1, WORLD);
    REQUIRE(field.get(197) == 2 && field.get(196) == rank + 1);
}

/* Device memory that MPI can reach is shared memory, which a child would inherit. */
SCENARIO(forked_child_leaves_device_memory_alone) {
    Ends arrays(rank + 1);
    pid_t child = fork();
    if (!child) {
        cudaMemset(arrays.end(0) - EDGE, 0, EDGE * sizeof(int));
        cudaMemset(arrays.large, 0, 2 * MEGABYTE * sizeof(int));
        cudaFree(arrays.medium);
        _exit(0);
    }
    REQUIRE(waitpid(child, nullptr, 0) == child);
    arrays.require(3, rank + 1, rank + 1);
}
