/* What units_library.cu gives to units.cu. They are compiled separately, with -rdc. */
#ifndef TESTS_PROGRAMS_KERNELS_UNITS_CUH
#define TESTS_PROGRAMS_KERNELS_UNITS_CUH

struct Slice {
    long length;
    int *values;
};

struct Shape {
    int colour;
    __device__ virtual int corners() const = 0;
    __device__ virtual ~Shape() {}
};

extern __device__ int table[8];
extern __constant__ int weights[4];

__device__ void put(int *values, long index, int value);
__device__ int get(const int *values, long index);
/* These reach `put` through a second call. */
__device__ void relay(int *values, long index);
__device__ void put_last(Slice slice);
__device__ int *allocate(int count);
__device__ void release(int *values);
__device__ Shape *make_square();
__device__ int twice_private();
__device__ char load_atomically(char *byte);

/* Both units define this kernel, and the linker keeps one. */
template <class Element> __global__ void set_to_one(Element *value) {
    *value = 1;
}
void set_to_one_in_the_library(int *value);

#endif
