/* Writes a run as SARIF 2.1.0, one result at a time. */
#include "merge/formats/sarif.h"
#include "merge/formats/escape.h"
#include "merge/formats/formats.h"
#include "merge/kinds.h"
#include "merge/record.h"
#include "merge/unchecked.h"
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* Writes the prefix and the value, and releases the value. */
static void write_value(FILE *out, const char *prefix, json_t *value) {
    fputs(prefix, out);
    json_dumpf(must(value), out, JSON_COMPACT);
    json_decref(value);
}

/* Adds the kind as a key to `kinds`, so that its rule can be written later. */
static void write_result(FILE *out, json_t *kinds, const char *kind, bool error, json_t *result) {
    put(result, "ruleId", escape_json(kind));
    put(result, "level", json_string(error ? "error" : "warning"));
    write_value(out, json_object_size(kinds) ? ",\n" : "\n", result);
    put(kinds, kind, json_true());
}

static void write_finding(FILE *out, const finding *found, void *kinds) {
    write_result(out, kinds, found->kind, found->error, sarif_result_of_finding(found));
}

static json_t *rule_of(const char *name) {
    const kind_description *kind = kind_describe(name);
    return json_pack("{s:o,s:o,s:o,s:o}", "id", escape_json(name), "shortDescription",
                     sarif_message(kind->title), "fullDescription", sarif_message(kind->meaning),
                     "help", sarif_message(kind->advice));
}

static json_t *tool_of(json_t *kinds) {
    json_t *rules = must(json_array()), *value;
    const char *kind;
    json_object_foreach(kinds, kind, value) {
        append(rules, rule_of(kind));
    }
    return json_pack("{s:{s:s,s:s,s:o}}", "driver", "name", "cuwarden", "version", CUW_VERSION,
                     "rules", rules);
}

static json_t *invocation_of(const run_logs *run) {
    json_t *invocation = must(json_pack("{s:b}", "executionSuccessful", !run_gaps(run)));
    string_stream stream;
    unchecked_write(string_stream_begin(&stream), run, "");
    json_t *coverage = string_stream_end(&stream);
    if (json_string_length(coverage))
        put(invocation, "toolExecutionNotifications",
            json_pack("[{s:s,s:o}]", "level", "note", "message",
                      sarif_message(json_string_value(coverage))));
    json_decref(coverage);
    return invocation;
}

/* The URI of a folder must end with a slash. */
static json_t *root_folder(void) {
    char folder[PATH_MAX + 1];
    if (!getcwd(folder, PATH_MAX))
        return json_object();
    if (folder[1])
        memcpy(folder + strlen(folder), "/", 2);
    return json_pack("{s:{s:o}}", SARIF_ROOT, "uri", sarif_uri(folder));
}

void format_sarif(FILE *out, const run_logs *run) {
    json_t *kinds = must(json_object()), *gap;
    size_t i;
    fputs("{\"$schema\":\"https://json.schemastore.org/sarif-2.1.0.json\",\"version\":\"2.1.0\","
          "\"runs\":[{\"results\":[",
          out);
    finding_each(run, SIZE_MAX, write_finding, out, kinds);
    json_array_foreach(run->gaps, i, gap) {
        write_result(out, kinds, KIND_INCOMPLETE, true, sarif_result_of_gap(gap));
    }
    write_value(out, "],\n\"invocations\":[", invocation_of(run));
    write_value(out, "],\"originalUriBaseIds\":", root_folder());
    write_value(out, ",\"tool\":", tool_of(kinds));
    fputs("}]}\n", out);
    json_decref(kinds);
}
