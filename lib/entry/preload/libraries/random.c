/* Handles the host API of cuRAND. Without a GPU, each generator is one of the real library's host
 * generators, which need no driver and give the same sequences. */
#include "base/heap.h"
#include "entry/preload/libraries/library.h"

enum { ALLOCATION_FAILED = 102, FIRST_QUASI_RANDOM_TYPE = 200 };
/* The index of the generator's type in library_handle.settings. */
enum { GENERATOR_TYPE };

static int create_generator(library_call *call) {
    typedef int creator(uintptr_t * generator, int type);
    const struct HOOK_LAYOUT {
        uintptr_t *generator;
        int rng_type;
    } *arguments = LIBRARY_ARGUMENTS(call);
    uintptr_t *generator = arguments->generator;
    int type = arguments->rng_type;
    if (library_is_simulated())
        library_start_cuda();
    int status = library_is_simulated() ? ((creator *)(uintptr_t)library_other_function(
                                              call, "curandCreateGeneratorHost"))(generator, type)
                                        : library_forward(call);
    library_handle *handle = status ? NULL : library_handle_add(call, *generator);
    if (handle)
        handle->settings[GENERATOR_TYPE] = type;
    return status;
}

static int configure(library_call *call) {
    return library_forward(call);
}

/* An unknown generator is one that the program has created with curandCreateGeneratorHost. */
static int set_stream(library_call *call) {
    return library_handle_of(call) ? library_set_stream(call) : library_forward(call);
}

/* The numbers of one call, which are copied to the device in stream order. They are generated at
 * once, because later calls may change the generator before the stream reaches this one. */
typedef struct {
    size_t bytes;
    _Alignas(2 * sizeof(double)) char numbers[]; /* cuRAND stores them in aligned pairs. */
} generated;

static const char *store_numbers(const void *arguments, const uintptr_t *hosts) {
    const generated *made = arguments;
    if (made->bytes)
        memcpy((void *)hosts[0], made->numbers, made->bytes);
    return NULL;
}

/* A dry run needs only the status. For a pseudo-random generator that depends only on whether the
 * count is even, so two or three numbers are enough. */
static size_t count_to_generate(const library_handle *handle, size_t count) {
    return library_computes() || handle->settings[GENERATOR_TYPE] >= FIRST_QUASI_RANDOM_TYPE
               ? count
               : cuw_min(count, 2 + count % 2);
}

typedef struct HOOK_LAYOUT {
    uintptr_t generator, outputPtr;
    size_t n;
} generate_arguments;

static int generate_on_host(library_call *call, const library_handle *handle,
                            library_description *work, size_t element_bytes) {
    library_call on_host = *call;
    generate_arguments *arguments = LIBRARY_ARGUMENTS(&on_host);
    arguments->n = count_to_generate(handle, arguments->n);
    size_t bytes = cuw_bytes(arguments->n, element_bytes);
    generated *made = cuw_heap_alloc(cuw_add(sizeof *made, bytes));
    if (!made)
        return ALLOCATION_FAILED;
    made->bytes = bytes;
    arguments->outputPtr = (uintptr_t)made->numbers;
    work->arguments = made;
    work->argument_bytes = sizeof *made + bytes;
    int status = library_forward(&on_host);
    status = status ? status : library_work(call, work);
    cuw_heap_free(made);
    return status;
}

static int generate(library_call *call) {
    const generate_arguments *arguments = LIBRARY_ARGUMENTS(call);
    const library_handle *handle = library_handle_of(call);
    if (!handle)
        return library_forward(call);
    size_t element_bytes = (size_t) * (const int *)call->function->row->detail,
           count = arguments->n;
    cuw_library_operand output = {
        "outputPtr", cuw_region_linear(arguments->outputPtr, cuw_bytes(count, element_bytes)),
        CUW_OPERAND_IS_WRITTEN, .sizes = {{"n", (int64_t)count}}};
    library_description work = {handle->stream, 1, &output, .compute = store_numbers};
    return library_is_simulated() ? generate_on_host(call, handle, &work, element_bytes)
                                  : library_work(call, &work);
}

const library_row library_random_rows[] = {
#define ROW(...) {__VA_ARGS__},
#include "entry/preload/libraries/random.def"
    {0}};
