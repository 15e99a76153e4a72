#include "report/prose.h"
#include <inttypes.h>
#include <stdio.h>

const char *cuw_describe_memory(const cuw_block *block) {
    static const char *const spaces[] = {"pageable", "pinned", "device", "managed"};
    if (block->imported || block->pooled)
        return block->pooled ? "pool" : "imported";
    return block->registered ? "registered"
           : block->ordered  ? "stream-ordered"
                             : spaces[block->space];
}

cuw_phrase cuw_describe_name(const cuw_block *block) {
    cuw_phrase name;
    if (*block->label)
        snprintf(name.text, sizeof name.text, "\"%s\"", block->label);
    else
        snprintf(name.text, sizeof name.text, "a %zu-byte %s block", block->bytes,
                 cuw_describe_memory(block));
    return name;
}

static void describe_free(cuw_report *report, const cuw_block *block) {
    if (block->freed_at)
        cuw_report_note(report, "free", block->freed_at, "%s",
                        block->lost ? "taken by the device reset at:" : "freed at:");
    else
        cuw_report_note(report, "free", NULL, "it was %s with plain CUDA, at an unknown place",
                        block->lost ? "taken by a device reset made" : "freed");
}

void cuw_describe_block(cuw_report *report, const cuw_block *block) {
    char where[48];
    if (block->space == CUW_SPACE_DEVICE)
        snprintf(where, sizeof where, "%sblock on device %d",
                 block->ordered  ? "stream-ordered "
                 : block->pooled ? "sub-"
                                 : "",
                 block->device);
    else
        snprintf(where, sizeof where, "%s block", cuw_describe_memory(block));
    bool freed = block->state != CUW_BLOCK_LIVE;
    report->label = block->label;
    cuw_report_note(report, "allocation", block->allocated_at,
                    "%s %s a %zu-byte %s at 0x%" PRIxPTR ", %s",
                    *block->label ? cuw_describe_name(block).text : "that", freed ? "was" : "is",
                    block->bytes, where, block->base,
                    !block->allocated_at ? "whose allocation cuwarden did not see"
                    : block->imported    ? "opened at:"
                    : block->registered  ? "registered at:"
                                         : "allocated at:");
    if (freed)
        describe_free(report, block);
}
