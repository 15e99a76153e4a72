/* Fat binaries are read, and their instrumented PTX is one that ptxas accepts. */
#include "base/heap.h"
#include "ptx/binary/fatbin.h"
#include "ptx/instrument/instrument.h"
#include "ptx/instrument/merge.h"
#include "ptx/sample.h"
#include "support/shell.h"
#include <unistd.h>

static char path[4096];

static FILE *open_work_file(const char *name, const char *mode) {
    snprintf(path, sizeof path, "%s/tests/%s.%d", getenv("BUILD"), name, getpid());
    FILE *file = fopen(path, mode);
    ck_assert_ptr_nonnull(file);
    return file;
}

/* The fat binaries that the command leaves in $WORK/image, one after the other. */
static const char *images_from(const char *command, size_t *bytes) {
    static _Alignas(8) char images[16 << 20];
    outcome ran = shell("%s && mv $WORK/image $BUILD/tests/image.%d", command, getpid());
    ASSERT_STATUS(ran, 0);
    FILE *file = open_work_file("image", "r");
    *bytes = fread(images, 1, sizeof images, file);
    fclose(file);
    remove(path);
    return images;
}

static cuw_span ptx_for(const char *image, int architecture) {
    ck_assert_msg(!setjmp(test_arena.failure), "%s", test_arena.error);
    return cuw_fatbin_ptx(&test_arena, image, architecture);
}

static int some_registers(const char *symbol, void *unused) {
    (void)symbol, (void)unused;
    return 60;
}

static bool is_wanted(const char *symbol) {
    return !strstr(symbol, "unwanted");
}

static cuw_instrumented instrument(cuw_span ptx) {
    cuw_instrumented result;
    ck_assert_msg(cuw_instrument(
                      &test_arena, ptx.at, ptx.length,
                      &(cuw_instrument_request){1, is_wanted, some_registers, .tests_values = true},
                      &result),
                  "%s", test_arena.error);
    return result;
}

static void assemble_text(const char *text) {
    FILE *file = open_work_file("checked", "w");
    fputs(text, file);
    fclose(file);
    outcome ran = shell("${NVCC%%/*}/ptxas -O1 -arch=sm_90 '%s' -o /dev/null", path);
    remove(path);
    ASSERT_STATUS(ran, 0);
}

/* The parts together hold all of the text. */
static void assemble(cuw_instrumented *made) {
    for (size_t i = 0; i < made->part_count; i++) {
        char *text = cuw_ptx_part_text(&made->parts[i], made->text);
        assemble_text(text);
        cuw_heap_free(text);
    }
    free(made->text);
}

static const char *const programs[] = {"accesses",     "accesses-debug", "runtime-shared",
                                       "many_kernels", "births",         "births-debug"};

TEST_CASES(ptxas_accepts_the_checked_form_of_the_test_kernels, TOOLKIT | NO_SANITIZER,
           CUW_COUNT(programs)) {
    char command[256];
    size_t bytes, sites = 0;
    snprintf(command, sizeof command, "objcopy -O binary -j .nv_fatbin $BUILD/tests/%s $WORK/image",
             programs[_i]);
    const char *images = images_from(command, &bytes);
    for (const char *at = images; (at = memmem(at, images + bytes - at, "\x50\xed\x55\xba", 4));
         at++) {
        cuw_span ptx = ptx_for(at, 90);
        if (ptx.length) {
            cuw_instrumented made = instrument(ptx);
            sites += made.site_count;
            assemble(&made);
        }
    }
    ck_assert_uint_ge(sites, 10);
}

static cuw_span merged(const cuw_span *units, size_t count) {
    ck_assert_msg(!setjmp(test_arena.failure), "%s", test_arena.error);
    return cuw_ptx_merge(&test_arena, units, count, NULL);
}

TEST_CASES(ptxas_accepts_the_checked_form_of_merged_units, TOOLKIT | NO_SANITIZER, 2) {
    char command[256];
    size_t bytes, count = 0;
    cuw_span units[4];
    snprintf(command, sizeof command,
             "objcopy -O binary -j __nv_relfatbin $BUILD/tests/units%s $WORK/image",
             _i ? "-mixed" : "");
    const char *images = images_from(command, &bytes);
    for (const char *at = images;
         count < CUW_COUNT(units) && (at = memmem(at, images + bytes - at, "\x50\xed\x55\xba", 4));
         at++)
        units[count++] = ptx_for(at, 90);
    ck_assert_uint_eq(count, 2);
    cuw_instrumented made = instrument(merged(units, count));
    ck_assert_int_eq(made.kernels->heap_use, CUW_HEAP_RECORDED);
    assemble(&made);
}

static const struct {
    const char *flags, *target;
} packings[] = {
    {"-Xfatbin -compress=false -gencode arch=compute_80,code=compute_80", ".target sm_80"},
    {"-Xfatbin -compress-all -gencode arch=compute_80,code=compute_80", ".target sm_80"},
    {"$($NVCC --help | grep -qe --compress-mode && echo -compress-mode=speed) -Xfatbin "
     "-compress-all -arch=sm_80",
     ".target sm_80"},
    {"-gencode arch=compute_80,code=compute_80 -gencode arch=compute_86,code=compute_86 "
     "-gencode arch=compute_90,code=compute_90",
     ".target sm_86"},
    {"-gencode arch=compute_86,code=sm_86 -gencode arch=compute_90,code=compute_90", NULL},
};

TEST_CASES(the_newest_ptx_that_the_device_runs_is_found, TOOLKIT, CUW_COUNT(packings)) {
    char command[512];
    size_t bytes;
    snprintf(command, sizeof command,
             "echo '__global__ void k(int *p) { *p = 1; }' >$WORK/k.cu && $NVCC %s -fatbin "
             "$WORK/k.cu -o $WORK/image",
             packings[_i].flags);
    const char *image = images_from(command, &bytes), *target = packings[_i].target;
    cuw_span ptx = ptx_for(image, 89);
    ck_assert(target ? memmem(ptx.at, ptx.length, target, strlen(target)) != NULL : !ptx.length);
}

TEST(a_kernel_asks_for_the_bounds_of_the_pointers_that_it_uses) {
    const char *text = module_with(
        "ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b+8];\n"
        "ld.global.u32 %r1, [%rd2]; st.global.u16 [%rd2+4], 1; st.global.u32 [table+60], %r1;");
    cuw_instrumented made = instrument((cuw_span){text, (int)strlen(text)});
    ck_assert(made.kernel_count == 1 && made.kernels->pointer_count == 1);
    const cuw_argument_word *word = made.kernels->pointers;
    ck_assert(word->parameter == 1 && word->offset == 8 && word->narrowest == 2);
    ck_assert_uint_eq(made.site_count, 2); /* the last access is right whatever happens */
    ASSERT_HAS(made.text, ".maxnreg 64");
    free(made.text);
}

TEST(a_kernel_that_is_not_wanted_keeps_its_parameters) {
    const char *text = PTX_HEADER
        ".entry unwanted(.param .u64 a) { .reg .b64 %a; ld.param.u64 %a, [a]; st.u8 [%a], 0; }";
    cuw_instrumented made = instrument((cuw_span){text, (int)strlen(text)});
    ck_assert(!made.kernel_count && !made.site_count);
    ASSERT_HAS(made.text, ".entry unwanted(.param .u64 a)\n.maxnreg 64");
    free(made.text);
}

static cuw_instrumented instrument_text(const char *text) {
    return instrument((cuw_span){text, (int)strlen(text)});
}

TEST(a_thread_that_returns_before_a_barrier_ends_there) {
    cuw_instrumented made = instrument_text(module_with("@%p1 bra end; bar.sync 0; end: ret;"));
    ASSERT_HAS(made.text, "@%p1 ret;");
    free(made.text);
}

TEST(a_function_that_recurs_is_counted_and_not_checked) {
#define FUNCTION(name, calls) ".func " name "() { .reg .b64 %a; st.u8 [%a], 0; " calls " }\n"
    cuw_instrumented made = instrument_text(
        PTX_HEADER ".func b();\n" FUNCTION("leaf", "") FUNCTION("a", "call b; call leaf;")
            FUNCTION("b", "call a;") FUNCTION("caller", "call %a, (), p;")
                FUNCTION("method", "call %a, (), p;") ".global .u64 methods[1] = {method};");
    ck_assert_uint_eq(made.unchecked_count, 3);
    ck_assert_uint_eq(made.site_count, 2);
    free(made.text);
}

TEST(a_pointer_that_may_be_unpacked_from_an_integer_has_no_object) {
    for (int is_packed = 0; is_packed < 2; is_packed++) {
        char body[256];
        snprintf(body, sizeof body,
                 "ld.param.u64 %%rd1, [a]; shr.u64 %%rd2, %%rd1, 16; cvta.global.u64 %%rd3, table; "
                 "selp.b64 %%rd4, %s, %%rd3, %%p1; st.u8 [%%rd4], 0;",
                 is_packed ? "%rd2" : "0");
        cuw_instrumented made = instrument_text(module_with(body));
        ck_assert(made.site_count == 1 && (made.sites->variable == NULL) == is_packed);
        free(made.text);
    }
}

static const struct {
    const char *code, *ptx;
    bool is_newer;
} pairings[] = {{"90", "90", false}, {"90", "80", true}, {"90a", "90", true}, {"86", "80", false}};

TEST_CASES(ptx_that_is_older_than_the_machine_code_is_told, TOOLKIT, CUW_COUNT(pairings)) {
    char command[512];
    size_t bytes;
    snprintf(command, sizeof command,
             "echo '__global__ void k() {}' >$WORK/k.cu && c=%s p=%s && $NVCC -gencode "
             "arch=compute_$c,code=sm_$c -gencode arch=compute_$p,code=compute_$p -fatbin "
             "$WORK/k.cu -o $WORK/image",
             pairings[_i].code, pairings[_i].ptx);
    ck_assert(cuw_fatbin_has_newer_code(images_from(command, &bytes), 90) == pairings[_i].is_newer);
}

TEST(instructions_without_a_check_are_counted) {
    const char *text = PTX_HEADER ".entry k(.param .u64 a) { .reg .b64 %rd1; .reg .b32 %r<5>;"
                                  "ld.param.u64 %rd1, [a]; ld.global.u32 %r1, [%rd1];"
                                  "tex.1d.v4.u32.s32 {%r1, %r2, %r3, %r4}, [%rd1, {%r1}];"
                                  "ldmatrix.sync.aligned.m8n8.x1.b16 {%r2}, [%rd1]; }";
    cuw_instrumented made = instrument((cuw_span){text, (int)strlen(text)});
    ck_assert_uint_eq(made.unchecked_count, 2);
    free(made.text);
}
