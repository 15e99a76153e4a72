/* The executor gives each instruction form the results that a GPU does. */
#include "ptx/execute/lanes/lanes.h"
#include "ptx/execute/routines.h"
#include "ptx/flat.h"
#include "ptx/forms.h"
#include <dlfcn.h>
#include <inttypes.h>

#define RECORDED "tests/ptx/forms.recorded"

/* Of an approximate form, the record holds the results of every so many threads. */
enum { SAMPLE_STEP = 61 };

typedef uint64_t outputs[FORM_THREADS][4];
static _Alignas(16) uint64_t inputs[FORM_THREADS][INPUT_WORDS];
static _Alignas(16) outputs ours, theirs;

static cuw_program *prepare(char **text) {
    read_forms();
    make_inputs(inputs);
    return flat_load(*text = forms_module());
}

static void run_form(cuw_program *program, size_t index) {
    char name[32];
    snprintf(name, sizeof name, "form%zu", index);
    ck_assert_msg(!flat_run(program, name, FORM_THREADS / FORM_BLOCK, FORM_BLOCK, inputs, ours),
                  "%s: a thread %s", forms[index].text, flat_words);
}

static uint64_t hash_of(outputs results) {
    uint64_t hash = 0;
    for (int thread = 0; thread < FORM_THREADS; thread++)
        for (int word = 0; word < 2; word++) {
            hash ^= results[thread][word];
            hash = next_random(&hash);
        }
    return hash;
}

static double value_of(uint64_t bits, int width) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {bits};
    return width == 32 ? number.narrow : number.wide;
}

static bool is_near(const form *shape, uint64_t a, uint64_t b) {
    double x = value_of(a, shape->approximate_bits), y = value_of(b, shape->approximate_bits);
    return a == b || (isnan(x) && isnan(y)) ||
           (isfinite(x - y) &&
            fabs(x - y) <= fmax(shape->absolute, shape->relative * fmax(fabs(x), fabs(y))));
}

static bool agrees_with_record(const form *shape, char *record) {
    if (!shape->approximate_bits)
        return strtoull(record, NULL, 16) == hash_of(ours);
    for (int thread = 0; thread < FORM_THREADS; thread += SAMPLE_STEP)
        if (!is_near(shape, ours[thread][0], strtoull(record, &record, 16)))
            return false;
    return true;
}

TEST_CASES(every_form_gives_the_recorded_results_of_a_gpu, HOST_BACKEND, 3) {
    char *text, line[4096];
    int wrong = 0;
    cuw_program *program = prepare(&text);
    FILE *file = fopen(RECORDED, "r");
    ck_assert_ptr_nonnull(file);
    program->lanes = flat_lane_table(program->lanes, _i);
    for (size_t i = 0; i < form_count; i++) {
        ck_assert_msg(fgets(line, sizeof line, file) && !strcmp(strtok(line, "\t"), forms[i].text),
                      "no record of %s", forms[i].text);
        run_form(program, i);
        if (!agrees_with_record(&forms[i], strtok(NULL, "\n")))
            wrong += !!fprintf(stderr, "differs: %s\n", forms[i].text);
    }
    ck_assert(!wrong && form_count > 1000);
    fclose(file);
    cuw_program_destroy(program);
    free(text);
}

#define DRIVER(name, ...) \
    ck_assert_int_eq(((int (*)(uint64_t, uint64_t, uint64_t))dlsym(driver, name))(__VA_ARGS__), 0)

static void run_on_gpu(void *driver, uint64_t module, size_t index, void *in, void *out) {
    int (*launch)(uint64_t, int, int, int, int, int, int, int, void *, void **, void *) =
        dlsym(driver, "cuLaunchKernel");
    char name[32];
    uint64_t kernel;
    snprintf(name, sizeof name, "form%zu", index);
    DRIVER("cuModuleGetFunction", (uintptr_t)&kernel, module, (uintptr_t)name);
    ck_assert(!launch(kernel, FORM_THREADS / FORM_BLOCK, 1, 1, FORM_BLOCK, 1, 1, 0, NULL,
                      (void *[]){&in, &out}, NULL));
    ck_assert_msg(!cuw_memcpy(theirs, out, sizeof theirs, CUW_DEVICE_TO_HOST), "%s",
                  forms[index].text);
}

static void write_record(FILE *file, const form *shape) {
    fprintf(file, "%s\t", shape->text);
    for (int thread = 0; shape->approximate_bits && thread < FORM_THREADS; thread += SAMPLE_STEP)
        fprintf(file, "%s%" PRIx64, thread ? " " : "", theirs[thread][0]);
    fprintf(file, shape->approximate_bits ? "\n" : "%016" PRIx64 "\n", hash_of(theirs));
}

static int list_differences(FILE *file, const form *shape) {
    int count = 0;
    for (int thread = 0; thread < FORM_THREADS; thread++) {
        const uint64_t *a = ours[thread], *b = theirs[thread];
        if (shape->approximate_bits ? is_near(shape, *a, *b) : a[0] == b[0] && a[1] == b[1])
            continue;
        if (!count++)
            fprintf(file, "%s\n", shape->text);
        fprintf(file, " thread %d: CPU %" PRIx64 " %" PRIx64 ", GPU %" PRIx64 " %" PRIx64 "\n",
                thread, a[0], a[1], b[0], b[1]);
    }
    return count;
}

static FILE *open_in_build(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/%s", getenv("BUILD"), name);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    return file;
}

/* Leaves a new record in the build folder, to be copied over the old one when the forms change. */
TEST_NEEDING(every_form_gives_the_results_of_this_gpu, GPU) {
    char *text;
    uint64_t module;
    int wrong = 0;
    cuw_program *program = prepare(&text);
    void *in, *out, *driver = dlopen("libcuda.so.1", RTLD_NOW);
    ck_assert(!cuw_malloc(&in, sizeof inputs) && !cuw_malloc(&out, sizeof theirs));
    FILE *record = open_in_build("forms.recorded"),
         *differences = open_in_build("forms.differences");
    ck_assert(!cuw_memcpy(in, inputs, sizeof inputs, CUW_HOST_TO_DEVICE));
    DRIVER("cuModuleLoadData", (uintptr_t)&module, (uintptr_t)text, 0);
    for (size_t i = 0; i < form_count; i++) {
        run_on_gpu(driver, module, i, in, out);
        run_form(program, i);
        write_record(record, &forms[i]);
        wrong += list_differences(differences, &forms[i]) > 0;
    }
    fclose(record);
    fclose(differences);
    cuw_free(in);
    cuw_free(out);
    cuw_program_destroy(program);
    free(text);
    ck_assert_msg(!wrong, "%d forms differ; see tests/forms.differences in the build folder",
                  wrong);
}
