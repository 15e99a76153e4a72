/* Builds one SARIF result, with the members that GitHub's code scanning reads. */
#include "merge/describe.h"
#include "merge/formats/sarif.h"
#include "merge/place.h"
#include "merge/record.h"
#include <ctype.h>
#include <limits.h>
#include <string.h>

enum { MAX_RANGES = 64 };

/* In a message, braces would make a placeholder and brackets a link (SARIF 3.11.5 and 3.11.6). */
static void escape_message(FILE *out, const char *text) {
    json_t *printable = escape_json(text);
    for (const char *at = json_string_value(printable); *at; at++) {
        if (strchr("{}[]\\", *at))
            putc(strchr("{}", *at) ? *at : '\\', out);
        putc(*at, out);
    }
    json_decref(printable);
}

static json_t *end_message(string_stream *text) {
    return must(json_pack("{s:o}", "text", string_stream_end(text)));
}

json_t *sarif_message(const char *text) {
    string_stream message;
    escape_message(string_stream_begin(&message), text);
    return end_message(&message);
}

json_t *sarif_uri(const char *path) {
    string_stream uri;
    FILE *out = string_stream_begin(&uri);
    fputs(*path == '/' ? "file://" : "", out);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        fprintf(out, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return string_stream_end(&uri);
}

/* GitHub needs a file and a line in every location, so a binary gets line 1. */
static json_t *location_of(place where) {
    json_t *location =
        must(json_pack("{s:{s:{s:o,s:s*},s:{s:i}}}", "physicalLocation", "artifactLocation", "uri",
                       sarif_uri(*where.path ? where.path : "."), "uriBaseId",
                       *where.path == '/' ? NULL : SARIF_ROOT, "region", "startLine",
                       where.line ? where.line : 1));
    const char *function = record_text(where.frame, "function");
    if (*function)
        put(location, "logicalLocations", json_pack("[{s:o}]", "name", escape_json(function)));
    return location;
}

static json_t *titled_location_of(const json_t *frame, const char *title) {
    json_t *location = location_of(place_of_frame(frame));
    if (*title)
        put(location, "message", sarif_message(title));
    return location;
}

static const char *title_of(const finding *found, const json_t *role) {
    return *finding_note(found, role) ? finding_note(found, role) : "at:";
}

/* GitHub shows a related location only where the message links to it. */
static void write_link(FILE *out, const json_t *frame, const char *title, json_t *related) {
    json_t *location = titled_location_of(frame, title);
    append(related, location);
    put(location, "id", json_integer((json_int_t)json_array_size(related)));
    fputs("[", out);
    describe_frame(out, escape_message, frame);
    fprintf(out, "](%zu)", json_array_size(related));
}

/* Writes a line for a note and its stack, unless it would only repeat the result's own location. */
static void write_note(FILE *out, const finding *found, const json_t *role, json_t *related) {
    const json_t *frame = place_in_stack(finding_stack(found, role));
    place own = place_of_finding(found);
    if (!*finding_note(found, role) && (!frame || (frame == own.frame && own.line)))
        return;
    fputs("\n", out);
    escape_message(out, title_of(found, role));
    fputs(frame ? " " : "", out);
    if (place_is_user_line(frame))
        write_link(out, frame, title_of(found, role), related);
    else if (frame)
        describe_frame(out, escape_message, frame);
}

/* GitHub uses the message's first sentence as the alert's title. */
static json_t *message_of(const finding *found, json_t *related) {
    const char *summary = record_text(found->record, "message");
    string_stream message;
    FILE *out = string_stream_begin(&message);
    size_t i;
    json_t *role;
    escape_message(out, *summary ? summary : found->kind);
    fputs(".", out);
    json_array_foreach(found->roles, i, role) {
        write_note(out, found, role, related);
    }
    if (*record_text(found->record, "hint")) {
        fputs("\nhint: ", out);
        escape_message(out, record_text(found->record, "hint"));
    }
    fputs("\n", out);
    describe_spread(out, escape_message, found, MAX_RANGES);
    return end_message(&message);
}

/* Returns the user's frames, outermost first. GitHub does not show a code flow's own message, so
 * the frame that place_in_stack picks carries the title too. */
static json_t *steps_of(const json_t *stack, const char *title) {
    json_t *steps = must(json_array());
    const json_t *titled = place_in_stack(stack);
    for (size_t i = json_array_size(stack); i--;) {
        const json_t *frame = json_array_get(stack, i);
        const char *text = frame == titled ? title : record_text(frame, "function");
        if (place_is_user_line(frame))
            append(steps, json_pack("{s:o}", "location", titled_location_of(frame, text)));
    }
    return steps;
}

static json_t *flows_of(const finding *found) {
    json_t *flows = must(json_array()), *role;
    size_t i;
    json_array_foreach(found->roles, i, role) {
        const char *note = finding_note(found, role);
        const char *title = *note ? note : record_text(found->record, "message");
        json_t *steps = steps_of(finding_stack(found, role), title);
        if (json_array_size(steps))
            append(flows, json_pack("{s:o,s:[{s:O}]}", "message", sarif_message(title),
                                    "threadFlows", "locations", steps));
        json_decref(steps);
    }
    return flows;
}

json_t *sarif_result_of_finding(const finding *found) {
    json_t *related = must(json_array()), *message = message_of(found, related);
    json_t *location = location_of(place_of_finding(found));
    return must(json_pack("{s:o,s:[o],s:o,s:o,s:i}", "message", message, "locations", location,
                          "relatedLocations", related, "codeFlows", flows_of(found),
                          "occurrenceCount", found->count < INT_MAX ? (int)found->count : INT_MAX));
}

json_t *sarif_result_of_gap(const json_t *gap) {
    return must(json_pack("{s:o,s:[o]}", "message", sarif_message(record_text(gap, "reason")),
                          "locations",
                          location_of((place){.path = place_path(record_text(gap, "path"))})));
}
