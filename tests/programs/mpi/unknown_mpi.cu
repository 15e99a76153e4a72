/* Device buffers in the calls of an MPI that cuwarden does not know. */
#include "../runtime.h"
#include <dlfcn.h>
extern "C" {
#include "mpi_double.h"
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}

SCENARIO(sends_from_the_device) {
    for (size_t count : {4, 1 << 20}) {
        Array<int> from(count, 7), to(count);
        MPI_Send(from + count - 4, 4, 0, 0, 0, 0);
        MPI_Recv(to, 4, 0, 0, 0, 0, nullptr);
        REQUIRE(to.get(3) == 7);
    }
}

SCENARIO(joins_host_and_device) {
    Array<int> small(1), large(1 << 20);
    int values[] = {1, 2, 3}, host, type;
    long places[] = {0, (char *)small.at - (char *)&host, (char *)large.at - (char *)&host};
    MPI_Type_create_hindexed_block(3, 1, places, 0, &type);
    MPI_Send(values, 3, 0, 0, 0, 0);
    MPI_Recv(&host, 1, type, 0, 0, 0, nullptr);
    REQUIRE(host == 1 && small.get(0) == 2 && large.get(0) == 3);
}

SCENARIO(looks_up_a_missing_call) {
    Array<int> from(1, 7), to(1);
    auto send = (int (*)(const void *, long, int, int, int, int))dlsym(RTLD_DEFAULT, "MPI_Send_c");
    auto flush = (int (*)(int))dlsym(RTLD_DEFAULT, "MPI_Win_flush_all");
    REQUIRE(!send(from, 1, 0, 0, 0, 0) && flush(0));
    MPI_Recv(to, 1, 0, 0, 0, 0, nullptr);
    REQUIRE(to.get(0) == 7);
}
