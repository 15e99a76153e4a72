/* Seeded trials of the libraries' routines. A trial prints the call's status, and for each array
 * that has changed, the index of its last changed element and a checksum of the changes.
 *
 * When it probes extents, it repeats the call with each such array cut to that element, and then to
 * one less. It prints only the calls that are wrongly refused or accepted. */
#ifndef TESTS_PROGRAMS_LIBRARIES_ROUTINES_H
#define TESTS_PROGRAMS_LIBRARIES_ROUTINES_H

#include "../runtime.h"
#include <complex>
#include <cuComplex.h>
#include <functional>
#include <random>
#include <string>
#include <tuple>

extern FILE *results;
extern bool probes_extents;
void try_blas(), try_solver(), try_transforms(), try_random(), try_sparse();

/* The members of a batch lie STRIDE elements apart. */
enum { ELEMENTS = 1024, STRIDE = 100, TRIALS = 6, EMPTY_TRIAL = 0, INVALID_TRIAL = 1 };

template <class T> constexpr int type_index = sizeof(T) / 8 + (sizeof(T) == 16);
template <> constexpr int type_index<cuComplex> = 2;

/* An array on the device, with the values that each call starts from. */
template <class Real, int PARTS> struct Operand {
    std::vector<Real> initial = std::vector<Real>(ELEMENTS * PARTS);
    void *at = nullptr;
    size_t length = ELEMENTS, last_changed = 0;
    bool is_ignored = false, ignores_phase = false;

    void upload() {
        MUST(cudaMalloc(&at, length * PARTS * sizeof(Real) + !length));
        MUST(cudaMemcpy(at, initial.data(), length * PARTS * sizeof(Real), TO_DEVICE));
    }
    double measure(const Real *value) const {
        double imaginary = PARTS == 2 ? value[1] : 0;
        return ignores_phase ? std::hypot(*value, imaginary) : *value + 0.7 * imaginary;
    }
    std::string describe(char name) {
        std::vector<Real> now = initial;
        if (!is_ignored)
            MUST(cudaMemcpy(now.data(), at, now.size() * sizeof(Real), TO_HOST));
        double sum = 0;
        for (size_t i = 0; i < ELEMENTS; i++)
            if (memcmp(&now[i * PARTS], &initial[i * PARTS], PARTS * sizeof(Real))) {
                sum += (measure(&now[i * PARTS]) - measure(&initial[i * PARTS])) * (i % 7 + 1);
                last_changed = i + 1;
            }
        char words[64];
        snprintf(words, sizeof words,
                 std::is_integral<Real>::value ? " %c%zu %.0f"
                 : sizeof(Real) == 4           ? " %c%zu %.5e"
                                               : " %c%zu %.11e",
                 name, last_changed, sum);
        return last_changed ? words : "";
    }
};

template <class T> struct Trial {
    static constexpr int TYPE = type_index<T>, PARTS = TYPE / 2 + 1;
    static constexpr cudaDataType DATA_TYPE = (cudaDataType)(TYPE / 2 * 4 + TYPE % 2);
    using Real = std::conditional_t<TYPE % 2, double, float>;

    std::mt19937 random;
    int number, m, n, k, ld, incx, incy, batch;
    /* The diagonals of A and B are real and dominant. */
    T *A, *B, *C;
    Real *W;
    int *P, *info;
    Operand<Real, PARTS> matrices[3];
    Operand<Real, 1> reals;
    Operand<int, 1> integers[2];
    std::string remark; /* A call adds what it has returned to the host. */

    int pick(int count) { return (int)(random() % count); }
    Real value() { return (Real)((pick(2) ? 1 : -1) * (0.5 + pick(1000) / 2000.0)); }

    Trial(const std::string &name, int number) : number(number) {
        std::seed_seq seed(name.begin(), name.end());
        random.seed(seed);
        m = std::max(1 + pick(6), 1 + (number == INVALID_TRIAL)),
        n = number == EMPTY_TRIAL ? 0 : 2 + pick(5), k = 1 + pick(5);
        ld = number == INVALID_TRIAL ? 0 : 7 + pick(4);
        incx = (1 + pick(3)) * (pick(4) ? 1 : -1), incy = (1 + pick(3)) * (pick(4) ? 1 : -1);
        batch = 1 + pick(3);
        for (auto &matrix : matrices)
            for (Real &part : matrix.initial)
                part = value();
        for (int i = 0; i < 2 * 3 * 6; i++) {
            Real *diagonal =
                &matrices[i % 2].initial[(i / 2 % 3 * STRIDE + i / 6 * (ld + 1)) * PARTS];
            diagonal[PARTS - 1] = 0;
            diagonal[0] = 9 + i / 6 * (i % 2 ? -0.25 : 3) + value();
        }
        for (Real &part : reals.initial)
            part = value();
        for (auto &list : integers)
            list.initial.assign(ELEMENTS, -7);
    }

    template <class Visit> void each_operand(Visit visit) {
        visit(matrices[0], 'A'), visit(matrices[1], 'B'), visit(matrices[2], 'C');
        visit(reals, 'W'), visit(integers[0], 'P'), visit(integers[1], 'I');
    }

    /* The body draws the same numbers each time. */
    int run(const std::function<int(Trial &)> &body, std::string *changes) {
        std::mt19937 before = random;
        each_operand([](auto &operand, char) { operand.upload(); });
        A = (T *)matrices[0].at, B = (T *)matrices[1].at, C = (T *)matrices[2].at;
        W = (Real *)reals.at, P = (int *)integers[0].at, info = (int *)integers[1].at;
        int status = body(*this);
        MUST(cudaDeviceSynchronize());
        each_operand([&](auto &operand, char name) {
            if (changes && !status)
                *changes += operand.describe(name);
            MUST(cudaFree(operand.at));
        });
        random = before;
        return status;
    }

    void probe(const std::string &name, const std::function<int(Trial &)> &body) {
        each_operand([&](auto &operand, char letter) {
            for (size_t lacking = 0; operand.last_changed && lacking < 2; lacking++) {
                operand.length = operand.last_changed - lacking;
                if (!run(body, nullptr) == lacking)
                    fprintf(results, "%s %s %c\n", name.c_str(),
                            lacking ? "accepts a short" : "refuses a tight", letter);
            }
            operand.length = ELEMENTS;
        });
    }

    /* A list on the device of the members of a batch. */
    Array<T *> list(T *first) { return {first, first + STRIDE, first + 2 * STRIDE}; }
    void note(double result) {
        char words[32];
        snprintf(words, sizeof words, " H %.11e", result);
        remark += words;
    }
};

template <class T>
void try_routine(const char *routine, std::function<int(Trial<T> &)> body, int first = 0) {
    for (int number = first; number < TRIALS; number++) {
        std::string name = "SDCZ"[type_index<T>] + (routine + ("." + std::to_string(number))),
                    changes;
        Trial<T> trial(name, number);
        int status = trial.run(body, &changes);
        if (probes_extents)
            trial.probe(name, body);
        else
            fprintf(results, "%s %d%s%s\n", name.c_str(), status, changes.c_str(),
                    status ? "" : trial.remark.c_str());
    }
}

/* Gives the one of four functions that is for the type T. */
#define OF_TYPE(s, d, c, z) std::get<type_index<T>>(std::make_tuple(s, d, c, z))
#define FOR_ALL_TYPES(function) \
    function<float>(), function<double>(), function<cuComplex>(), function<cuDoubleComplex>()

#endif
