/* Maps an ELF file and reads it with bounds checks, without calling malloc. */
#include "stack/debug/elf_file.h"
#include "stack/debug/compressed.h"
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static cuw_cursor map_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (cuw_cursor){0};
    struct stat status;
    size_t bytes = fstat(fd, &status) ? 0 : (size_t)status.st_size;
    void *start = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return start == MAP_FAILED ? (cuw_cursor){0} : (cuw_cursor){start, bytes};
}

static cuw_cursor part(const cuw_elf *file, uint64_t offset, uint64_t bytes) {
    cuw_cursor rest = cuw_cursor_from(file->bytes, offset);
    return cuw_cursor_take(&rest, bytes);
}

static cuw_cursor contents(const cuw_elf *file, Elf64_Shdr section) {
    return part(file, section.sh_offset, section.sh_size);
}

static Elf64_Shdr section_numbered(const cuw_elf *file, size_t number) {
    Elf64_Shdr section = {0};
    cuw_cursor headers = cuw_cursor_from(file->headers, number * sizeof section);
    cuw_cursor_copy(&headers, &section, sizeof section);
    return section;
}

/* A separate debug file lists the sections that it leaves out as SHT_NOBITS. */
static Elf64_Shdr section_named(const cuw_elf *file, const char *wanted) {
    Elf64_Shdr section;
    for (cuw_cursor headers = file->headers; cuw_cursor_copy(&headers, &section, sizeof section);) {
        const char *name = cuw_cursor_string_at(file->section_names, section.sh_name);
        if (name && !strcmp(name, wanted) && section.sh_type != SHT_NOBITS)
            return section;
    }
    return (Elf64_Shdr){0};
}

bool cuw_elf_open(cuw_elf *file, const char *path) {
    *file = (cuw_elf){.bytes = map_file(path)};
    cuw_cursor in = file->bytes;
    Elf64_Ehdr header;
    if (!cuw_cursor_copy(&in, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
        cuw_elf_close(file);
        return false;
    }
    file->headers = part(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    file->section_names = contents(file, section_numbered(file, header.e_shstrndx));
    return true;
}

void cuw_elf_close(cuw_elf *file) {
    const cuw_cursor *unpacked = file->unpacked.items;
    for (size_t i = 0; i < file->unpacked.count; i++)
        cuw_pages_unmap(unpacked[i].at, unpacked[i].left);
    cuw_array_free(&file->unpacked);
    cuw_pages_unmap(file->bytes.at, file->bytes.left);
    *file = (cuw_elf){0};
}

bool cuw_elf_has(const cuw_elf *file, const char *section) {
    return section_named(file, section).sh_size;
}

cuw_cursor cuw_elf_section(cuw_elf *file, const char *name) {
    Elf64_Shdr section = section_named(file, name);
    if (!(section.sh_flags & SHF_COMPRESSED))
        return contents(file, section);
    cuw_cursor plain = cuw_compressed_unpack(contents(file, section));
    cuw_array_add(&file->unpacked, &plain, sizeof plain);
    return plain;
}

const char *cuw_elf_function_at(const cuw_elf *file, uint64_t address) {
    Elf64_Shdr table = section_named(file, cuw_elf_has(file, ".symtab") ? ".symtab" : ".dynsym");
    Elf64_Sym symbol;
    for (cuw_cursor in = contents(file, table); cuw_cursor_copy(&in, &symbol, sizeof symbol);)
        if (address - symbol.st_value < symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
            return cuw_cursor_string_at(contents(file, section_numbered(file, table.sh_link)),
                                        symbol.st_name);
    return NULL;
}
