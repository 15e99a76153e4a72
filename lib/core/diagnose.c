#include "core/diagnose.h"
#include "report/prose.h"
#include <inttypes.h>
#include <stdio.h>

void cuw_diagnose_size(const char *operation, size_t bytes, cuw_report *report) {
    if (bytes == SIZE_MAX) {
        cuw_report_init(report, CUW_KIND_BAD_SIZE,
                        "%s of a size that is -1, or a product too large for size_t", operation);
        return;
    }
    cuw_report_init(report, CUW_KIND_BAD_SIZE, "%s of %zu bytes, which is %td as a signed number",
                    operation, bytes, (ptrdiff_t)bytes);
    cuw_report_hint(report, "was the size computed in an int that overflowed?");
}

/* "copy of 8000 bytes", or "copy of 9 rows of 400 bytes". */
static cuw_phrase subject(const cuw_use *use) {
    const cuw_region *region = &use->end.region;
    cuw_phrase phrase;
    char layers[48] = "", rows[48] = "";
    if (region->layers > 1)
        snprintf(layers, sizeof layers, "%zu layers of ", region->layers);
    if (region->rows > 1)
        snprintf(rows, sizeof rows, "%zu rows of ", region->rows);
    snprintf(phrase.text, sizeof phrase.text, "%s of %s%s%zu byte%s", use->operation, layers, rows,
             region->width, cuw_plural(region->width));
    return phrase;
}

static void hint_at_cause(const cuw_use *use, size_t offset, size_t bytes, cuw_report *report) {
    const cuw_region *region = &use->end.region;
    size_t span = cuw_region_span(region), times = bytes ? span / bytes : 0;
    if (region->rows > 1 && region->pitch > region->width &&
        cuw_bytes(cuw_bytes(region->width, region->rows), region->layers) == bytes)
        cuw_report_hint(report, "it would fit exactly with a pitch of %zu instead of %zu",
                        region->width, region->pitch);
    else if (region->rows > 1)
        cuw_report_hint(report, "the %s's pitch is %zu bytes", use->role, region->pitch);
    else if (!offset && times >= 2 && times <= 32 && times * bytes == span)
        cuw_report_hint(report,
                        "the %s is exactly %zu times the block; was it sized for another element "
                        "type?",
                        use->operation, times);
    else if (offset)
        cuw_report_hint(report, "the %s starts at offset %zu", use->role, offset);
}

/* Returns whether the range leaves the `bytes` bytes at `base`. */
static bool overruns(const cuw_use *use, uintptr_t base, size_t bytes) {
    size_t offset = use->end.region.start - base;
    return offset > bytes || cuw_region_span(&use->end.region) > bytes - offset;
}

static void explain_overrun(const cuw_use *use, uintptr_t base, size_t bytes, const char *name,
                            cuw_report *report) {
    uintptr_t start = use->end.region.start;
    bool early = start<base, late = start> base + bytes;
    size_t excess = early  ? base - start
                    : late ? start - base - bytes
                           : cuw_region_span(&use->end.region) - (base + bytes - start);
    cuw_report_init(report, CUW_KIND_OUT_OF_BOUNDS, "%s %s%s %zu byte%s %s %s", subject(use).text,
                    use->verb, early || late ? " from" : "", excess, cuw_plural(excess),
                    early ? "before the start of" : "past the end of", name);
    if (!early)
        hint_at_cause(use, start - base, bytes, report);
}

static void explain_block_overrun(const cuw_use *use, const cuw_block *block, cuw_report *report) {
    explain_overrun(use, block->base, block->bytes, cuw_describe_name(block).text, report);
    cuw_describe_block(report, block);
    if (block->registered)
        cuw_report_hint(report, "only a part of the range is registered; CUDA refuses that");
}

static void explain_side(const cuw_use *use, const char *memory, cuw_report *report) {
    cuw_report_init(report, use->directed ? CUW_KIND_WRONG_DIRECTION : CUW_KIND_WRONG_SPACE,
                    "%s %s its %s 0x%" PRIxPTR " %s the %s, but that is %s memory",
                    subject(use).text, use->directed ? "says that" : "needs", use->role,
                    use->end.region.start, use->directed ? "is on" : "to be usable by",
                    use->end.side == CUW_SIDE_HOST ? "host" : "device", memory);
}

/* The device can use any pinned memory. But a copy that calls it the device's side has the wrong
 * direction, unless the program has said that it maps the block. */
static bool suits_side(const cuw_use *use, const cuw_block *block) {
    if (use->end.side == CUW_SIDE_HOST)
        return block->space != CUW_SPACE_DEVICE;
    return use->end.side == CUW_SIDE_ANY || block->space != CUW_SPACE_PINNED || block->mapped ||
           !use->directed;
}

static cuw_verdict diagnose_block(const cuw_use *use, const cuw_address_info *place,
                                  cuw_report *report) {
    const cuw_block *block = &place->block;
    bool leaves = block->base && overruns(use, block->base, block->bytes);
    bool ours = place->state == CUW_STATE_LIVE;
    if (!suits_side(use, block)) {
        explain_side(use, cuw_describe_memory(block), report);
        cuw_describe_block(report, block);
        return leaves && ours ? CUW_HARMFUL : CUW_WRONG;
    }
    if (!leaves)
        return CUW_FINE;
    explain_block_overrun(use, block, report);
    return ours && !block->registered ? CUW_HARMFUL : CUW_SUSPECT;
}

static cuw_verdict diagnose_unreachable(const cuw_use *use, const cuw_address_info *place,
                                        cuw_report *report) {
    uintptr_t start = use->end.region.start;
    if (!place->readable && place->block.serial)
        explain_block_overrun(use, &place->block, report);
    else if (!place->readable)
        cuw_report_init(report, CUW_KIND_WRONG_SPACE,
                        "%s %s 0x%" PRIxPTR
                        ", which is neither CUDA's memory nor mapped on the host",
                        subject(use).text, use->verb, start);
    else if (!place->reach)
        cuw_report_init(report, CUW_KIND_WRONG_SPACE,
                        "%s %s 0x%" PRIxPTR ", which is read-only host memory", subject(use).text,
                        use->verb, start);
    else
        cuw_report_init(report, CUW_KIND_OUT_OF_BOUNDS,
                        "%s %s 0x%" PRIxPTR ", where only %zu bytes of host memory are %s",
                        subject(use).text, use->verb, start, place->reach,
                        use->writes ? "writable" : "readable");
    return use->end.side == CUW_SIDE_DEVICE ? CUW_SUSPECT : CUW_HARMFUL;
}

static cuw_verdict diagnose_unknown(const cuw_use *use, const cuw_address_info *place,
                                    cuw_report *report) {
    const cuw_host_object *object = &place->object;
    if (place->unanswered)
        return CUW_FINE;
    if (place->probed && !place->readable)
        return diagnose_unreachable(use, place, report);
    if (use->end.side == CUW_SIDE_DEVICE) {
        explain_side(use, "pageable host", report);
        return CUW_SUSPECT;
    }
    bool unreachable = place->probed && place->reach < cuw_region_span(&use->end.region);
    if (!object->what || (!object->freed && !overruns(use, object->base, object->bytes)))
        return unreachable ? diagnose_unreachable(use, place, report) : CUW_FINE;
    char name[96];
    snprintf(name, sizeof name, "a %zu-byte %s at 0x%" PRIxPTR, object->bytes, object->what,
             object->base);
    if (object->freed)
        cuw_report_init(report, CUW_KIND_USE_AFTER_FREE, "%s %s %s, which has been freed",
                        subject(use).text, use->verb, name);
    else
        explain_overrun(use, object->base, object->bytes, name, report);
    return use->writes || unreachable ? CUW_HARMFUL : CUW_WRONG;
}

cuw_verdict cuw_diagnose_use(const cuw_use *use, const cuw_address_info *place,
                             cuw_report *report) {
    const cuw_region *region = &use->end.region;
    if (cuw_size_wrapped(cuw_region_span(region))) {
        cuw_diagnose_size(use->operation, cuw_region_span(region), report);
        return CUW_HARMFUL;
    }
    if (region->rows > 1 && region->pitch < region->width) {
        cuw_report_init(report, CUW_KIND_BAD_SIZE, "%s has a %s pitch of only %zu bytes",
                        subject(use).text, use->role, region->pitch);
        return CUW_HARMFUL;
    }
    if (!region->start) {
        cuw_report_init(report, CUW_KIND_NULL_POINTER, "%s has a null %s", subject(use).text,
                        use->role);
        return CUW_HARMFUL;
    }
    if (place->state == CUW_STATE_FREED) {
        cuw_report_init(report, CUW_KIND_USE_AFTER_FREE, "%s %s %s at offset %td, after %s",
                        subject(use).text, use->verb, cuw_describe_name(&place->block).text,
                        (ptrdiff_t)(region->start - place->block.base),
                        place->block.lost ? "a device reset took it" : "it was freed");
        cuw_describe_block(report, &place->block);
        return CUW_HARMFUL;
    }
    return place->state == CUW_STATE_UNKNOWN ? diagnose_unknown(use, place, report)
                                             : diagnose_block(use, place, report);
}

static bool suits_release(cuw_release how, const cuw_address_info *place) {
    const cuw_block *block = &place->block;
    bool pinned = block->space == CUW_SPACE_PINNED;
    if (block->imported)
        return false;
    if (block->ordered) /* a pool may be the host's */
        return how != CUW_RELEASE_HOST && how != CUW_RELEASE_UNREGISTER;
    if (how == CUW_RELEASE_ANY)
        return !block->registered;
    if (how == CUW_RELEASE_UNREGISTER)
        return block->registered;
    return how == CUW_RELEASE_HOST ? pinned && !block->registered : !pinned;
}

static void explain_mismatch(const char *function, const cuw_block *block, cuw_report *report) {
    cuw_report_init(report, CUW_KIND_MISMATCHED_FREE, "%s of %s, which is %s memory", function,
                    cuw_describe_name(block).text, cuw_describe_memory(block));
    cuw_report_hint(report, "release it with %s",
                    block->imported                    ? "cudaIpcCloseMemHandle"
                    : block->registered                ? "cudaHostUnregister or cuw_host_unregister"
                    : block->space == CUW_SPACE_PINNED ? "cudaFreeHost or cuw_free_host"
                                                       : "cudaFree or cuw_free");
}

cuw_verdict cuw_diagnose_release(const char *function, cuw_release how, uintptr_t address,
                                 const cuw_address_info *place, cuw_report *report) {
    const cuw_block *block = &place->block;
    if (place->state == CUW_STATE_UNKNOWN) {
        cuw_report_init(report, CUW_KIND_INVALID_FREE,
                        "%s of 0x%" PRIxPTR ", which CUDA has not %s", function, address,
                        how == CUW_RELEASE_UNREGISTER ? "registered" : "allocated");
        return place->unanswered ? CUW_FINE : CUW_SUSPECT;
    }
    if (place->state == CUW_STATE_FREED && block->lost)
        cuw_report_init(report, CUW_KIND_USE_AFTER_FREE, "%s of %s, after a device reset took it",
                        function, cuw_describe_name(block).text);
    else if (place->state == CUW_STATE_FREED)
        cuw_report_init(
            report, address == block->base ? CUW_KIND_DOUBLE_FREE : CUW_KIND_INVALID_FREE,
            "%s of %s%s, which is already freed", function,
            address == block->base ? "" : "a pointer into ", cuw_describe_name(block).text);
    else if (block->base && address != block->base)
        cuw_report_init(report, CUW_KIND_INVALID_FREE, "%s of a pointer at offset %td of %s",
                        function, (ptrdiff_t)(address - block->base),
                        cuw_describe_name(block).text);
    else if (!suits_release(how, place))
        explain_mismatch(function, block, report);
    else
        return CUW_FINE;
    cuw_describe_block(report, block);
    return place->state == CUW_STATE_FOREIGN ? CUW_SUSPECT : CUW_HARMFUL;
}
