/* Expands the {fields} in the messages and hints of causes.def. */
#include "report/prose/prose.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *free_function(const cuw_block *block) {
    return block->origin == CUW_ORIGIN_IMPORTED     ? "cudaIpcCloseMemHandle"
           : block->origin == CUW_ORIGIN_REGISTERED ? "cudaHostUnregister or cuw_host_unregister"
           : block->space == CUW_SPACE_PINNED       ? "cudaFreeHost or cuw_free_host"
                                                    : "cudaFree or cuw_free";
}

static void add_field(cuw_text *text, const char *field, const cuw_report *report) {
    if (!strcmp(field, "name"))
        cuw_text_add(text, "%s", report->name);
    else if (!strcmp(field, "detail"))
        cuw_text_add(text, "%s", report->detail);
    else if (!strcmp(field, "kernel"))
        cuw_prose_add_kernel(text, report->name, report->stack);
    else if (!strcmp(field, "block"))
        cuw_prose_add_block(text, report->block);
    else if (!strcmp(field, "memory"))
        cuw_text_add(text, "%s", report->block ? cuw_prose_memory(report->block) : "pageable host");
    else if (!strcmp(field, "free function"))
        cuw_text_add(text, "%s", free_function(report->block));
    else if (!strcmp(field, "address"))
        cuw_text_add(text, "0x%" PRIxPTR, report->address);
    else if (!strcmp(field, "offset"))
        cuw_text_add(text, "%td", (ptrdiff_t)(report->address - report->block->base));
    else if (!strcmp(field, "size"))
        cuw_text_add(text, "%zu", report->size);
    else if (!strcmp(field, "signed size"))
        cuw_text_add(text, "%td", (ptrdiff_t)report->size);
    else if (!strcmp(field, "count"))
        cuw_text_add(text, "%" PRIu64, report->count);
    else
        cuw_prose_add_range_field(text, field, report);
}

static void expand(cuw_text *text, const char *form, const cuw_report *report) {
    while (*form) {
        int length = (int)strcspn(form, *form == '{' ? "}" : "{");
        char field[24];
        if (*form == '{') {
            snprintf(field, sizeof field, "%.*s", length++ - 1, form + 1);
            add_field(text, field, report);
        } else {
            cuw_text_add(text, "%.*s", length, form);
        }
        form += length;
    }
}

void cuw_prose_write(cuw_prose *prose, const cuw_report *report) {
    static const struct {
        const char *message, *hint;
        cuw_prose_function *complete;
    } causes[] = {
#define CAUSE(constant, kind, severity, message, hint, complete) {message, hint, complete},
#include "report/causes.def"
#undef CAUSE
    };
    prose->report = report;
    prose->note_count = 0;
    prose->notes[0].stack = prose->notes[1].stack = NULL;
    prose->message = cuw_text_over(prose->buffers[0], sizeof *prose->buffers);
    prose->hint = cuw_text_over(prose->buffers[1], sizeof *prose->buffers);
    expand(&prose->message, causes[report->cause].message, report);
    expand(&prose->hint, causes[report->cause].hint, report);
    if (causes[report->cause].complete)
        causes[report->cause].complete(prose, report);
    else
        cuw_prose_note_usual(prose);
}
