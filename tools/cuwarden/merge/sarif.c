/* A run as SARIF 2.1.0, written a result at a time. */
#include "coverage.h"
#include "describe.h"
#include "formats.h"
#include "record.h"
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static json_t *uri_of(const char *file) {
    const char *path = describe_path(file);
    char *text = NULL;
    size_t size;
    FILE *uri = must(open_memstream(&text, &size));
    fputs(*path == '/' ? "file://" : "", uri);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        fprintf(uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    fclose(uri);
    json_t *string = json_string(text);
    free(text);
    return string;
}

static json_t *place_of(const char *file, double line) {
    json_t *place = json_pack("{s:{s:o}}", "artifactLocation", "uri", uri_of(file));
    if (line >= 1 && line <= INT_MAX)
        put(place, "region", json_pack("{s:i}", "startLine", (int)line));
    return place;
}

static json_t *location_of(const json_t *frame) {
    json_t *location = must(json_object());
    const char *function = record_text(frame, "function"), *file = record_text(frame, "file");
    const char *path = *file ? file : record_text(frame, "module");
    if (*path)
        put(location, "physicalLocation", place_of(path, record_number(frame, "line")));
    if (*function)
        put(location, "logicalLocations", json_pack("[{s:o}]", "name", escape_json(function)));
    return location;
}

/* In a message, brackets would make a link. */
static json_t *message_of(const char *text) {
    char *escaped = must(malloc(2 * strlen(text) + 1)), *end = escaped;
    for (; *text; *end++ = *text++)
        if (*text == '[' || *text == ']')
            *end++ = '\\';
    json_t *message = json_pack("{s:s%}", "text", escaped, (size_t)(end - escaped));
    free(escaped);
    return message;
}

static json_t *whole_message_of(const finding *found) {
    char *text = NULL;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    escape_plain(out, record_text(found->record, "message"));
    if (*record_text(found->record, "hint")) {
        fputs("\nhint: ", out);
        escape_plain(out, record_text(found->record, "hint"));
    }
    fputs("\n", out);
    describe_spread(out, escape_plain, found, 64);
    fclose(out);
    json_t *message = message_of(must(text));
    free(text);
    return message;
}

static json_t *stacks_of(const finding *found) {
    json_t *stacks = must(json_array()), *role, *frame;
    size_t i, depth;
    json_array_foreach(found->roles, i, role) {
        const char *note = finding_note(found, role);
        json_t *frames = must(json_array());
        json_t *title = escape_json(*note ? note : json_string_value(role));
        json_array_foreach(finding_stack(found, role), depth, frame) {
            append(frames, json_pack("{s:o}", "location", location_of(frame)));
        }
        append(stacks, json_pack("{s:o,s:o}", "message", message_of(json_string_value(title)),
                                 "frames", frames));
        json_decref(title);
    }
    return stacks;
}

/* `rules` collects the kinds that were used. */
static void write_result(FILE *out, json_t *rules, const char *kind, bool error, json_t *result) {
    fputs(json_object_size(rules) ? ",\n" : "\n", out);
    put(rules, kind, json_true());
    put(result, "ruleId", escape_json(kind));
    put(result, "level", json_string(error ? "error" : "warning"));
    json_dumpf(result, out, JSON_COMPACT);
    json_decref(result);
}

static void write_finding(FILE *out, const finding *found, void *rules) {
    const json_t *frame = describe_location(found);
    json_t *result =
        json_pack("{s:o,s:o,s:i}", "message", whole_message_of(found), "stacks", stacks_of(found),
                  "occurrenceCount", found->count < INT_MAX ? (int)found->count : INT_MAX);
    const char *program = record_text(json_array_get(found->processes, 0), "program");
    if (frame)
        put(result, "locations", json_pack("[o]", location_of(frame)));
    else if (*program)
        put(result, "locations", json_pack("[{s:o}]", "physicalLocation", place_of(program, 0)));
    write_result(out, rules, found->kind, found->error, result);
}

static void write_gap(FILE *out, const json_t *gap, json_t *rules) {
    write_result(out, rules, "incomplete", true,
                 json_pack("{s:o,s:[{s:o}]}", "message", message_of(record_text(gap, "reason")),
                           "locations", "physicalLocation", place_of(record_text(gap, "path"), 1)));
}

static void write_tool(FILE *out, json_t *rules) {
    json_t *list = must(json_array()), *value;
    const char *kind;
    json_object_foreach(rules, kind, value) {
        append(list, json_pack("{s:o}", "id", escape_json(kind)));
    }
    json_t *tool = must(json_pack("{s:{s:s,s:s,s:o}}", "driver", "name", "cuwarden", "version",
                                  CUW_VERSION, "rules", list));
    json_dumpf(tool, out, JSON_COMPACT);
    json_decref(tool);
}

static void write_invocation(FILE *out, const run_logs *run) {
    fprintf(out, "{\"executionSuccessful\":%s", run_gaps(run) ? "false" : "true");
    coverage_write(out, run,
                   ",\"toolExecutionNotifications\":[{\"level\":\"note\",\"message\":{\"text\":\"");
    fputs(json_object_size(run->unchecked) || run->on_cpu ? "\"}}]}" : "}", out);
}

void format_sarif(FILE *out, const run_logs *run) {
    json_t *rules = must(json_object()), *gap;
    size_t i;
    fputs("{\"$schema\":\"https://json.schemastore.org/sarif-2.1.0.json\",\"version\":\"2.1.0\","
          "\"runs\":[{\"results\":[",
          out);
    finding_each(run, SIZE_MAX, write_finding, out, rules);
    json_array_foreach(run->gaps, i, gap) {
        write_gap(out, gap, rules);
    }
    fputs("],\n\"invocations\":[", out);
    write_invocation(out, run);
    fputs("],\"tool\":", out);
    write_tool(out, rules);
    fputs("}]}\n", out);
    json_decref(rules);
}
