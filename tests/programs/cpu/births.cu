/* NaNs and infinities that kernels make, and others that a correct program has. */
#include "../runtime.h"
#include <cmath>
#include <cuda_fp16.h>
#include <cuwarden/cuwarden.h>

template <class Real> static __global__ void take_root(Real *out, const Real *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    /* at: root_of_a_negative_number nan_reaches_a_comparison nan_reaches_pinned_memory */
    out[i] = sqrt(in[i]); /* at: two_nans_meet */
}

static __global__ void lower_one(double *values, int index) {
    values[index] -= 1;
}

static __global__ void smooth(double *out, const double *in, const double *speed, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = (in[i] + in[(i + 1) % count]) / 2 + 0 * speed[i];
}

/* The NaN is born in step 7, and spreads through another kernel and a copy. */
SCENARIO(root_of_a_negative_number) {
    const int count = 256;
    Array<double> pressure((size_t)count, 6.5), speed((size_t)count), u((size_t)count),
        next((size_t)count);
    for (int step = 0; step < (bug ? 12 : 6); step++) {
        lower_one<<<1, 1>>>(pressure, 200);
        take_root<double><<<4, 64>>>(speed, pressure);
        smooth<<<4, 64>>>(next, u, speed, count);
        MUST(cudaMemcpy(u, next, count * sizeof(double), ON_DEVICE));
    }
    std::vector<double> host(count);
    for (int again = 0; again < 2; again++)
        MUST(cudaMemcpy(host.data(), u, count * sizeof(double), TO_HOST));
}

SCENARIO(nan_reaches_a_comparison) {
    Array<float> in = {4, bug ? -1.0f : 1.0f}, out((size_t)2);
    const float expected[] = {2, 1};
    cuw_compare_options options = CUW_COMPARE_OPTIONS_INIT(CUW_FLOAT);
    options.flags = CUW_EXPECT;
    take_root<float><<<1, 2>>>(out, in);
    cuw_compare_values(out.at, expected, 2, &options, NULL);
}

SCENARIO(nan_reaches_pinned_memory) {
    Array<float> in = {bug ? -1.0f : 1.0f};
    Pinned out;
    take_root<float><<<1, 1>>>((float *)out.at, in);
    MUST(cudaDeviceSynchronize());
}

/* The environment's ENDING tells how the program gives up. It never downloads the NaN. */
SCENARIO(nan_makes_the_program_fail) {
    Array<float> in = {1, -1}, out((size_t)2);
    take_root<float><<<1, 2>>>(out, in);
    MUST(cudaDeviceSynchronize());
    if (bug && !strcmp(getenv("ENDING"), "abort"))
        abort();
    if (bug)
        exit(1);
}

static __global__ void print_inverse(const float *in) {
    printf("%g\n", 1 / *in); /* at: infinity_is_printed */
}

SCENARIO(infinity_is_printed) {
    Array<float> in = {bug ? 0.0f : 1.0f};
    print_inverse<<<1, 1>>>(in);
    MUST(cudaDeviceSynchronize());
}

static __device__ __noinline__ double warp_sum(double value) {
    for (int offset = 16; offset; offset /= 2)
        value += __shfl_xor_sync(~0u, value, offset);
    return value;
}

struct Pair {
    float padding, value;
};

static __global__ void sum_ratios(double *total, const Pair *in) {
    __shared__ Pair tile[64];
    Pair own[2] = {in[threadIdx.x], in[threadIdx.x]};
    own[threadIdx.x % 2].value /= own[0].value; /* at: nan_passes_through_a_reduction */
    tile[threadIdx.x] = own[threadIdx.x % 2];
    __syncthreads();
    double sum = warp_sum(tile[63 - threadIdx.x].value);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

/* It passes through local and shared memory, a conversion, a call, shuffles and an atomic sum. */
SCENARIO(nan_passes_through_a_reduction) {
    std::vector<Pair> pairs(64, Pair{1, 2});
    pairs[37].value = !bug;
    Array<Pair> in(pairs);
    Array<double> total((size_t)1);
    sum_ratios<<<1, 64>>>(total, in);
    total.get(0);
}

static __global__ void accumulate(float *total, float part) {
    atomicAdd(total, part); /* at: atomic_sum_overflows */
}

SCENARIO(atomic_sum_overflows) {
    Array<float> total((size_t)1);
    accumulate<<<1, 4>>>(total, bug ? 1e38f : 1e37f);
    total.get(0);
}

static __global__ void square_halves(__half *values) {
    __half value = values[threadIdx.x];
    values[threadIdx.x] = __hmul(value, value); /* at: half_overflows */
}

SCENARIO(half_overflows) {
    Array<__half> values = {__half(1), __half(2), __half(3), __half(bug ? 300 : 200)};
    __half host[4];
    square_halves<<<1, 4>>>(values);
    MUST(cudaMemcpy(host, values, sizeof host, TO_HOST));
}

static __global__ void narrow(float *out, const double *in) {
    *out = (float)*in; /* at: double_does_not_fit_a_float */
}

SCENARIO(double_does_not_fit_a_float) {
    Array<double> in = {bug ? 1e300 : 1e30};
    Array<float> out((size_t)1);
    narrow<<<1, 1>>>(out, in);
    out.get(0);
}

static __global__ void divide_where_wanted(float *out, const float *in, int limit) {
    /* at: only_one_of_two_nans_is_kept nan_follows_many_discarded_ones */
    float ratio = in[threadIdx.x] / in[threadIdx.x];
    out[threadIdx.x] = fminf(ratio, threadIdx.x < limit ? NAN : 1);
}

/* The NaNs of the first launch are clamped, so the report must name the second. */
SCENARIO(only_one_of_two_nans_is_kept) {
    Array<float> zeroes((size_t)2), out((size_t)2);
    divide_where_wanted<<<1, 2>>>(out, zeroes, 0);
    divide_where_wanted<<<1, 2>>>(out, zeroes, bug);
    out.get(0);
}

/* The line has made more NaNs than are recorded one by one, and the launch must still be right. */
SCENARIO(nan_follows_many_discarded_ones) {
    Array<float> zeroes((size_t)1024), out((size_t)1024);
    for (int launch = 1; launch <= 7; launch++)
        divide_where_wanted<<<1, 1024>>>(out, zeroes, launch == 7 && bug);
    out.get(0);
}

static __global__ void add_a_new_nan(float *out, const float *zeroes, const float *old, int kept) {
    /* at: one_nan_of_a_warp_is_kept */
    float sum = zeroes[threadIdx.x] / zeroes[threadIdx.x] + old[threadIdx.x];
    out[threadIdx.x] = fminf(sum, threadIdx.x == kept ? NAN : 1);
}

SCENARIO(one_nan_of_a_warp_is_kept) {
    Array<float> zeroes((size_t)32), out((size_t)32);
    add_a_new_nan<<<1, 32>>>(out, zeroes, zeroes, bug ? 20 : -1);
    out.get(20);
}

/* Every lane makes a NaN, and one lane adds an older NaN to it. The older one is the origin. */
SCENARIO(two_nans_meet) {
    std::vector<float> squares(32, 1);
    squares[20] = -4;
    Array<float> in(squares), zeroes((size_t)32), roots((size_t)32), out((size_t)32);
    take_root<float><<<1, 32>>>(roots, in);
    add_a_new_nan<<<1, 32>>>(out, zeroes, roots, bug ? 20 : -1);
    out.get(20);
}

/* ---- Math functions ---- */

#define MATH(name, expression)                                        \
    template <class Real> static __global__ void name(Real *values) { \
        Real x = values[0], y = values[1];                            \
        values[2] = expression;                                       \
    }
MATH(use_log, log(x) * y)
MATH(use_log10, log10(x) * y)
MATH(use_log1p, log1p(x) * y)
MATH(use_exp, exp(x) * y)
MATH(use_exp2, exp2(x) * y)
MATH(use_sinh, sinh(x) * y)
MATH(use_acos, acos(x) * y)
MATH(use_asin, asin(x) * y)
MATH(use_atanh, atanh(x) * y)
MATH(use_pow, pow(x, y))
MATH(use_fmod, fmod(x, y))

/* The environment's MATH_CASE picks one, since each line is reported only once. */
template <class Real> static void call_math(size_t index, bool bug) {
    const struct {
        void (*kernel)(Real *);
        Real x, y;
    } calls[] = {{use_log<Real>, -1, 1},    {use_log<Real>, 0, 1},    {use_log10<Real>, 0, 1},
                 {use_log1p<Real>, -1, 1},  {use_exp<Real>, 1000, 1}, {use_exp2<Real>, 2000, 1},
                 {use_sinh<Real>, 1000, 1}, {use_acos<Real>, 2, 1},   {use_asin<Real>, 2, 1},
                 {use_atanh<Real>, 1, 1},   {use_pow<Real>, -2, 0.5}, {use_pow<Real>, 0, -1},
                 {use_pow<Real>, 10, 400},  {use_fmod<Real>, 1, 0}};
    REQUIRE(index < sizeof calls / sizeof *calls);
    Array<Real> values = {bug ? calls[index].x : (Real)0.5, bug ? calls[index].y : 2, 0};
    calls[index].kernel<<<1, 1>>>(values);
    REQUIRE(std::isfinite(values.get(2)) != bug);
}

SCENARIO(math_function_leaves_its_range) {
    size_t number = strtoul(getenv("MATH_CASE"), NULL, 10);
    (number % 2 ? call_math<double> : call_math<float>)(number / 2, bug);
}

MATH(use_hypot, hypot(x, y))
MATH(use_expm1, expm1(x) * y)

template <class Real> static __global__ void divide_first(Real *values) {
    values[0] /= values[2]; /* at: value_passes_through_a_math_function */
}

/* The correct twin uploads the same value as a marker. */
template <class Real> static void pass_through_math(size_t index, bool bug) {
    const struct {
        void (*kernel)(Real *);
        Real dividend;
    } calls[] = {{use_pow<Real>, 1},   {use_hypot<Real>, 1}, {use_hypot<Real>, 0},
                 {use_expm1<Real>, 1}, {use_sinh<Real>, 1},  {use_fmod<Real>, 0}};
    REQUIRE(index < sizeof calls / sizeof *calls);
    Array<Real> values = {calls[index].dividend / (Real)bug, (Real)1.4, 0};
    if (bug)
        divide_first<<<1, 1>>>((Real *)values);
    calls[index].kernel<<<1, 1>>>(values);
    REQUIRE(!std::isfinite(values.get(2)));
}

SCENARIO(value_passes_through_a_math_function) {
    size_t number = strtoul(getenv("MATH_CASE"), NULL, 10);
    (number % 2 ? pass_through_math<double> : pass_through_math<float>)(number / 2, bug);
}

static __global__ void find_extreme_step(float *step, float speed, bool wants_longest) {
    int own = __float_as_int(1 / speed); /* at: step_is_found_with_integers */
    if (wants_longest)
#if __CUDA_ARCH__ >= 800
        *step = __int_as_float(__reduce_max_sync(~0U, own));
#else
        *step = __int_as_float(max(own, 0));
#endif
    else
        atomicMin((int *)step, own);
}

SCENARIO(step_is_found_with_integers) {
    Array<float> step = {INFINITY};
    find_extreme_step<<<1, 32>>>(step, 0, bug);
    REQUIRE(std::isinf(step.get(0)));
}

/* ---- Correct programs ---- */

static __global__ void find_nearest(float *out, const float *x, int count) {
    float scale = logf(x[threadIdx.x] + 2);
    float best = INFINITY;
    for (int j = 0; j < count; j++)
        best = fminf(best, scale / (x[j] - x[threadIdx.x]));
    out[threadIdx.x] = best + 1;
    out[count + threadIdx.x] = scale > 0 ? NAN : scale;
}

/* Each division gives an infinity, which cannot beat the one that the search starts from. */
SCENARIO(own_constants_reach_the_host) {
    Array<float> x((size_t)4), out((size_t)8);
    find_nearest<<<1, 4>>>(out, x, 4);
    REQUIRE(std::isinf(out.get(0)) && std::isnan(out.get(4)));
}

static __global__ void transform(double *values) {
    values[threadIdx.x] = exp(values[threadIdx.x]) + log(values[threadIdx.x]);
}

SCENARIO(uploaded_markers_pass_through) {
    Array<double> values = {NAN, INFINITY};
    transform<<<1, 2>>>(values);
    REQUIRE(std::isnan(values.get(0)) && std::isinf(values.get(1)));
}

static __global__ void count_bad(int *count, float *cleaned, const float *in) {
    float value = in[threadIdx.x];
    if (isnan(value) || isinf(value))
        atomicAdd(count, 1);
    cleaned[threadIdx.x] = value > 0 ? value : 0;
    count[1] = (int)value;
}

static __global__ void set_to(float *values, float value) {
    values[threadIdx.x] = value;
}

SCENARIO(nans_are_tested_clamped_and_overwritten) {
    Array<float> in = {-1, -1, -1, -1}, roots((size_t)4), cleaned((size_t)4);
    Array<int> count((size_t)2);
    const float marker = NAN;
    take_root<float><<<1, 4>>>(roots, in);
    count_bad<<<1, 1>>>(count, cleaned, roots);
    set_to<<<1, 2>>>(roots, NAN);
    MUST(cudaMemset(roots + 2, 0xff, sizeof(float)));
    MUST(cudaMemcpy(roots + 3, &marker, sizeof marker, TO_DEVICE));
    REQUIRE(count.get(0) == 1 && count.get(1) == 0 && cleaned.get(0) == 0);
    for (int i = 0; i < 4; i++)
        REQUIRE(std::isnan(roots.get(i)));
}

SCENARIO(nan_comes_from_the_fill) {
    float *fresh;
    Array<float> out((size_t)1);
    MUST(cudaMalloc(&fresh, sizeof *fresh));
    if (!bug)
        MUST(cudaMemset(fresh, 0, sizeof *fresh));
    take_root<float><<<1, 1>>>(out, fresh); /* at: nan_comes_from_the_fill */
    out.get(0);
    MUST(cudaFree(fresh));
}

/* ---- On a GPU ---- */

static __global__ void scale_pairs(float2 *out, const float *in, int step, int bad_step) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float divisor = step >= bad_step && i == 777 ? 0 : 1;
    out[i] = make_float2(in[i] + 1, in[i] / divisor); /* at: nan_is_stored_in_a_late_step */
}

static __global__ void add_pairs(float *out, const float2 *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i].x * in[i].y;
}

/* The environment's STEPS sets the length of the run. */
SCENARIO(nan_is_stored_in_a_late_step) {
    const int count = 1024, steps = atoi(getenv("STEPS"));
    Array<float> values((size_t)count);
    Array<float2> pairs((size_t)count);
    for (int step = 1; step <= steps + 5; step++) {
        scale_pairs<<<count / 32, 32>>>(pairs, values, step, bug ? steps : INT_MAX);
        add_pairs<<<count / 32, 32>>>(values, pairs);
    }
    MUST(cudaDeviceSynchronize());
}

SCENARIO(double_nans_are_downloaded) {
    Array<double> in((size_t)64, bug ? -1 : 1), out((size_t)64);
    double host[64];
    take_root<double><<<1, 64>>>(out, in);
    MUST(cudaMemcpy(host, out, sizeof host, TO_HOST));
}

/* ---- Other undefined results ---- */

static __global__ void average(int *out, const int *counts, bool guards) {
    int count = counts[threadIdx.x];
    out[threadIdx.x] = guards && !count ? 0 : 100 / count; /* at: integer_is_divided_by_zero */
}

SCENARIO(integer_is_divided_by_zero) {
    Array<int> counts = {1, 0}, out((size_t)2);
    average<<<1, 2>>>(out, counts, !bug);
    out.get(1);
}

static __global__ void look_up_neighbour(int *out, int last) {
    if (threadIdx.x >= 16)
        return;
    int next = __shfl_down_sync(0xffff, threadIdx.x, 1); /* at: shuffle_leaves_its_mask */
    if (threadIdx.x <= last)
        out[16 + threadIdx.x] = out[next % 16u];
}

SCENARIO(shuffle_leaves_its_mask) {
    Array<int> out((size_t)32);
    look_up_neighbour<<<1, 32>>>(out, 14 + bug);
    out.get(0);
}

static __global__ void vote_in_half_a_warp(int *out, unsigned lanes) {
    if (threadIdx.x < lanes)
        out[threadIdx.x] = __any_sync(0xffff, threadIdx.x); /* at: lane_votes_outside_its_mask */
}

SCENARIO(lane_votes_outside_its_mask) {
    Array<int> out((size_t)32);
    vote_in_half_a_warp<<<1, 32>>>(out, 16 + bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void meet_in_branches(int *out, unsigned split) {
    if (threadIdx.x >= 80)
        return;
    if (threadIdx.x < split) {
        out[threadIdx.x] = 1;
        __syncthreads();
        out[threadIdx.x + 96] = 2;
    } else {
        atomicAdd(&out[threadIdx.x], 3);
        __syncthreads(); /* at: warps_meet_at_different_barriers */
        atomicMax(&out[threadIdx.x + 96], 4);
    }
}

SCENARIO(warps_meet_at_different_barriers) {
    Array<int> out((size_t)192);
    meet_in_branches<<<1, 96>>>(out, bug ? 32 : 96);
    MUST(cudaDeviceSynchronize());
}

static __global__ void read_left(float *out, const float *in, unsigned back) {
    *out = in[threadIdx.x - back]; /* at: unsigned_index_wraps */
}

SCENARIO(unsigned_index_wraps) {
    Array<float> in((size_t)4), out((size_t)1);
    read_left<<<1, 1>>>(out, in, bug);
    MUST(cudaDeviceSynchronize());
}

static __global__ void write_cell(float *grid, int row, int row_length) {
    grid[(int)((unsigned)row * row_length)] = 1; /* at: signed_index_wraps */
}

/* The simulator gives untouched memory no RAM. */
SCENARIO(signed_index_wraps) {
    float *grid;
    MUST(cudaMalloc(&grid, (size_t)9 << 30));
    write_cell<<<1, 1>>>(grid, 32767 + bug, 65536);
    MUST(cudaDeviceSynchronize());
    MUST(cudaFree(grid));
}

int main(int argc, char **argv) {
    return scenario_main(argc, argv);
}
