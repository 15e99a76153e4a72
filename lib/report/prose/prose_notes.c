/* Builds the phrases and notes that many findings share. */
#include "report/prose/prose.h"
#include "stack/depot.h"
#include "stack/symbols.h"
#include <inttypes.h>

const char *cuw_prose_memory(const cuw_block *block) {
    static const char *const spaces[] = {"pageable", "pinned", "device", "managed"};
    static const char *const origins[CUW_ORIGIN_INTERNAL + 1] = {
        [CUW_ORIGIN_ORDERED] = "stream-ordered",
        [CUW_ORIGIN_MAPPING] = "mapped",
        [CUW_ORIGIN_REGISTERED] = "registered",
        [CUW_ORIGIN_IMPORTED] = "imported",
        [CUW_ORIGIN_POOL] = "pool"};
    return origins[block->origin] ? origins[block->origin] : spaces[block->space];
}

void cuw_prose_add_block(cuw_text *text, const cuw_block *block) {
    if (*block->label)
        cuw_text_add(text, "\"%s\"", block->label);
    else if (block->origin == CUW_ORIGIN_INTERNAL)
        cuw_text_add(text, "no block");
    else
        cuw_text_add(text, "%s %zu-byte %s block", cuw_article(block->bytes), block->bytes,
                     cuw_prose_memory(block));
}

void cuw_prose_add_kernel(cuw_text *text, const char *symbol, const cuw_stack *launch) {
    if (launch && launch->label)
        cuw_text_add(text, "kernel \"%s\"", launch->label);
    else
        cuw_text_add(text, "%.240s", cuw_symbols_demangle(symbol));
}

cuw_text cuw_prose_note(cuw_prose *prose, const char *role, const cuw_stack *stack) {
    cuw_note *note = &prose->notes[prose->note_count];
    prose->note_count += prose->note_count < CUW_MAX_NOTES;
    note->role = role;
    note->stack = stack;
    return cuw_text_over(note->heading, sizeof note->heading);
}

static void note_free(cuw_prose *prose, const cuw_block *block) {
    cuw_text text = cuw_prose_note(prose, "free", block->freed_at);
    bool lost = block->state == CUW_BLOCK_LOST;
    if (block->freed_at)
        cuw_text_add(&text, "%s", lost ? "taken by the device reset at:" : "freed at:");
    else
        cuw_text_add(&text, "it was %s with plain CUDA, at an unknown place",
                     lost ? "taken by a device reset made" : "freed");
}

void cuw_prose_note_block(cuw_prose *prose, const cuw_block *block, bool freed) {
    cuw_text text = cuw_prose_note(prose, "allocation", block->allocated_at);
    if (*block->label)
        cuw_prose_add_block(&text, block);
    cuw_text_add(&text, "%s %s %s %zu-byte ", *block->label ? "" : "that", freed ? "was" : "is",
                 cuw_article(block->bytes), block->bytes);
    if (block->space == CUW_SPACE_DEVICE)
        cuw_text_add(&text, "%sblock on device %d",
                     block->origin == CUW_ORIGIN_ORDERED ? "stream-ordered "
                     : block->origin == CUW_ORIGIN_POOL  ? "sub-"
                                                         : "",
                     block->device);
    else
        cuw_text_add(&text, "%s block", cuw_prose_memory(block));
    cuw_text_add(&text, " at 0x%" PRIxPTR ", %s", block->base,
                 !block->allocated_at                     ? "whose allocation cuwarden did not see"
                 : block->origin == CUW_ORIGIN_IMPORTED   ? "opened at:"
                 : block->origin == CUW_ORIGIN_REGISTERED ? "registered at:"
                                                          : "allocated at:");
    if (freed)
        note_free(prose, block);
}

void cuw_prose_note_usual(cuw_prose *prose) {
    const cuw_report *report = prose->report;
    if (report->stack)
        cuw_prose_note(prose, "fault", report->stack);
    if (report->block)
        cuw_prose_note_block(prose, report->block, report->block->state != CUW_BLOCK_LIVE);
}
