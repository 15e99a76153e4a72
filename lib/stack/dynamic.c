/* Reads a loaded module's dynamic section from memory, by way of its program headers. */
#include "stack/dynamic.h"

bool cuw_dynamic_holds(const struct dl_phdr_info *module, uintptr_t address) {
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static const ElfW(Dyn) * find_entry(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(module->dlpi_addr + segment->p_vaddr);
        for (; segment->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry;
    }
    return NULL;
}

/* The loader has relocated these entries to absolute addresses. The vDSO is an exception, and its
 * tables are ignored. */
static const void *find_table(const struct dl_phdr_info *module, ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = find_entry(module, tag);
    return entry && cuw_dynamic_holds(module, entry->d_un.d_ptr) ? (const void *)entry->d_un.d_ptr
                                                                 : NULL;
}

/* A GNU hash table does not store the number of symbols. Each bucket holds the first symbol of a
 * chain, and the lowest bit of a hash marks the end of a chain. So the end of the last chain gives
 * the count. */
static size_t count_by_gnu_hash(const uint32_t *table) {
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2], last = 0;
    const uint32_t *buckets = table + 4 + filter_words * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (last < first_hashed)
        return first_hashed;
    while (!(hashes[last - first_hashed] & 1))
        last++;
    return (size_t)last + 1;
}

cuw_dynamic cuw_dynamic_read(const struct dl_phdr_info *module) {
    const char *strings = find_table(module, DT_STRTAB);
    const ElfW(Sym) *symbols = find_table(module, DT_SYMTAB);
    const ElfW(Dyn) *soname = find_entry(module, DT_SONAME), *bytes = find_entry(module, DT_STRSZ);
    const uint32_t *hash = find_table(module, DT_HASH), *gnu_hash = find_table(module, DT_GNU_HASH);
    if (!strings || !symbols || !bytes)
        return (cuw_dynamic){"", ""};
    return (cuw_dynamic){.soname = soname ? strings + soname->d_un.d_val : "",
                         .strings = strings,
                         .string_bytes = bytes->d_un.d_val,
                         .symbols = symbols,
                         .symbol_count = hash       ? hash[1]
                                         : gnu_hash ? count_by_gnu_hash(gnu_hash)
                                                    : 0};
}

const char *cuw_dynamic_export(const cuw_dynamic *dynamic, size_t index) {
    const ElfW(Sym) *symbol = &dynamic->symbols[index];
    return symbol->st_shndx == SHN_UNDEF ? NULL : dynamic->strings + symbol->st_name;
}
