/* Kernels that hand their pointers to the functions of another unit, and use the device's heap. */
#include "../runtime.h"
#include "units.cuh"

static __device__ int private_value = 7;
static __device__ int *into_the_table = table + 2;

static __global__ void use_both_units(int *results) {
    printf("user %d\n", private_value);
    *into_the_table = weights[2];
    Shape *shape = make_square();
    results[0] = twice_private() + private_value;
    results[1] = table[2];
    results[2] = shape->corners();
    delete shape;
}

SCENARIO(names_keep_their_meaning) {
    Array<int> results(5);
    int weights_from_the_host[4] = {0, 0, 30, 0};
    MUST(cudaMemcpyToSymbol(weights, weights_from_the_host, sizeof weights_from_the_host));
    use_both_units<<<1, 1>>>(results);
    set_to_one<<<1, 1>>>(results + 3);
    set_to_one_in_the_library(results + 4);
    REQUIRE(results.get(0) == 17 && results.get(1) == 30 && results.get(2) == 4);
    REQUIRE(results.get(3) == 1 && results.get(4) == 1);
}

static __global__ void hand_on(int *values, long index) {
    relay(values, index);
}

SCENARIO(block_in_a_function) {
    Array<int> values(8);
    hand_on<<<1, 1>>>(values, 7 + bug);
    REQUIRE(values.get(7) == !bug);
}

SCENARIO(another_block_in_a_function) {
    Array<int> values(8), other(8);
    hand_on<<<1, 1>>>(values, bug ? other.at - values.at + 1 : 1);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(array_that_starts_at_one) {
    Array<int> before(8), values(8);
    hand_on<<<1, 1>>>(values - 1, 8);
    hand_on<<<1, 1>>>(values + 8, -8);
    REQUIRE(values.get(7) == 1 && values.get(0) == 1);
}

static __global__ void use_shared(int *result, long length, bool in_a_struct) {
    __shared__ int left[8], right[8];
    left[0] = right[0] = 2;
    if (in_a_struct)
        put_last(Slice{length, left});
    else
        relay(left, length - 1);
    *result = get(left, 0) + get(right, 0);
}

SCENARIO(shared_array_in_a_function) {
    Array<int> result(1);
    use_shared<<<1, 1>>>(result, 8 + bug, false);
    REQUIRE(result.get(0) == 4 || bug);
}

SCENARIO(shared_array_in_a_struct) {
    Array<int> result(1);
    use_shared<<<1, 1>>>(result, 8 + bug, true);
    REQUIRE(result.get(0) == 4 || bug);
}

static __global__ void use_dynamic(long index) {
    extern __shared__ int dynamic[];
    relay(dynamic, index);
}

SCENARIO(dynamic_shared_in_a_function) {
    use_dynamic<<<1, 1, 8 * sizeof(int)>>>(7 + bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void use_local(long index) {
    int own[8];
    relay(own, index);
}

SCENARIO(local_array_in_a_function) {
    use_local<<<1, 1>>>(bug ? 1000 : 7);
    MUST(cudaDeviceSynchronize());
}

static __global__ void use_variables(int *result, long place, long weight) {
    relay(table, place);
    *result = get(weights, weight);
}

SCENARIO(variable_in_a_function) {
    Array<int> result(1);
    use_variables<<<1, 1>>>(result, 7 + bug, 3);
    REQUIRE(result.get(0) == 4);
}

SCENARIO(constant_in_a_function) {
    Array<int> result(1);
    use_variables<<<1, 1>>>(result, 7, 3 + bug);
    REQUIRE(result.get(0) == (bug ? 0 : 4));
}

/* The rows have sizes from 4 bytes to 10 KB. */
static __host__ __device__ int length_of_row(int row) {
    return 1 + 40 * row;
}

static __global__ void make_rows(int **rows) {
    rows[threadIdx.x] = allocate(length_of_row(threadIdx.x));
}

static __global__ void read_row_ends(int **rows, int *ends, int faulty_row) {
    int row = threadIdx.x;
    int *last = rows[row] + length_of_row(row) - 1;
    rows[row][0] = row;
    ends[row] = get(rows[row], last - rows[row] + (row == faulty_row));
}

static __global__ void free_rows(int **rows) {
    release(rows[threadIdx.x]);
}

SCENARIO(heap_block_of_an_earlier_kernel) {
    Array<int *> rows(64);
    Array<int> ends(64);
    make_rows<<<1, 64>>>(rows);
    read_row_ends<<<1, 64>>>(rows, ends, bug ? 50 : -1);
    free_rows<<<1, 64>>>(rows);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(heap_block_is_freed_by_an_earlier_kernel) {
    Array<int *> rows(64);
    Array<int> ends(64);
    make_rows<<<1, 64>>>(rows);
    free_rows<<<1, 64>>>(rows);
    if (!bug)
        make_rows<<<1, 64>>>(rows);
    read_row_ends<<<1, 1>>>(rows, ends, -1);
    MUST(cudaDeviceSynchronize());
}

static __global__ void free_and_write(bool frees_first) {
    int *values = allocate(4);
    values[1] = 1;
    if (frees_first)
        release(values);
    values[2] = 2; /* at: free_and_write */
    if (!frees_first)
        release(values);
}

SCENARIO(heap_block_is_freed_by_a_function) {
    free_and_write<<<1, 1>>>(bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void write_from_row(int **rows, int from, long index) {
    relay(rows[from], index);
}

SCENARIO(another_heap_block) {
    Array<int *> rows(3);
    make_rows<<<1, 3>>>(rows);
    write_from_row<<<1, 1>>>(rows, 1, bug ? rows.get(2) - rows.get(1) + 1 : 1);
    MUST(cudaDeviceSynchronize());
}

static __global__ void use_shifted_row(int **rows, long length) {
    int *volatile from_one = rows[2] - 1, *volatile end = rows[2] + length;
    put(from_one, length, 1);
    put(end, -length, 1);
}

SCENARIO(heap_block_that_starts_at_one) {
    Array<int *> rows(3);
    make_rows<<<1, 3>>>(rows);
    use_shifted_row<<<1, 1>>>(rows, length_of_row(2));
    MUST(cudaDeviceSynchronize());
}

SCENARIO(heap_block_is_an_argument) {
    Array<int *> rows(3);
    make_rows<<<1, 3>>>(rows);
    hand_on<<<1, 1>>>(rows.get(1), length_of_row(1) - !bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void delete_and_write(bool deletes_first) {
    Shape *shape = make_square();
    shape->colour = 1;
    if (deletes_first)
        delete shape;
    *(volatile int *)&shape->colour = 2; /* at: delete_and_write */
    if (!deletes_first)
        delete shape;
}

SCENARIO(object_is_deleted_by_its_base) {
    delete_and_write<<<1, 1>>>(bug);
    MUST(cudaDeviceSynchronize());
}

SCENARIO(heap_block_is_freed_twice) {
    Array<int *> rows(1);
    make_rows<<<1, 1>>>(rows);
    for (int i = 0; i <= bug; i++)
        free_rows<<<1, 1>>>(rows);
    MUST(cudaDeviceSynchronize());
}

static __device__ __align__(4) char three_bytes[3];

static __global__ void load_last_byte(char *result, int last) {
    *result = load_atomically(three_bytes + last);
}

/* The library reads the two bytes around that one. */
SCENARIO(atomic_load_of_the_last_byte) {
    Array<char> result(1);
    load_last_byte<<<1, 1>>>(result, 2);
    MUST(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
