/* Looks for a separate debug file, first by build ID and then by .gnu_debuglink. */
#include "stack/debug/separate.h"
#include "base/text/text.h"
#include <elf.h>
#include <limits.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

static bool open_by_build_id(cuw_elf *debug_file, cuw_elf *module) {
    cuw_cursor id = cuw_cursor_from(cuw_elf_section(module, ".note.gnu.build-id"),
                                    sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU);
    char buffer[PATH_MAX];
    cuw_text path = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&path, SYSTEM_FOLDER "/.build-id/");
    for (size_t i = 0; i < id.left; i++)
        cuw_text_add(&path, "%02x%s", id.at[i], i ? "" : "/");
    cuw_text_add(&path, ".debug");
    return id.left && cuw_elf_open(debug_file, buffer);
}

/* The .gnu_debuglink section holds a file name, padded to four bytes, and that file's CRC-32. */
static bool open_by_link(cuw_elf *debug_file, cuw_elf *module, const char *module_path) {
    static const struct {
        const char *before, *after;
    } around_folder[] = {{"", ""}, {"", ".debug/"}, {SYSTEM_FOLDER, ""}};
    cuw_cursor link = cuw_elf_section(module, ".gnu_debuglink");
    const char *name = cuw_cursor_string(&link);
    link = cuw_cursor_from(link, link.left % 4);
    uint64_t checksum = cuw_cursor_number(&link, 4);
    for (size_t i = 0; name && i < CUW_COUNT(around_folder); i++) {
        char buffer[PATH_MAX];
        cuw_text path = cuw_text_over(buffer, sizeof buffer);
        cuw_text_add(&path, "%s%.*s%s%s", around_folder[i].before,
                     (int)(basename(module_path) - module_path), module_path,
                     around_folder[i].after, name);
        if (cuw_elf_open(debug_file, buffer) &&
            crc32_z(0, debug_file->bytes.at, debug_file->bytes.left) == checksum)
            return true;
        cuw_elf_close(debug_file);
    }
    return false;
}

bool cuw_separate_open(cuw_elf *debug_file, cuw_elf *module, const char *module_path) {
    return open_by_build_id(debug_file, module) || open_by_link(debug_file, module, module_path);
}
