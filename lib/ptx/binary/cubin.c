/* Reads kernels and variables from a cubin. The ELF symbol table names them. Each kernel has a code
 * section, and its attribute and shared memory sections refer to that section by sh_info. A further
 * attribute section, .nv.info, covers the whole file and identifies functions by symbol index.
 * NVIDIA does not document the constants used here, so the tests compare the results with what
 * ptxas prints. */
#include "ptx/binary/cubin.h"
#include "base/heap.h"
#include "base/reach.h"
#include "ptx/binary/cubin_reader.h"
#include "ptx/binary/fatbin.h"

#define UNKNOWN_STACK UINT32_MAX /* The stack size of a recursive kernel. */

enum { SECTION_ATTRIBUTES = SHT_LOPROC, UNLINKED_VARIABLE = STT_LOPROC };
enum { SYMBOL_MANAGED = 4, SYMBOL_KERNEL = 0x10 }; /* Flags in st_other. */
enum { FORMAT_SIZED = 4 };
enum {
    MOST_THREADS = 0x05,
    REQUIRED_BLOCK = 0x10,
    FRAME_BYTES = 0x11,
    STACK_BYTES = 0x12,
    PARAMETER = 0x17,
    PARAMETER_BYTES = 0x19,
    REGISTERS = 0x2f,
    REQUIRED_CLUSTER = 0x3d,
    LARGE_PARAMETER = 0x45,
    BLOCKS_ARE_CLUSTERS = 0x5b
};

typedef struct {
    cuw_cubin cubin; /* The first member, so that a cuw_cubin pointer can be cast to owned_cubin. */
    cuw_arena arena;
} owned_cubin;

/* Sections and symbols */

/* A section count that is too large for the ELF header is stored in the first section header. */
static size_t count_sections(cuw_cursor file, const Elf64_Ehdr *header) {
    Elf64_Shdr first = {0};
    if (header->e_shnum)
        return header->e_shnum;
    file = cuw_cursor_from(file, header->e_shoff);
    cuw_cursor_copy(&file, &first, sizeof first);
    return first.sh_size;
}

static void read_header(reader *in) {
    enum { ABI_OF_CUDA_13 = 8 };
    const Elf64_Ehdr *header = &in->header;
    cuw_cursor start = in->file;
    require(in, cuw_cursor_copy(&start, &in->header, sizeof in->header) &&
                    !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
                    header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_CUDA);
    bool is_new = header->e_ident[EI_ABIVERSION] >= ABI_OF_CUDA_13;
    in->cubin->architecture = (uint8_t)(is_new ? header->e_flags >> 8 : header->e_flags);
}

static void read_sections(reader *in) {
    cuw_cursor table = cuw_cursor_from(in->file, in->header.e_shoff);
    in->section_count = count_sections(in->file, &in->header);
    require(in, in->section_count <= table.left / sizeof(Elf64_Shdr));
    in->sections = cuw_arena_alloc(&in->scratch, in->section_count, sizeof *in->sections);
    for (size_t i = 0; i < in->section_count; i++)
        cuw_cursor_copy(&table, &in->sections[i].header, sizeof(Elf64_Shdr));
    size_t index = in->header.e_shstrndx == SHN_XINDEX ? section_at(in, 0)->header.sh_link
                                                       : in->header.e_shstrndx;
    string_table names = copy_strings(&in->scratch, contents(in, section_at(in, index)));
    for (size_t i = 0; i < in->section_count; i++)
        in->sections[i].name = string_at(in, names, in->sections[i].header.sh_name);
}

static void read_symbols(reader *in) {
    const section *symbols = section_named(in, ".symtab");
    require(in, symbols);
    cuw_cursor table = contents(in, symbols);
    cuw_cursor large_indices = contents(in, section_named(in, ".symtab_shndx"));
    string_table names =
        copy_strings(in->kept, contents(in, section_at(in, symbols->header.sh_link)));
    in->symbol_count = table.left / sizeof(Elf64_Sym);
    in->symbols = cuw_arena_alloc(&in->scratch, in->symbol_count, sizeof *in->symbols);
    for (symbol *at = in->symbols; at < in->symbols + in->symbol_count; at++) {
        cuw_cursor_copy(&table, &at->entry, sizeof at->entry);
        size_t index = at->entry.st_shndx, large_index = cuw_cursor_number(&large_indices, 4);
        /* In a file with enough sections, ptxas uses SHN_COMMON as an ordinary section index. */
        at->section = index == SHN_XINDEX ? large_index : index < in->section_count ? index : 0;
        at->name = string_at(in, names, at->entry.st_name);
    }
}

/* Kernels and variables */

static bool is_kernel(const symbol *at) {
    return ELF64_ST_TYPE(at->entry.st_info) == STT_FUNC && at->entry.st_other & SYMBOL_KERNEL &&
           at->section;
}

static void list_kernels(reader *in) {
    cuw_cubin *cubin = in->cubin;
    size_t count = 0;
    for (size_t i = 0; i < in->symbol_count; i++)
        count += is_kernel(&in->symbols[i]);
    cubin->kernels = cuw_arena_alloc(in->kept, count, sizeof *cubin->kernels);
    for (const symbol *at = in->symbols; at < in->symbols + in->symbol_count; at++)
        if (is_kernel(at)) {
            cuw_cubin_kernel *kernel = &cubin->kernels[cubin->kernel_count++];
            kernel->name = at->name;
            section_at(in, at->section)->kernel = kernel;
        }
}

/* The compiler's own variables, such as string literals, have names that start with $ or a dot. */
static bool is_variable(reader *in, const symbol *at) {
    int type = ELF64_ST_TYPE(at->entry.st_info);
    if ((type != STT_OBJECT && type != UNLINKED_VARIABLE) || strchr("$.", *at->name))
        return false;
    const char *place = section_at(in, at->section)->name;
    return cuw_starts_with(place, ".nv.global") || !strcmp(place, ".nv.constant3");
}

static void list_variables(reader *in) {
    for (const symbol *at = in->symbols; at < in->symbols + in->symbol_count; at++)
        if (is_variable(in, at))
            *CUW_APPEND(in->kept, in->cubin->variables, in->cubin->variable_count) =
                (cuw_cubin_variable){at->name, at->entry.st_size,
                                     at->entry.st_other & SYMBOL_MANAGED};
}

typedef struct {
    uint8_t format, kind;
    uint16_t value; /* The value or, in FORMAT_SIZED, the number of bytes that follow. */
    uint32_t words[3];
} attribute;

static bool next_attribute(reader *in, cuw_cursor *list, attribute *to) {
    *to = (attribute){0};
    if (!cuw_cursor_copy(list, to, offsetof(attribute, words)))
        return false;
    if (to->format == FORMAT_SIZED) {
        require(in, to->value <= list->left);
        cuw_cursor data = cuw_cursor_take(list, to->value);
        cuw_cursor_copy(&data, to->words, cuw_min(data.left, sizeof to->words));
    }
    return true;
}

static bool is_parameter(const attribute *at) {
    return at->kind == PARAMETER || at->kind == LARGE_PARAMETER;
}

static void read_parameters(reader *in, cuw_cubin_kernel *kernel, cuw_cursor list) {
    attribute at;
    size_t count = 0;
    for (cuw_cursor all = list; next_attribute(in, &all, &at);)
        count += is_parameter(&at);
    kernel->parameters = cuw_arena_alloc(in->kept, count, sizeof *kernel->parameters);
    kernel->parameter_count = count;
    while (next_attribute(in, &list, &at))
        if (is_parameter(&at)) {
            size_t number = (uint16_t)at.words[1], offset = at.words[1] >> 16;
            size_t bytes = at.kind == PARAMETER ? at.words[2] >> 18 : (uint16_t)at.words[2];
            require(in, number < count);
            kernel->parameters[number] = (struct cuw_cubin_parameter){offset, bytes};
        }
}

static void read_kernel_attributes(reader *in, cuw_cubin_kernel *kernel, cuw_cursor list) {
    read_parameters(in, kernel, list);
    for (attribute at; next_attribute(in, &list, &at);)
        if (at.kind == PARAMETER_BYTES)
            kernel->parameter_bytes = at.value;
        else if (at.kind == MOST_THREADS)
            kernel->most_threads = (size_t)at.words[0] * at.words[1] * at.words[2];
        else if (at.kind == REQUIRED_BLOCK)
            memcpy(kernel->required_block, at.words, sizeof at.words);
        else if (at.kind == REQUIRED_CLUSTER)
            memcpy(kernel->required_cluster, at.words, sizeof at.words);
        else if (at.kind == BLOCKS_ARE_CLUSTERS)
            kernel->blocks_are_clusters = true;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        require(in, kernel->parameters[i].offset + kernel->parameters[i].bytes <=
                        kernel->parameter_bytes);
}

/* Reads register counts and stack sizes. A device function may share its caller's section, so the
 * symbol, not the section, tells whether an attribute belongs to a kernel. */
static void read_file_attributes(reader *in, cuw_cursor list) {
    for (attribute at; next_attribute(in, &list, &at);) {
        if (at.kind != REGISTERS && at.kind != FRAME_BYTES && at.kind != STACK_BYTES)
            continue;
        const symbol *function = symbol_at(in, at.words[0]);
        if (!is_kernel(function))
            continue;
        cuw_cubin_kernel *kernel = in->sections[function->section].kernel;
        if (at.kind == REGISTERS)
            kernel->registers = at.words[1];
        else if (at.words[1] != UNKNOWN_STACK)
            kernel->local_bytes = cuw_max(kernel->local_bytes, at.words[1]);
    }
}

/* From sm_90 on, a linked file's shared memory section includes the 1 KiB that the driver
 * reserves. */
static size_t static_shared_bytes(const reader *in, size_t section_bytes) {
    bool has_reserve = in->cubin->architecture >= 90 && in->header.e_type == ET_EXEC;
    return section_bytes - (has_reserve ? cuw_min(section_bytes, CUW_KIB) : 0);
}

static void describe_kernels(reader *in) {
    for (const section *at = in->sections; at < in->sections + in->section_count; at++) {
        size_t code = at->header.sh_info;
        cuw_cubin_kernel *kernel = code < in->section_count ? in->sections[code].kernel : NULL;
        if (kernel && at->header.sh_type == SECTION_ATTRIBUTES)
            read_kernel_attributes(in, kernel, contents(in, at));
        else if (kernel && cuw_starts_with(at->name, ".nv.shared."))
            kernel->shared_bytes = static_shared_bytes(in, at->header.sh_size);
    }
    read_file_attributes(in, contents(in, section_named(in, ".nv.info")));
    qsort(in->cubin->kernels, in->cubin->kernel_count, sizeof *in->cubin->kernels, by_name);
}

/* The whole image */

/* Finds the extent of a cubin in memory. A cubin does not state its size, but its section headers
 * follow everything that we read. The operating system is asked how much of that range is readable,
 * in case the file was truncated. */
static cuw_cursor measure(const uint8_t *elf) {
    Elf64_Ehdr header = {0};
    cuw_cursor start = {elf, cuw_reach((uintptr_t)elf, sizeof header, false)};
    cuw_cursor_copy(&start, &header, sizeof header);
    cuw_cursor file = {
        elf, cuw_reach((uintptr_t)elf, cuw_add(header.e_shoff, sizeof(Elf64_Shdr)), false)};
    size_t table_bytes = cuw_bytes(count_sections(file, &header), sizeof(Elf64_Shdr));
    return (cuw_cursor){elf,
                        cuw_reach((uintptr_t)elf, cuw_add(header.e_shoff, table_bytes), false)};
}

static bool try_to_read(reader *in, const void *fatbin, int architecture) {
    if (setjmp(in->kept->failure))
        return false;
    if (setjmp(in->scratch.failure))
        return false;
    if (fatbin)
        in->file = cuw_fatbin_code(&in->scratch, fatbin, architecture);
    in->unread_bytes = in->file.left;
    read_header(in);
    read_sections(in);
    read_symbols(in);
    list_kernels(in);
    describe_kernels(in);
    list_variables(in);
    cuw_cubin_read_ptx(in);
    return true;
}

/* Reads the cubin inside `fatbin`, or `file` if `fatbin` is null. */
static cuw_cubin *read_cubin(cuw_cursor file, const void *fatbin, int architecture) {
    owned_cubin *made = cuw_heap_alloc(sizeof *made);
    if (!made)
        return NULL;
    reader in = {&made->cubin, &made->arena, .file = file};
    bool is_read = try_to_read(&in, fatbin, architecture);
    cuw_arena_free(&in.scratch);
    if (is_read)
        return &made->cubin;
    cuw_cubin_destroy(&made->cubin);
    return NULL;
}

cuw_cubin *cuw_cubin_read_elf(const void *elf, size_t bytes) {
    return read_cubin((cuw_cursor){elf, bytes}, NULL, 0);
}

cuw_cubin *cuw_cubin_read(const void *image, int architecture) {
    return cuw_starts_with(image, ELFMAG) ? read_cubin(measure(image), NULL, 0)
                                          : read_cubin((cuw_cursor){0}, image, architecture);
}

void cuw_cubin_destroy(cuw_cubin *cubin) {
    if (!cubin)
        return;
    cuw_arena_free(&((owned_cubin *)cubin)->arena);
    cuw_heap_free(cubin);
}

const cuw_cubin_kernel *cuw_cubin_find_kernel(const cuw_cubin *cubin, const char *name) {
    return bsearch(&name, cubin->kernels, cubin->kernel_count, sizeof *cubin->kernels, by_name);
}
