/* Formats the messages, notes and stacks of findings, as text and as JSON. */
#include "report/render.h"
#include "base/locks.h"
#include "base/threads/large_stack.h"
#include "report/log.h"
#include "report/prose/call_path.h"
#include "report/prose/object.h"
#include "report/prose/short_name.h"
#include "report/rules/signature.h"
#include "stack/foreign.h"
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Frames are omitted once less than this much room is left, so that the rest of a record fits. */
#define RESERVE (128 * CUW_KIB)

void cuw_render_exclusively(void (*function)(void *), void *argument) {
    cuw_lock(CUW_LOCK_REPORT);
    cuw_on_large_stack(function, argument);
    cuw_unlock(CUW_LOCK_REPORT);
}

static bool has_room(const cuw_text *text) {
    return text->capacity - text->length > RESERVE;
}

/* Unnamed frames are skipped, because the frames of a static CUDA runtime have no names. */
static bool is_named_user_frame(const cuw_frame *frame) {
    return *frame->function && !cuw_frame_is_foreign(frame);
}

static bool is_user_frame(const cuw_frame *frame) {
    return !cuw_frame_is_foreign(frame);
}

/* In a kernel that is built with -G, CUDA's math functions are the only frames without a line. */
static bool is_user_line(const cuw_frame *frame) {
    return frame->line && is_named_user_frame(frame);
}

static bool is_outside_system(const cuw_frame *frame) {
    return !cuw_libraries_is_system(basename(frame->module));
}

static const cuw_frame *find_frame(const cuw_note *notes, int count,
                                   bool (*is_wanted)(const cuw_frame *)) {
    for (const cuw_note *note = notes; note < notes + count; note++) {
        cuw_frames frames = cuw_symbols_resolve(note->stack);
        for (int i = 0; i < frames.count; i++)
            if (is_wanted(&frames.at[i]))
                return &frames.at[i];
    }
    return NULL;
}

cuw_frame cuw_render_location(const cuw_prose *prose) {
    const cuw_frame *found = NULL;
    for (const cuw_note *note = prose->notes; !found && note < prose->notes + prose->note_count;
         note++) {
        found = note->stack && note->stack->given ? find_frame(note, 1, is_user_line) : NULL;
        found = found ? found : find_frame(note, 1, is_named_user_frame);
        found = found ? found : find_frame(note, 1, is_user_frame);
    }
    found = found ? found : find_frame(prose->notes, prose->note_count, is_outside_system);
    return found ? *found : (cuw_frame){"", "", ""};
}

/* Returns the location for the SUMMARY line. All of a program's allocations may go through one
 * wrapper, so for findings about allocations the wrapper's caller is more informative. */
static cuw_frame summary_location(const cuw_prose *prose) {
    const cuw_frame *caller = cuw_call_path_skips_wrappers(cuw_kind_name(prose->report->kind))
                                  ? find_frame(prose->notes, 1, cuw_call_path_is_caller)
                                  : NULL;
    return caller ? *caller : cuw_render_location(prose);
}

/* Paths below the working folder are shown relative to it. */
static const char *shorten(const char *path) {
    char folder[1024];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    return length && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1
                                                                           : path;
}

static void add_function(cuw_text *text, const cuw_frame *frame) {
    char buffer[CUW_SHORT_NAME_BUFFER];
    cuw_text_add_printable(text, cuw_short_name(frame->function, buffer));
}

static void add_position(cuw_text *text, const cuw_frame *frame) {
    if (*frame->file) {
        cuw_text_add_printable(text, shorten(frame->file));
        cuw_text_add(text, ":%d", frame->line);
    } else if (*frame->module || frame->offset) {
        cuw_text_add(text, "(");
        cuw_text_add_printable(text, shorten(frame->module));
        cuw_text_add(text, "+0x%" PRIxPTR ")", frame->offset);
    }
}

void cuw_render_place(cuw_text *text, const cuw_frame *frame) {
    cuw_text_add(text, "%s", *frame->module || *frame->file ? " " : "");
    add_position(text, frame);
    cuw_text_add(text, "%s", *frame->function ? " in " : "");
    add_function(text, frame);
}

static void add_line(cuw_text *text, const char *prefix, const char *line) {
    if (!*line)
        return;
    cuw_text_add(text, "%s", prefix);
    cuw_text_add_printable(text, line);
    cuw_text_add(text, "\n");
}

void cuw_render_stack(cuw_text *text, const cuw_stack *stack) {
    cuw_frames frames = cuw_symbols_resolve(stack);
    for (int i = 0; i < frames.count && has_room(text); i++) {
        cuw_text_add(text, "    #%d ", i);
        add_function(text, &frames.at[i]);
        cuw_text_add(text, "%s",
                     *frames.at[i].function && (*frames.at[i].file || frames.at[i].offset) ? " "
                                                                                           : "");
        add_position(text, &frames.at[i]);
        cuw_text_add(text, "\n");
    }
}

void cuw_render_text(cuw_text *text, const cuw_prose *prose) {
    const cuw_report *report = prose->report;
    cuw_text_add(text, "==%d==%s: cuwarden: %s", getpid(),
                 report->severity == CUW_SEVERITY_ERROR ? "ERROR" : "WARNING",
                 cuw_kind_name(report->kind));
    add_line(text, ": ", prose->message.data);
    for (const cuw_note *note = prose->notes; note < prose->notes + prose->note_count; note++) {
        add_line(text, "", note->heading);
        cuw_render_stack(text, note->stack);
    }
    add_line(text, "hint: ", prose->hint.data);
    cuw_frame location = summary_location(prose);
    cuw_text_add(text, "SUMMARY: cuwarden: %s", cuw_kind_name(report->kind));
    cuw_render_place(text, &location);
    if (cuw_log_rank() >= 0)
        cuw_text_add(text, " on rank %ld", cuw_log_rank());
    cuw_text_add(text, "\n");
}

static void add_member(cuw_text *text, const char *name, const char *value) {
    cuw_text_add(text, ",\"%s\":", name);
    cuw_text_add_json(text, value);
}

void cuw_render_json_stack(cuw_text *text, const cuw_stack *stack) {
    cuw_frames frames = cuw_symbols_resolve(stack);
    cuw_text_add(text, "[");
    for (int i = 0; i < frames.count && has_room(text); i++) {
        cuw_text_add(text, "%s{\"function\":", i ? "," : "");
        cuw_text_add_json(text, frames.at[i].function);
        add_member(text, "file", frames.at[i].file);
        cuw_text_add(text, ",\"line\":%d", frames.at[i].line);
        add_member(text, "module", frames.at[i].module);
        cuw_text_add(text, ",\"offset\":%" PRIuPTR "%s}", frames.at[i].offset,
                     frames.at[i].whose == CUW_MODULE_PROGRAM ? "" : ",\"library\":true");
    }
    cuw_text_add(text, "]");
}

/* Adds a JSON object that maps each note's role to its stack or, unless `stacks`, to its
 * heading. */
static void add_notes(cuw_text *text, const cuw_prose *prose, bool stacks) {
    const char *comma = "";
    cuw_text_add(text, ",\"%s\":{", stacks ? "stacks" : "notes");
    for (const cuw_note *note = prose->notes; note < prose->notes + prose->note_count; note++) {
        if (stacks ? !note->stack : !*note->heading)
            continue;
        cuw_text_add(text, "%s\"%s\":", comma, note->role);
        if (stacks)
            cuw_render_json_stack(text, note->stack);
        else
            cuw_text_add_json(text, note->heading);
        comma = ",";
    }
    cuw_text_add(text, "}");
}

/* The address is a string, since many readers keep numbers as doubles. */
static void add_range(cuw_text *text, const cuw_report *report) {
    cuw_text_add(text, ",\"address\":\"0x%" PRIxPTR "\"", report->address);
    if (report->block && report->block->base)
        cuw_text_add(text, ",\"offset\":%td", (ptrdiff_t)(report->address - report->block->base));
    if (report->size && !cuw_size_wrapped(report->size))
        cuw_text_add(text, ",\"size\":%zu", report->size);
    cuw_object object = cuw_report_object(report);
    if (object.what)
        cuw_text_add(text, ",\"object\":{\"what\":\"%s\",\"bytes\":%zu,\"offset\":%td}",
                     object.what, object.bytes, (ptrdiff_t)(report->address - object.base));
}

static void add_source_hash(cuw_text *text, const cuw_prose *prose) {
    cuw_fault fault = cuw_fault_of(prose);
    uint32_t source = cuw_signature_source(&fault);
    if (source)
        cuw_text_add(text, ",\"source\":\"%08" PRIx32 "\"", source);
}

static void add_record(cuw_text *text, const char *type, const cuw_prose *prose, uint64_t id) {
    const cuw_report *report = prose->report;
    cuw_text_add(text, "{\"type\":\"%s\",\"id\":%" PRIu64, type, id);
    add_member(text, "kind", cuw_kind_name(report->kind));
    add_member(text, "severity", report->severity == CUW_SEVERITY_ERROR ? "error" : "warning");
    add_member(text, "message", prose->message.data);
    if (*report->label)
        add_member(text, "label", report->label);
    if (*prose->hint.data)
        add_member(text, "hint", prose->hint.data);
    if (report->kind == CUW_KIND_LEAK)
        cuw_text_add(text, ",\"bytes\":%zu,\"blocks\":%" PRIu64, report->size, report->count);
    else
        add_source_hash(text, prose);
    if (report->address)
        add_range(text, report);
    add_notes(text, prose, false);
    add_notes(text, prose, true);
    cuw_text_add(text, "}\n");
}

void cuw_render_json(cuw_text *text, const cuw_prose *prose, uint64_t id) {
    add_record(text, "finding", prose, id);
}

void cuw_render_json_variant(cuw_text *text, const cuw_prose *prose, uint64_t id) {
    add_record(text, "variant", prose, id);
}
