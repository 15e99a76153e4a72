/* Builds the text for an invalid range in a copy, a fill or a comparison. */
#include "report/prose/prose.h"
#include <inttypes.h>
#include <string.h>

/* Appends text such as "copy of 8000 bytes" or "copy of 9 rows of 400 bytes". */
static void add_subject(cuw_text *text, const cuw_use *use) {
    const cuw_region *region = &use->operand.region;
    cuw_text_add(text, "%s of ", use->operation);
    if (region->layers > 1)
        cuw_text_add(text, "%zu layers of ", region->layers);
    if (region->rows > 1)
        cuw_text_add(text, "%zu rows of ", region->rows);
    cuw_text_add(text, "%zu byte%s", region->width, cuw_plural(region->width));
}

static cuw_host_object overrun_object(const cuw_report *report) {
    return report->block
               ? (cuw_host_object){.base = report->block->base, .bytes = report->block->bytes}
               : *report->range.object;
}

static void add_excess(cuw_text *text, const cuw_report *report) {
    cuw_host_object object = overrun_object(report);
    uintptr_t start = report->address, end = object.base + object.bytes;
    bool early = start < object.base, late = end < start;
    size_t excess = early ? object.base - start : late ? start - end : report->size - (end - start);
    cuw_text_add(text, "%s %zu byte%s %s", early || late ? " from" : "", excess, cuw_plural(excess),
                 early ? "before the start of" : "past the end of");
}

void cuw_prose_add_range_field(cuw_text *text, const char *field, const cuw_report *report) {
    const cuw_use *use = report->range.use;
    const cuw_host_object *object = report->range.object;
    if (!strcmp(field, "subject"))
        add_subject(text, use);
    else if (!strcmp(field, "excess"))
        add_excess(text, report);
    else if (!strcmp(field, "host object"))
        cuw_text_add(text, "%s %zu-byte %s at 0x%" PRIxPTR, cuw_article(object->bytes),
                     object->bytes, object->what, object->base);
    else if (!strcmp(field, "pitch"))
        cuw_text_add(text, "%zu", use->operand.region.pitch);
    else if (!strcmp(field, "side"))
        cuw_text_add(text, use->operand.side == CUW_SIDE_HOST ? "host" : "device");
    else if (!strcmp(field, "usable"))
        cuw_text_add(text, use->writes ? "writable" : "readable");
    else if (!strcmp(field, "role"))
        cuw_text_add(text, "%s", use->role);
    else if (!strcmp(field, "verb"))
        cuw_text_add(text, "%s", use->verb);
    else
        cuw_text_add(text, "{unknown field: %s}", field);
}

void cuw_prose_direction(cuw_prose *prose, const cuw_report *report) {
    static const char *const sides[] = {"host", "device"};
    cuw_text_add(&prose->hint, "the pointers make it a %s-to-%s copy%s",
                 sides[report->range.from_device], sides[report->range.to_device],
                 report->range.reversed ? "; are they swapped? The destination comes first" : "");
    cuw_prose_note_usual(prose);
}

static void hint_at_cause(cuw_text *hint, const cuw_use *use, size_t offset, size_t bytes) {
    const cuw_region *region = &use->operand.region;
    size_t span = cuw_region_span(region), times = bytes ? span / bytes : 0;
    if (region->rows > 1 && region->pitch > region->width &&
        cuw_bytes(cuw_bytes(region->width, region->rows), region->layers) == bytes)
        cuw_text_add(hint, "it would fit exactly with a pitch of %zu instead of %zu", region->width,
                     region->pitch);
    else if (region->rows > 1)
        cuw_text_add(hint, "the %s's pitch is %zu bytes", use->role, region->pitch);
    else if (!offset && times >= 2 && times <= 32 && times * bytes == span)
        cuw_text_add(
            hint, "the %s is exactly %zu times the block; was it sized for another element type?",
            use->operation, times);
    else if (offset)
        cuw_text_add(hint, "the %s starts at offset %zu", use->role, offset);
}

void cuw_prose_overrun(cuw_prose *prose, const cuw_report *report) {
    cuw_host_object object = overrun_object(report);
    if (report->block && report->block->origin == CUW_ORIGIN_REGISTERED)
        cuw_text_add(&prose->hint, "only a part of the range is registered; CUDA refuses that");
    else if (report->address >= object.base)
        hint_at_cause(&prose->hint, report->range.use, report->address - object.base, object.bytes);
    cuw_prose_note_usual(prose);
}
