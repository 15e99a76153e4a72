/* Runs zlib or Zstandard in a fixed workspace from mmap, so that neither calls malloc. */
#include "stack/debug/compressed.h"
#include "stack/debug/pages.h"
#include <elf.h>
#define ZLIB_CONST
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

/* The ELFCOMPRESS_ values. Older versions of elf.h lack the one for Zstandard. */
enum { FORMAT_ZLIB = 1, FORMAT_ZSTD = 2 };
/* zlib needs about 40 KiB, and Zstandard up to 160. */
enum { WORKSPACE_BYTES = 256 * CUW_KIB };

static void *take_workspace(void *workspace, unsigned count, unsigned size) {
    return (void *)cuw_cursor_take(workspace, cuw_round_up((size_t)count * size, 16)).at;
}

static void keep_workspace(void *workspace, void *memory) {
    (void)workspace, (void)memory;
}

static bool unpack_zlib(cuw_cursor packed, void *plain, size_t bytes, void *workspace) {
    z_stream stream = {.next_in = packed.at,
                       .avail_in = (uInt)packed.left,
                       .next_out = plain,
                       .avail_out = (uInt)bytes,
                       .zalloc = take_workspace,
                       .zfree = keep_workspace,
                       .opaque = &(cuw_cursor){workspace, WORKSPACE_BYTES}};
    return inflateInit(&stream) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END &&
           stream.total_out == bytes;
}

static bool unpack_zstd(cuw_cursor packed, void *plain, size_t bytes, void *workspace) {
    ZSTD_DCtx *context = ZSTD_initStaticDCtx(workspace, WORKSPACE_BYTES);
    return context && ZSTD_decompressDCtx(context, plain, bytes, packed.at, packed.left) == bytes;
}

cuw_cursor cuw_compressed_unpack(cuw_cursor section) {
    Elf64_Chdr header = {0};
    cuw_cursor_copy(&section, &header, sizeof header);
    size_t bytes = header.ch_size;
    void *plain = cuw_pages_map(bytes), *workspace = cuw_pages_map(WORKSPACE_BYTES);
    bool unpacked =
        plain && workspace &&
        ((header.ch_type == FORMAT_ZLIB && unpack_zlib(section, plain, bytes, workspace)) ||
         (header.ch_type == FORMAT_ZSTD && unpack_zstd(section, plain, bytes, workspace)));
    cuw_pages_unmap(workspace, WORKSPACE_BYTES);
    if (unpacked)
        return (cuw_cursor){plain, bytes};
    cuw_pages_unmap(plain, bytes);
    return (cuw_cursor){0};
}
