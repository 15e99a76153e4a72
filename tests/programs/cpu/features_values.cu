/* Values that were never written, each beside a twin that only moves them or drops them. */
#include "../runtime.h"

template <class Element> struct Unwritten {
    Element *at;
    explicit Unwritten(size_t count) { MUST(cudaMalloc(&at, count * sizeof *at)); }
    ~Unwritten() { cudaFree(at); }
    operator Element *() const { return at; }
};

template <class Element> static Element first_of(const Element *device) {
    Element value;
    MUST(cudaMemcpy(&value, device, sizeof value, TO_HOST));
    return value;
}

static __global__ void clamp_at(float *out, const float *in, int index) {
    /* at: unset_pinned_value result_is_replaced_after_its_download */
    *out = fmaxf(in[index], 1); /* at: maximum_hides_the_fill unset_value_is_copied_first */
}

SCENARIO(maximum_hides_the_fill) {
    Unwritten<float> in(2), out(1);
    MUST(cudaMemset(in, 0, sizeof(float)));
    clamp_at<<<1, 1>>>(out, in, bug);
    REQUIRE(first_of<float>(out) == 1);
}

SCENARIO(unset_value_is_copied_first) {
    Unwritten<float> in(2), copy(2), out(1), result(1);
    MUST(cudaMemset(in, 0, sizeof(float)));
    MUST(cudaMemcpy(copy, in, 2 * sizeof(float), ON_DEVICE));
    clamp_at<<<1, 1>>>(out, copy, bug);
    MUST(cudaMemcpy(result, out, sizeof(float), ON_DEVICE));
    first_of<float>(result);
}

SCENARIO(unset_pinned_value) {
    float *host;
    MUST(cudaMallocHost(&host, 3 * sizeof *host));
    host[0] = 2;
    clamp_at<<<1, 1>>>(host + 2, host, bug);
    MUST(cudaDeviceSynchronize());
    MUST(cudaFreeHost(host));
}

SCENARIO(result_is_replaced_after_its_download) {
    Unwritten<float> in(1), out(1);
    Pinned host;
    Stream stream;
    clamp_at<<<1, 1, 0, stream>>>(out, in, 0);
    REQUIRE(bug || !cudaMemsetAsync(out, 0, sizeof(float), stream));
    MUST(cudaMemcpyAsync(host, out, sizeof(float), TO_HOST, stream));
    MUST(cudaMemsetAsync(out, 0, sizeof(float), stream));
    MUST(cudaStreamSynchronize(stream));
}

static __global__ void tally(int *count) {
    atomicAdd(count, 1); /* at: atomic_sum_is_never_cleared */
}

SCENARIO(atomic_sum_is_never_cleared) {
    Unwritten<int> count(1);
    REQUIRE(bug || !cudaMemset(count, 0, sizeof(int)));
    tally<<<2, 40>>>(count);
    first_of<int>(count);
}

static __device__ __noinline__ int twice(int value) {
    return 2 * value;
}

static __global__ void look_up(int *out, int written, int index) {
    int table[8];
    for (int i = 0; i < written; i++)
        table[i] = i;
    out[twice(table[index]) & 2] = 1; /* at: local_array_gives_an_index */
}

SCENARIO(local_array_gives_an_index) {
    Array<int> out(4);
    look_up<<<1, 1>>>(out, 8 - bug, 7);
}

static __global__ void take_from_lane(int *out, int source) {
    __shared__ int slots[32];
    if (threadIdx.x < 8)
        slots[threadIdx.x] = 5;
    int own = slots[threadIdx.x]; /* at: shuffle_brings_an_unset_value */
    out[threadIdx.x] = __shfl_sync(~0U, own + 1, source);
}

SCENARIO(shuffle_brings_an_unset_value) {
    Array<int> out(32);
    take_from_lane<<<1, 32>>>(out, 7 + bug);
    out.get(0);
}

struct alignas(8) Cell {
    unsigned kind : 3, is_wall : 1, unused : 4;
    char tag;
    float density;
};

static __global__ void set_cell(Cell *cell, bool sets_wall) {
    cell->kind = 2; /* at: one_bit_of_a_struct_is_unset */
    cell->tag = 'x', cell->density = 1;
    if (sets_wall)
        cell->is_wall = 0;
}

static __global__ void move_cell(Cell *to, const Cell *from) {
    Cell cell = *from;
    while (cell.is_wall && cell.kind == 7)
        cell.kind--;
    cell.density += cell.tag + cell.is_wall;
    *to = cell;
}

SCENARIO(one_bit_of_a_struct_is_unset) {
    Unwritten<Cell> first(1), second(1);
    set_cell<<<1, 1>>>(first, !bug);
    move_cell<<<1, 1>>>(second, first);
    REQUIRE(first_of<Cell>(second).tag == 'x');
}

static __global__ void use_the_heap(int *out, int index) {
    volatile int *pair = (int *)malloc(2 * sizeof *pair);
    pair[0] = 1;
    *out = pair[index] + 1; /* at: device_heap_is_unset */
    free((void *)pair);
}

SCENARIO(device_heap_is_unset) {
    Array<int> out(1);
    use_the_heap<<<1, 1>>>(out, bug);
    out.get(0);
}

static __global__ void double_it(int *out, const int *in) {
    *out = 2 * *in; /* at: multiplication_becomes_a_shift */
}

SCENARIO(multiplication_becomes_a_shift) {
    Unwritten<int> in(1), out(1);
    REQUIRE(bug || !cudaMemset(in, 0, sizeof(int)));
    double_it<<<1, 1>>>(out, in);
    first_of<int>(out);
}

static __global__ void look_up_unset(int *out, const int *indices, const int *table) {
    if (*indices == 1)
        out[1] = 1;
    *out = table[*(volatile int *)indices]; /* at: unset_index_comes_before_its_fault */
}

SCENARIO(unset_index_comes_before_its_fault) {
    Unwritten<int> indices(1);
    Array<int> out(2), table(1);
    REQUIRE(bug || !cudaMemset(indices, 0, sizeof(int)));
    look_up_unset<<<1, 1>>>(out, indices, table);
    cudaDeviceSynchronize();
}

static __global__ void mark_if_positive(int *out, const int *in) {
    if (*in > 0) /* at: branch_on_an_unset_value */
        atomicAdd(out, 1);
}

SCENARIO(branch_on_an_unset_value) {
    Unwritten<int> in(1);
    Array<int> out(1);
    REQUIRE(bug || !cudaMemset(in, 0, sizeof(int)));
    mark_if_positive<<<1, 1>>>(out, in);
    out.get(0);
}

static __global__ void show(const int *in) {
    printf("%d\n", *in); /* at: unset_value_is_printed */
}

SCENARIO(unset_value_is_printed) {
    Unwritten<int> in(1);
    REQUIRE(bug || !cudaMemset(in, 0, sizeof(int)));
    show<<<1, 1>>>(in);
    MUST(cudaDeviceSynchronize());
}

static __global__ void add_one(unsigned *out, const unsigned *in) {
    out[threadIdx.x] = in[threadIdx.x] + 1;
}

SCENARIO(uploaded_words_equal_the_fill) {
    Array<unsigned> in(32, 0x7ffbad11), out(32);
    add_one<<<1, 32>>>(out, in);
    REQUIRE(out.get(31) == 0x7ffbad12 && in.get(31) == 0x7ffbad11);
}
