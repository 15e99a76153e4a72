/* Any text or fat binary is either instrumented, also when merged, or refused with a cause. */
#include "base/heap.h"
#include "ptx/binary/fatbin.h"
#include "ptx/instrument/instrument.h"
#include "ptx/instrument/merge.h"
#include <assert.h>
#include <stdlib.h>

static int any_registers(const char *symbol, void *unused) {
    (void)symbol, (void)unused;
    return 40;
}

static bool is_wanted(const char *symbol) {
    return *symbol != 'u';
}

static void instrument(cuw_arena *arena, const char *image) {
    cuw_instrumented made;
    if (setjmp(arena->failure))
        return;
    cuw_span ptx = cuw_fatbin_ptx(arena, image, 90);
    bool done = cuw_instrument(
        arena, ptx.length ? ptx.at : "", (size_t)ptx.length,
        &(cuw_instrument_request){1, is_wanted, any_registers, .tests_values = true}, &made);
    assert(done == !*arena->error && done == (made.text != NULL));
    for (size_t i = 0; done && i < made.part_count; i++) {
        char *text = cuw_ptx_part_text(&made.parts[i], made.text);
        assert(text && strlen(text) <= strlen(made.text));
        cuw_heap_free(text);
    }
    free(made.text);
}

/* A text is merged with itself, so that all its names clash. */
static void merge(cuw_arena *arena, const char *text) {
    cuw_span unit = {text, (int)strlen(text)};
    if (!setjmp(arena->failure))
        instrument(arena, cuw_ptx_merge(arena, (cuw_span[]){unit, unit}, 2, NULL).at);
}

/* An image is given without its size, so only what its own header covers can be distrusted. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct {
        uint32_t magic;
        uint16_t version, header_bytes;
        uint64_t bytes;
    } header = {0xba55ed50, 1, sizeof header, size};
    char *image = calloc(sizeof header + size + 1, 1);
    assert(image);
    memcpy(image, &header, sizeof header);
    memcpy(image + sizeof header, data, size);
    bool is_text = size && (*data == '.' || *data == '/');
    cuw_arena arena = {0};
    instrument(&arena, is_text ? image + sizeof header : image);
    cuw_arena_free(&arena);
    arena = (cuw_arena){0};
    if (is_text)
        merge(&arena, image + sizeof header);
    cuw_arena_free(&arena);
    free(image);
    return 0;
}
