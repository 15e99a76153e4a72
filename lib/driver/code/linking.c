/* The driver's linker. It only collects its inputs: they are linked when its output is loaded. */
#include "driver/code/code.h"

typedef struct {
    cuw_sim_object object;
    char *output; /* The inputs so far, in the format described at SIM_LINKED_MAGIC. */
    size_t bytes; /* The size of the output, without its terminating size of 0. */
} linker;

void sim_jit_report(unsigned count, const CUjit_option *options, void **values) {
    for (unsigned i = 0; options && values && i < count; i++)
        if (options[i] == CU_JIT_WALL_TIME)
            values[i] = NULL; /* These are the bits of 0.0f. */
        else if ((options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER) &&
                 values[i])
            *(char *)values[i] = '\0';
}

/* Extends the output by that many bytes, and returns a pointer to them, or null if memory has run
 * out. */
static char *extend(linker *state, size_t bytes) {
    char *larger = cuw_heap_alloc(cuw_add(state->bytes + sizeof(size_t), bytes));
    if (!larger)
        return NULL;
    if (state->output)
        memcpy(larger, state->output, state->bytes);
    cuw_heap_free(state->output);
    state->output = larger;
    state->bytes += bytes;
    return larger + state->bytes - bytes;
}

static CUresult add_input(linker *state, const void *input, size_t bytes) {
    /* The extra byte is a NUL for PTX text. */
    size_t room = cuw_round_up(cuw_add(bytes, 1), sizeof room);
    char *at = extend(state, cuw_add(sizeof room, room));
    if (!at)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(at, &room, sizeof room);
    memcpy(at + sizeof room, input, bytes);
    return CUDA_SUCCESS;
}

static CUresult add_machine_code(linker *state, const void *image) {
    cuw_cubin *cubin = cuw_cubin_read(image, sim_architecture());
    if (!cubin)
        return CUDA_ERROR_INVALID_IMAGE;
    CUresult status = cubin->ptx_count ? CUDA_SUCCESS
                                       : sim_unsupported("the linking of machine code that was "
                                                         "compiled without -lineinfo");
    for (size_t i = 0; !status && i < cubin->ptx_count; i++)
        status = add_input(state, cubin->ptx[i], strlen(cubin->ptx[i]));
    cuw_cubin_destroy(cubin);
    return status;
}

PROVIDE(cuLinkCreate_v2)
(unsigned numOptions, CUjit_option *options, void **optionValues, CUlinkState *stateOut) {
    TRY(sim_need_context());
    NEED(stateOut);
    sim_jit_report(numOptions, options, optionValues);
    linker *made = sim_object_create(sizeof *made, CUW_SIM_LINKER, NULL);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!extend(made, sizeof SIM_LINKED_MAGIC)) {
        sim_object_destroy(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memcpy(made->output, SIM_LINKED_MAGIC, sizeof SIM_LINKED_MAGIC);
    *stateOut = sim_handle(made);
    return CUDA_SUCCESS;
}
ALIAS(cuLinkCreate, cuLinkCreate_v2);

/* Archives are ignored. An archive is nearly always libcudadevrt.a, whose functions the executor
 * itself provides or refuses. A call to any other missing function ends its kernel with a finding
 * that names the function. */
PROVIDE(cuLinkAddData_v2)
(CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name,
 unsigned numOptions, CUjit_option *options, void **optionValues) {
    linker *found;
    TRY(SIM_FIND(LINKER, state, &found));
    NEED(data && size);
    switch (type) {
    case CU_JIT_INPUT_PTX:
        return memmem(data, size, ".version", strlen(".version")) ? add_input(found, data, size)
                                                                  : CUDA_ERROR_INVALID_PTX;
    case CU_JIT_INPUT_FATBINARY:
        return add_input(found, data, size);
    case CU_JIT_INPUT_CUBIN:
        return add_machine_code(found, data);
    case CU_JIT_INPUT_LIBRARY:
        return CUDA_SUCCESS;
    default:
        return sim_unsupported("the linking of object files and of LTO IR");
    }
}
ALIAS(cuLinkAddData, cuLinkAddData_v2);

PROVIDE(cuLinkAddFile_v2)
(CUlinkState state, CUjitInputType type, const char *path, unsigned numOptions,
 CUjit_option *options, void **optionValues) {
    char *contents;
    size_t bytes;
    TRY(sim_read_file(path, &contents, &bytes));
    CUresult status = sim_cuLinkAddData_v2(state, type, contents, bytes, path, 0, NULL, NULL);
    cuw_heap_free(contents);
    return status;
}
ALIAS(cuLinkAddFile, cuLinkAddFile_v2);

PROVIDE(cuLinkComplete)(CUlinkState state, void **cubinOut, size_t *sizeOut) {
    const linker *found;
    TRY(SIM_FIND(LINKER, state, &found));
    NEED(cubinOut);
    *cubinOut = found->output;
    GIVE(sizeOut, found->bytes + sizeof(size_t));
    return CUDA_SUCCESS;
}

PROVIDE(cuLinkDestroy)(CUlinkState state) {
    linker *found;
    TRY(SIM_FIND(LINKER, state, &found));
    cuw_heap_free(found->output);
    sim_object_destroy(found);
    return CUDA_SUCCESS;
}
