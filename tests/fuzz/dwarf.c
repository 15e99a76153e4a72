/* Any ELF file gives each address some frames, whose names are strings. */
#include "stack/debug/dwarf.h"
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void look_up(cuw_dwarf *dwarf, const cuw_elf *file, uint64_t address) {
    cuw_dwarf_frame frames[4];
    int count = cuw_dwarf_find(dwarf, address, frames, CUW_COUNT(frames));
    assert(count >= 1 && count <= (int)CUW_COUNT(frames));
    const char *names[] = {frames->function, frames->source.folder, frames->source.file,
                           cuw_elf_function_at(file, address)};
    for (size_t i = 0; i < CUW_COUNT(names); i++)
        assert(!names[i] || strlen(names[i]) < SIZE_MAX / 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char path[64];
    cuw_elf file;
    cuw_dwarf dwarf = {0};
    int fd = memfd_create("module", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (write(fd, data, size) == (ssize_t)size && cuw_elf_open(&file, path)) {
        cuw_dwarf_open(&dwarf, &file);
        for (uint64_t address = 0x1000; address < 0x1400; address += 47) /* the seeds' code */
            look_up(&dwarf, &file, address);
        cuw_dwarf_close(&dwarf);
        cuw_elf_close(&file);
    }
    close(fd);
    return 0;
}
