/* What is read from machine code agrees with its source, and with what the compiler prints. */
#include "base/heap.h"
#include "ptx/binary/cubin.h"
#include "ptx/binary/fatbin.h"
#include "ptx/execute/program.h"
#include "ptx/sample.h"
#include "support/shell.h"
#include <elf.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

static const char source[] =
    "__device__ int plain[5]; __device__ double filled[3] = {1};\n"
    "static __device__ char hidden[7]; __constant__ float table[9]; __managed__ long both[2];\n"
    "struct mixed { char c; double d[3]; }; struct large { char c[5000]; };\n"
    "__device__ __forceinline__ int inner(int *p) { return p[3]; }\n"
    "__device__ __forceinline__ int outer(int *p) {\n"
    "    return inner(p + *p); }\n"
    "__device__ __noinline__ int deep(int i) { volatile int l[40]; l[i] = 1; return l[i / 2]; }\n"
    "extern \"C\" {\n"
    "__global__ void none() {}\n"
    "__global__ void takes(char a, mixed b, short c, int *p) {\n"
    "    *p = a + b.d[0] + plain[c] + filled[c] + hidden[c]++ + table[c] + both[c];\n"
    "    p[9] = (size_t)\"literal\"; }\n"
    "__global__ void wide(int *p, large l, int i) { *p = l.c[i]; }\n"
    "__global__ void __launch_bounds__(128) bounded(int *p) {\n"
    "    __shared__ int s[100];\n"
    "    s[threadIdx.x] = outer(p);\n"
    "    __syncthreads();\n"
    "    p[1] = s[7]; }\n"
    "__global__ void dynamic(int *p) { extern __shared__ int d[]; d[threadIdx.x] = *p; }\n"
    "__global__ void calls(int *p) { *p = deep(*p); }\n"
    "#if __CUDA_ARCH__ >= 900\n"
    "__global__ void __cluster_dims__(2, 3, 1) clustered() {}\n"
    "#if __CUDACC_VER_MAJOR__ >= 13\n"
    "__global__ void __block_size__((32, 2, 1), (4, 1, 1)) sized() {}\n"
    "#endif\n"
    "#endif\n"
    "}\n";

typedef struct {
    char *data;
    size_t bytes;
    const char *log; /* valid until the next command */
} image;

/* Runs the command in a folder that has k.cu, and reads the file "image" that it makes. */
static image build(const char *command) {
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/cubin.%d", getenv("BUILD"), getpid());
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(source, file) >= 0 && !fclose(file));
    outcome ran = shell("cd $WORK && mv %s k.cu && %s && mv image %s", path, command, path);
    ASSERT_STATUS(ran, 0);
    image made = {cuw_arena_alloc(&test_arena, CUW_MIB, 1), .log = ran.output};
    ck_assert_ptr_nonnull(file = fopen(path, "r"));
    made.bytes = fread(made.data, 1, CUW_MIB - 1, file);
    fclose(file);
    remove(path);
    return made;
}

/* Wipes the image, to show that the result does not need it. */
static cuw_cubin *consume(image made) {
    cuw_cubin *cubin = cuw_cubin_read(made.data, 90);
    ck_assert_ptr_nonnull(cubin);
    memset(made.data, 0, made.bytes);
    return cubin;
}

static const cuw_cubin_kernel *kernel_of(const cuw_cubin *cubin, const char *name) {
    const cuw_cubin_kernel *kernel = cuw_cubin_find_kernel(cubin, name);
    ck_assert_msg(kernel, "no kernel %s", name);
    return kernel;
}

/* The number before `unit` in ptxas's line about the kernel, or 0. */
static size_t printed(const char *log, const char *kernel, const char *unit) {
    char heading[64];
    snprintf(heading, sizeof heading, "entry function '%s'", kernel);
    ASSERT_HAS(log, heading);
    const char *line = strstr(strstr(log, heading), "Used "), *at = strstr(line, unit);
    if (!at || at > strchr(line, '\n'))
        return 0;
    while (at[-1] != ' ')
        at--;
    return strtoul(at, NULL, 10);
}

static void assert_parameters(const cuw_cubin_kernel *kernel, const char *wanted) {
    char found[128];
    cuw_text text = cuw_text_over(found, sizeof found);
    for (size_t i = 0; i < kernel->parameter_count; i++)
        cuw_text_add(&text, "%zu+%zu ", kernel->parameters[i].offset, kernel->parameters[i].bytes);
    cuw_text_add(&text, "of %zu", kernel->parameter_bytes);
    ck_assert_str_eq(found, wanted);
}

/* Looks at the end of each name, because -rdc puts a prefix on those of static variables. */
static void assert_variable(const cuw_cubin *cubin, const char *name, size_t bytes, bool managed) {
    for (size_t i = 0; i < cubin->variable_count; i++) {
        const cuw_cubin_variable *at = &cubin->variables[i];
        if (!strcmp(at->name + cuw_max(strlen(at->name), strlen(name)) - strlen(name), name)) {
            ck_assert(at->bytes == bytes && at->is_managed == managed);
            return;
        }
    }
    ck_abort_msg("no variable %s", name);
}

static void assert_describes_source(const cuw_cubin *cubin) {
    assert_parameters(kernel_of(cubin, "none"), "of 0");
    assert_parameters(kernel_of(cubin, "takes"), "0+1 8+32 40+2 48+8 of 56");
    assert_parameters(kernel_of(cubin, "wide"), "0+8 8+5000 5008+4 of 5012");
    ck_assert_uint_eq(kernel_of(cubin, "bounded")->most_threads, 128);
    ck_assert_uint_eq(kernel_of(cubin, "bounded")->shared_bytes, 400);
    ck_assert_uint_eq(kernel_of(cubin, "dynamic")->most_threads, 0);
    ck_assert_uint_eq(kernel_of(cubin, "dynamic")->shared_bytes, 0);
    ck_assert(!cuw_cubin_find_kernel(cubin, "_Z4deepi"));
    ck_assert_uint_eq(cubin->variable_count, 5);
    assert_variable(cubin, "plain", 20, false);
    assert_variable(cubin, "filled", 24, false);
    assert_variable(cubin, "hidden", 7, false);
    assert_variable(cubin, "table", 36, false);
    assert_variable(cubin, "both", 16, true);
}

static const char *const architectures[] = {"sm_75", "sm_90",
                                            "$($NVCC --list-gpu-code | sort -V | tail -n 1)"};

TEST_CASES(a_cubins_figures_are_those_of_ptxas, TOOLKIT, CUW_COUNT(architectures)) {
    char text[256];
    snprintf(text, sizeof text, "$NVCC -cubin -arch=%s -Xptxas -v k.cu -o image",
             architectures[_i]);
    image made = build(text);
    cuw_cubin *cubin = consume(made);
    snprintf(text, sizeof text, "for 'sm_%d'", cubin->architecture);
    ASSERT_HAS(made.log, text);
    for (const cuw_cubin_kernel *at = cubin->kernels; at < cubin->kernels + cubin->kernel_count;
         at++) {
        ck_assert_uint_eq(at->registers, printed(made.log, at->name, " registers"));
        ck_assert_uint_eq(at->shared_bytes, printed(made.log, at->name, " bytes smem"));
    }
    ck_assert_uint_eq(kernel_of(cubin, "calls")->local_bytes, 160);
    ck_assert_uint_eq(kernel_of(cubin, "bounded")->local_bytes, 0);
    assert_describes_source(cubin);
    ck_assert_uint_eq(cubin->ptx_count, 0);
    cuw_cubin_destroy(cubin);
}

TEST_NEEDING(a_cubin_tells_the_required_shapes, TOOLKIT) {
    image made = build("$NVCC --version && $NVCC -cubin -arch=sm_90 k.cu -o image");
    cuw_cubin *cubin = consume(made);
    const cuw_cubin_kernel *kernel = kernel_of(cubin, "clustered");
    ck_assert_mem_eq(kernel->required_cluster, ((unsigned[]){2, 3, 1}), sizeof(unsigned[3]));
    ck_assert(!*kernel->required_block && !kernel->blocks_are_clusters);
    ck_assert(!*kernel_of(cubin, "bounded")->required_cluster);
    if (!strstr(made.log, "release 12")) {
        kernel = kernel_of(cubin, "sized");
        ck_assert_mem_eq(kernel->required_block, ((unsigned[]){32, 2, 1}), sizeof(unsigned[3]));
        ck_assert(*kernel->required_cluster == 4 && kernel->blocks_are_clusters);
    }
    cuw_cubin_destroy(cubin);
}

#define RELOCATABLE "$NVCC -cubin -arch=sm_90 -rdc=true -lineinfo "
#define LINKED                                                               \
    "echo '__global__ void other(int *p) { *p = 1; }' >o.cu && " RELOCATABLE \
    "o.cu && " RELOCATABLE "k.cu && $NVCC -dlink -cubin -arch=sm_90 o.cubin k.cubin -o image"

TEST_CASES(a_relocatable_cubin_is_read_before_and_after_linking, TOOLKIT, 2) {
    cuw_cubin *cubin = consume(build(_i ? LINKED : RELOCATABLE "k.cu -o image"));
    assert_describes_source(cubin);
    ck_assert_uint_eq(cubin->ptx_count, 1 + _i);
    /* Only the linker adds the frame of the function that is called. */
    ck_assert((kernel_of(cubin, "calls")->local_bytes >= 160) == _i);
    cuw_cubin_destroy(cubin);
}

typedef struct {
    uint32_t magic, version;
    const void *data;
    const void *const *units;
} wrapper;

enum { WRAPPER_MAGIC = 0x466243b1 };

static int architecture_read(const void *from, int device) {
    cuw_cubin *cubin = cuw_cubin_read(from, device);
    int architecture = cubin ? cubin->architecture : 0;
    if (cubin)
        assert_describes_source(cubin);
    cuw_cubin_destroy(cubin);
    return architecture;
}

TEST_CASES(a_fat_binary_gives_the_cubin_that_runs_or_the_nearest, TOOLKIT, 2) {
    char command[256];
    snprintf(command, sizeof command,
             "$NVCC -fatbin %s -gencode arch=compute_80,code=sm_80 -gencode "
             "arch=compute_80,code=sm_89 k.cu -o image",
             _i ? "-Xfatbin -compress-all" : "--no-compress");
    image made = build(command);
    ck_assert_int_eq(architecture_read(made.data, 87), 80);
    ck_assert_int_eq(architecture_read(made.data, 89), 89);
    ck_assert_int_eq(architecture_read(made.data, 75), 80);
    wrapper wrapped = {WRAPPER_MAGIC, 1, made.data};
    ck_assert_int_eq(architecture_read(&wrapped, 120), 89);
    ck_assert_uint_eq(cuw_fatbin_bytes(made.data), made.bytes);
    ck_assert_uint_eq(cuw_fatbin_bytes(&wrapped), made.bytes);
    ck_assert_int_eq(cuw_fatbin_oldest_ptx(made.data), 0);
}

enum { ONE_ARCHITECTURE = 0x100000, ONE_FAMILY = 0x200000 };

typedef struct {
    uint32_t architecture, flags;
    char text[8];
} ptx_entry;

/* A fat binary of entries of PTX, up to one whose architecture is 0. */
static const void *fatbin_of(const ptx_entry *entries) {
    enum { HEADER_WORDS = 4, ENTRY_WORDS = 18 };
    uint32_t *words = cuw_arena_alloc(&test_arena, 256, sizeof *words), *at = words + HEADER_WORDS;
    for (; entries->architecture; entries++, at += ENTRY_WORDS) {
        at[0] = 1, at[1] = 64, at[2] = sizeof entries->text;
        at[7] = entries->architecture, at[10] = entries->flags;
        memcpy(at + 16, entries->text, sizeof entries->text);
    }
    words[0] = 0xba55ed50, words[1] = 16 << 16 | 1;
    words[2] = (at - words - HEADER_WORDS) * sizeof *words;
    return words;
}

TEST(an_image_without_a_cubin_gives_nothing) {
    ck_assert(!cuw_cubin_read(fatbin_of((ptx_entry[]){{90}, {0}}), 90));
    ck_assert(!cuw_cubin_read(PTX_HEADER, 90) && !cuw_cubin_read("", 90));
    ck_assert(!cuw_fatbin_bytes(PTX_HEADER) && !cuw_fatbin_oldest_ptx(PTX_HEADER));
}

TEST(the_oldest_ptx_of_a_linked_image_suits_all_its_units) {
    const void *units[] = {fatbin_of((ptx_entry[]){{90}, {75}, {80}, {0}}),
                           fatbin_of((ptx_entry[]){{86}, {90}, {0}}), fatbin_of((ptx_entry[]){{0}}),
                           NULL};
    ck_assert_int_eq(cuw_fatbin_oldest_ptx(units[0]), 75);
    ck_assert_int_eq(cuw_fatbin_oldest_ptx(&(wrapper){WRAPPER_MAGIC, 2, units[2], units}), 86);
}

static const struct {
    int device;
    const char *text;
} choices[] = {{90, "90"},    {100, "100a"}, {103, "100f"},    {110, "100"},
               {120, "120a"}, {121, "100"},  {INT_MAX, "120a"}};

TEST_CASES(ptx_for_one_architecture_or_family_is_found_only_there, 0, CUW_COUNT(choices)) {
    const void *fatbin = fatbin_of((ptx_entry[]){{90, 0, "90"},
                                                 {100, 0, "100"},
                                                 {100, ONE_FAMILY, "100f"},
                                                 {100, ONE_ARCHITECTURE, "100a"},
                                                 {120, ONE_ARCHITECTURE, "120a"},
                                                 {0}});
    ck_assert_str_eq(cuw_fatbin_ptx(&test_arena, fatbin, choices[_i].device).at, choices[_i].text);
}

static const char *string_of(const cuw_ptx_module *module, const char *key, size_t length) {
    for (const cuw_ptx_string *at = module->strings; at < module->strings + module->string_count;
         at++)
        if ((size_t)at->key.length == length && !memcmp(at->key.at, key, length))
            return at->text;
    return "";
}

static void add_place(cuw_text *to, const cuw_ptx_module *module, unsigned location, bool names) {
    for (; location; location = module->locations[location].inlined_at) {
        const cuw_ptx_location *at = &module->locations[location];
        char file[16];
        size_t length = (size_t)snprintf(file, sizeof file, "%u", at->file);
        cuw_text_add(to, " %s:%u", basename(string_of(module, file, length)), at->line);
        if (names && at->inlined_at)
            cuw_text_add(to, " in %s", string_of(module, at->function.at, at->function.length));
    }
}

/* Lists the loads and stores of the kernel "bounded", each with its source lines. */
static const char *accesses_in(const char *ptx, bool names) {
    cuw_ptx_module module = {0};
    cuw_text list = cuw_text_over(cuw_arena_alloc(&test_arena, 4096, 1), 4096);
    ck_assert_str_eq(try_parse(ptx, &module), "");
    for (const cuw_ptx_item *item = module.items; item < module.items + module.item_count; item++) {
        const cuw_ptx_function *in = item->function;
        for (size_t i = 0; in && cuw_span_is(in->name, "bounded") && i < in->statement_count; i++) {
            const cuw_ptx_statement *at = &in->statements[i];
            if ((!cuw_span_is(at->opcode, "ld") && !cuw_span_is(at->opcode, "st")) ||
                !strncmp(at->modifiers.at, ".param", 6))
                continue;
            cuw_text_add(&list, "\n%.*s", CUW_SPAN(at->opcode));
            add_place(&list, &module, at->location, names);
        }
    }
    return list.data;
}

static const struct {
    const char *cubin, *ptx;
    bool has_names;
} with_lines[] = {
    {"$NVCC -cubin -arch=sm_90 -lineinfo k.cu -o image", "-arch=sm_90 -lineinfo", true},
    {"$NVCC -cubin -arch=sm_75 -lineinfo k.cu -o image", "-arch=sm_75 -lineinfo", true},
    {"$NVCC -cubin -arch=sm_90 -G k.cu -o image", "-arch=sm_90 -G", true},
    {LINKED, "-arch=sm_90 -lineinfo -rdc=true", false}};

TEST_CASES(the_ptx_in_a_cubin_loads_and_has_its_source_lines, TOOLKIT, CUW_COUNT(with_lines)) {
    char text[CUW_PROGRAM_ERROR_BYTES];
    snprintf(text, sizeof text, "$NVCC -ptx %s k.cu -o image", with_lines[_i].ptx);
    const char *wanted = accesses_in(build(text).data, with_lines[_i].has_names);
    ASSERT_HAS(wanted, "ld k.cu:4");
    cuw_cubin *cubin = consume(build(with_lines[_i].cubin));
    const char *ptx = cubin->ptx[!strstr(*cubin->ptx, "bounded")];
    ck_assert_str_eq(accesses_in(ptx, with_lines[_i].has_names), wanted);
    cuw_program *program = cuw_program_load(ptx, 90, 0, text);
    ck_assert_msg(program, "%s", text);
    ck_assert_uint_eq(cuw_program_find_kernel(program, "takes")->parameter_bytes, 56);
    cuw_program_destroy(program);
    cuw_cubin_destroy(cubin);
}

TEST_NEEDING(a_cubin_that_is_cut_short_is_refused, TOOLKIT) {
    image made = build("$NVCC -cubin -arch=sm_90 k.cu -o image");
    char *pages = mmap(NULL, 2 * CUW_MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    ck_assert(pages != MAP_FAILED && !mprotect(pages + CUW_MIB, CUW_MIB, PROT_NONE));
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)made.data;
    size_t needed = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    const size_t cuts[] = {8, sizeof *header, header->e_shoff, needed - 1, needed};
    for (size_t i = 0; i < CUW_COUNT(cuts); i++) {
        const char *copy = memcpy(pages + CUW_MIB - cuts[i], made.data, cuts[i]);
        ck_assert_int_eq(architecture_read(copy, 90), cuts[i] == needed ? 90 : 0);
    }
    munmap(pages, 2 * CUW_MIB);
}

TEST_NEEDING(a_cubin_is_not_read_when_memory_runs_out, TOOLKIT) {
    image made = build("$NVCC -cubin -arch=sm_90 -lineinfo k.cu -o image");
    for (long nth = 1, left = 0; !left; nth++) {
        cuw_heap_fail_nth(nth);
        cuw_cubin *cubin = cuw_cubin_read(made.data, 90);
        left = cuw_heap_fail_nth(0);
        ck_assert(!cubin == !left);
        cuw_cubin_destroy(cubin);
    }
}
