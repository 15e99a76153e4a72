/* Arrays with a host and a device side, of which the older is used. */
#include "../runtime.h"
#include <cuwarden/cuwarden.h>
#include <unistd.h>

static __global__ void add(int *to, int term) {
    to[blockIdx.x * blockDim.x + threadIdx.x] += term; /* at: kernel_reads_an_old_upload */
}

static __global__ void copy(int *to, const int *from) {
    to[threadIdx.x] = from[threadIdx.x];
}

struct Pair {
    std::vector<int> host;
    Array<int> device;
    size_t bytes;
    explicit Pair(size_t count = 1000) : host(count), device(count), bytes(count * sizeof(int)) {
        REQUIRE(!cuw_pair(host.data(), device.at, bytes));
    }
    void upload() { MUST(cudaMemcpy(device, host.data(), bytes, TO_DEVICE)); }
    void download() { MUST(cudaMemcpy(host.data(), device, bytes, TO_HOST)); }
    void step() { add<<<host.size() / 100, 100>>>(device, 1); }
    int read(size_t index) { return ((volatile int *)host.data())[index]; }
};

SCENARIO(kernel_reads_an_old_upload) {
    Pair field;
    field.host[0] = 5;
    if (!bug)
        field.upload();
    field.step();
}

SCENARIO(host_reads_an_old_download) {
    Pair field(100000);
    field.step();
    if (!bug)
        field.download();
    REQUIRE(field.read(0) == !bug);
}

SCENARIO(stale_read_follows_many_transfers) {
    Pair field;
    for (int i = 0; i < 3000; i++)
        field.upload();
    field.step();
    field.read(0);
}

SCENARIO(host_reads_after_the_device_side_is_freed) {
    Pair field;
    field.step();
    if (!bug)
        field.download();
    MUST(cudaFree(field.device.at));
    field.device.at = nullptr;
    REQUIRE(field.read(0) == !bug);
}

SCENARIO(old_download_is_written_to_a_file) {
    Pair field;
    field.step();
    if (!bug)
        field.download();
    REQUIRE(write(fileno(tmpfile()), field.host.data(), field.bytes) == (ssize_t)field.bytes);
}

SCENARIO(upload_overwrites_results) {
    Pair field;
    field.step();
    if (!bug)
        field.download();
    field.upload();
}

SCENARIO(download_overwrites_input) {
    Pair field;
    field.host[7] = 5;
    bug ? field.download() : field.upload();
}

SCENARIO(host_side_catches_up_through_a_stage) {
    Pair field;
    std::vector<int> stage(field.host.size());
    field.step();
    MUST(cudaMemcpy(stage.data(), field.device, field.bytes, TO_HOST));
    stage[0] += bug;
    memcpy(field.host.data(), stage.data(), field.bytes);
    field.step();
    MUST(cudaMemcpy(stage.data(), field.device, field.bytes, TO_HOST));
    MUST(cudaMemcpy(field.host.data(), stage.data(), field.bytes, cudaMemcpyHostToHost));
    field.step();
}

SCENARIO(mirror_is_not_downloaded) {
    Stream stream;
    cuw_mirror field;
    REQUIRE(!cuw_mirror_create_typed(&field, 1000, CUW_INT32, 0, stream));
    volatile int *host = (int *)field.host;
    for (int step = 0; step < 2; step++) {
        host[0] = 10;
        cuw_mirror_upload(&field, 0, CUW_TO_END, CUW_ASYNC);
        add<<<10, 100, 0, stream>>>((int *)field.device, 1);
        if (!bug || !step)
            cuw_mirror_download(&field, 0, CUW_TO_END, CUW_ASYNC);
        MUST(cudaStreamSynchronize(stream));
        REQUIRE(host[0] == 11 - (bug && step));
    }
    cuw_mirror_destroy(&field);
}

SCENARIO(each_side_owns_some_elements) {
    Pair field;
    Array<int> out(100);
    for (int step = 0; step < 3; step++) {
        field.host[900] = step + 1;
        add<<<1, 100>>>(field.device, 1);
        copy<<<1, 100>>>(out, field.device + 100);
        MUST(cudaMemcpy(field.device + 900, &field.host[900], sizeof(int), TO_DEVICE));
        REQUIRE(field.read(500) == 0);
    }
    field.download();
    REQUIRE(field.read(0) == 3 && field.read(900) == 3);
}

SCENARIO(older_side_is_given_up) {
    Pair field;
    for (int run = 0; run < 3; run++) {
        std::fill(field.host.begin(), field.host.end(), 0);
        field.upload();
        field.step();
    }
    field.download();
    field.host[0] *= 7; /* scaled for output */
    MUST(cudaMemset(field.device, 0, field.bytes));
    field.step();
    field.download();
    REQUIRE(field.read(0) == 1);
}

SCENARIO(one_host_array_serves_two) {
    Pair field;
    Array<int> other(1000, 4);
    MUST(cudaMemcpy(field.host.data(), other, field.bytes, TO_HOST));
    field.step();
    field.download();
    REQUIRE(field.read(0) == 1);
}

SCENARIO(host_side_is_registered_compared_and_freed) {
    for (int i = 0; i < 3; i++) {
        Pair field;
        MUST(cudaHostRegister(field.host.data(), field.bytes, 0));
        field.step();
        size_t first;
        REQUIRE(!cuw_compare(field.host.data(), field.device.at, field.bytes, &first) &&
                first == 0);
        MUST(cudaHostUnregister(field.host.data()));
    }
    std::vector<int> reused(1000, 1);
    REQUIRE(((volatile int *)reused.data())[0] == 1);
}

/* The argument "bug" drifts from the second step on. */
SCENARIO(results_are_golden) {
    Array<int> field(200);
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_INT32);
    options.shape[0] = 20;
    for (int step = 0; step < 3; step++) {
        add<<<2, 100>>>(field, 1);
        add<<<1, 1>>>(field + 43, bug && step);
        cuw_expect_golden("field", field.at, 200, &options);
    }
}
