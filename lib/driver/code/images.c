/* Reads the images that programs load: PTX, machine code, fat binaries, and our linker's output. */
#include "base/kernel_mode.h"
#include "base/text/files.h"
#include "base/text/names.h"
#include "driver/code/code.h"
#include "ptx/binary/fatbin.h"
#include <stdio.h>

/* `units` is a null-terminated array of images, each in any form that cuw_program_load accepts. */
static void read_units(sim_library *library, const void *const *units, int architecture) {
    cuw_fatbin_wrapper linked = cuw_fatbin_wrap(units);
    library->program =
        cuw_program_load(&linked, architecture, cuw_sim_active_listener->watches(), library->error);
}

static const void *next_input(const char **at) {
    size_t bytes;
    memcpy(&bytes, *at, sizeof bytes);
    const char *input = *at + sizeof bytes;
    *at = input + bytes;
    return bytes ? input : NULL;
}

static void read_linked(sim_library *library, const char *inputs) {
    size_t count = 0;
    for (const char *at = inputs; next_input(&at);)
        count++;
    const void **units = cuw_heap_alloc((count + 1) * sizeof *units);
    for (size_t i = 0; units && i < count; i++)
        units[i] = next_input(&inputs);
    if (units)
        read_units(library, units, sim_architecture());
    cuw_heap_free(units);
}

/* With -lineinfo or -G, machine code carries the PTX that it was compiled from. */
static void read_carried_ptx(sim_library *library) {
    const cuw_cubin *cubin = library->cubin;
    const void **units = cuw_heap_alloc((cubin->ptx_count + 1) * sizeof *units);
    if (units)
        read_units(library, memcpy(units, cubin->ptx, cubin->ptx_count * sizeof *units),
                   sim_architecture());
    cuw_heap_free(units);
}

static bool lacks_ptx(const sim_library *library) {
    return !library->program && !*library->error;
}

static void read_ptx(sim_library *library, const void *image) {
    unsigned watches = cuw_sim_active_listener->watches();
    library->program = cuw_program_load(image, sim_architecture(), watches, library->error);
    if (lacks_ptx(library) && cuw_fatbin_oldest_ptx(image))
        library->program =
            cuw_program_load(image, cuw_fatbin_oldest_ptx(image), watches, library->error);
    if (lacks_ptx(library) && library->cubin && library->cubin->ptx_count)
        read_carried_ptx(library);
}

/* If kernels are skipped, the PTX is not read where there is machine code, which has all that is
 * needed and is quicker to read. */
static void read_image(sim_library *library) {
    const char *image = library->image;
    if (!image)
        return;
    library->image = NULL;
    if (!strncmp(image, SIM_LINKED_MAGIC, sizeof SIM_LINKED_MAGIC)) {
        read_linked(library, image + sizeof SIM_LINKED_MAGIC);
        return;
    }
    library->cubin = cuw_cubin_read(image, sim_architecture());
    if (cuw_mode()->runs_kernels || !library->cubin)
        read_ptx(library, image);
}

CUresult sim_refuse_without_ptx(const sim_library *library, const char *name) {
    return sim_refuse(CUDA_ERROR_NO_BINARY_FOR_GPU,
                      (cuw_report){*library->error ? CUW_CAUSE_BAD_PTX : CUW_CAUSE_NO_PTX,
                                   .name = name, .detail = library->error});
}

CUresult sim_library_load(const void *image, sim_library **library) {
    NEED(image);
    sim_library *made = *library = cuw_heap_alloc(sizeof *made);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    made->image = image;
    int oldest = cuw_fatbin_oldest_ptx(image);
    sim_architecture_require(oldest ? oldest : cuw_fatbin_architecture(image, 0));
    if (cuw_fatbin_is_wrapper(image))
        return CUDA_SUCCESS;
    read_image(made);
    if (made->cubin || !*made->error)
        return CUDA_SUCCESS;
    CUresult status = sim_refuse_in_words(
        cuw_fatbin_bytes(image) || strstr(image, ".version") ? CUDA_ERROR_INVALID_PTX
                                                             : CUDA_ERROR_INVALID_IMAGE,
        (cuw_report){CUW_CAUSE_BAD_PTX, .name = "a module"}, "%s", made->error);
    cuw_heap_free(made);
    return status;
}

CUresult sim_read_file(const char *path, char **contents, size_t *bytes) {
    bool was_opened;
    NEED(path);
    if ((*contents = cuw_files_read(path, bytes, &was_opened)))
        return CUDA_SUCCESS;
    return was_opened ? CUDA_ERROR_INVALID_IMAGE : CUDA_ERROR_FILE_NOT_FOUND;
}

CUresult sim_library_load_file(const char *path, sim_library **library) {
    char *image;
    size_t bytes;
    TRY(sim_read_file(path, &image, &bytes));
    CUresult status = cuw_fatbin_is_wrapper(image) || cuw_fatbin_bytes(image) > bytes
                          ? CUDA_ERROR_INVALID_IMAGE
                          : sim_library_load(image, library);
    cuw_heap_free(image);
    return status;
}

/* The parameters are laid out as the executor expects them. */
static bool describe_by_ptx(cuw_cubin_kernel *traits, const cuw_program_kernel *code,
                            bool has_machine_code) {
    if (!has_machine_code) {
        *traits = (cuw_cubin_kernel){
            traits->name, .shared_bytes = code->shared_bytes, .local_bytes = code->local_bytes,
            .most_threads = code->most_threads, .blocks_are_clusters = code->blocks_are_clusters};
        memcpy(traits->required_block, code->required_block, sizeof code->required_block);
        memcpy(traits->required_cluster, code->required_cluster, sizeof code->required_cluster);
    }
    traits->parameter_count = code->parameter_count;
    traits->parameter_bytes = code->parameter_bytes;
    traits->parameters = cuw_heap_alloc((code->parameter_count + 1) * sizeof *traits->parameters);
    for (size_t i = 0; traits->parameters && i < code->parameter_count; i++)
        traits->parameters[i] =
            (struct cuw_cubin_parameter){code->parameters[i].offset, code->parameters[i].bytes};
    return traits->parameters;
}

/* If the library cannot be read at all, any name is accepted, because the kernel may be in the
 * unreadable PTX. The problem is reported when the kernel is about to run. */
CUresult sim_library_kernel(sim_library *library, const char *name, sim_kernel **kernel) {
    NEED(name);
    read_image(library);
    HASH_FIND_STR(library->kernels, name, *kernel);
    if (*kernel)
        return CUDA_SUCCESS;
    const cuw_cubin_kernel *compiled =
        library->cubin ? cuw_cubin_find_kernel(library->cubin, name) : NULL;
    const cuw_program_kernel *code =
        library->program ? cuw_program_find_kernel(library->program, name) : NULL;
    if (!compiled && !code && (library->cubin || library->program))
        return CUDA_ERROR_NOT_FOUND;
    sim_kernel *made = sim_object_create(sizeof *made, CUW_SIM_KERNEL, NULL);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    made->library = library;
    made->traits = compiled ? *compiled : (cuw_cubin_kernel){0};
    made->traits.name = cuw_names_intern(name, CUW_LONGEST_SYMBOL);
    made->code = cuw_mode()->runs_kernels ? code : NULL;
    if (!code || describe_by_ptx(&made->traits, code, compiled))
        HASH_ADD_KEYPTR(hh, library->kernels, made->traits.name, strlen(made->traits.name), made);
    if (!made->hh.tbl) {
        sim_object_destroy(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *kernel = made;
    return CUDA_SUCCESS;
}

const char *sim_library_kernel_name(sim_library *library, size_t index) {
    read_image(library);
    if (library->program)
        return cuw_program_kernel_name(library->program, index);
    return library->cubin && index < library->cubin->kernel_count
               ? library->cubin->kernels[index].name
               : NULL;
}

cuw_cubin_variable sim_library_variable(sim_library *library, size_t index) {
    read_image(library);
    const cuw_ptx_symbol *symbol =
        library->program ? cuw_program_variable(library->program, index) : NULL;
    if (symbol)
        return (cuw_cubin_variable){cuw_names_intern(symbol->name.at, (size_t)symbol->name.length),
                                    symbol->bytes, symbol->is_managed};
    return !library->program && library->cubin && index < library->cubin->variable_count
               ? library->cubin->variables[index]
               : (cuw_cubin_variable){0};
}

size_t sim_library_constant_bytes(const sim_library *library) {
    const cuw_ptx_symbol *symbol;
    size_t bytes = 0;
    for (size_t i = 0; library->program && (symbol = cuw_program_variable(library->program, i));
         i++)
        if (symbol->space == CUW_PTX_CONST)
            bytes = cuw_round_up(bytes, symbol->alignment) + symbol->bytes;
    return bytes;
}
