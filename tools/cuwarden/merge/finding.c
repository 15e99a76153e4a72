/* Merges equal findings from all logs, and visits them in the order of the report. */
#include "merge/finding.h"
#include "merge/record.h"
#include <stdlib.h>
#include <string.h>

/* An unknown severity counts as an error, so that it cannot let a run pass. */
bool finding_is_error(const json_t *record) {
    return !record_is(record, "severity", "warning");
}

static void add_part(FILE *key, const char *text) {
    fprintf(key, "%zu:%s", strlen(text), text);
}

static void add_frame(FILE *key, const json_t *frame) {
    bool has_source = *record_text(frame, "file");
    add_part(key, record_text(frame, "function"));
    add_part(key, has_source ? record_text(frame, "file") : basename(record_text(frame, "module")));
    fprintf(key, "+%.0f;", record_number(frame, has_source ? "line" : "offset"));
}

/* Returns the key by which findings are merged: the kind and the stacks. The message is left out,
 * because its addresses and sizes differ between processes. */
static char *identify(json_t *record) {
    char *text = NULL;
    size_t size, i, frames = 0;
    FILE *key = must(open_memstream(&text, &size));
    const char *role;
    json_t *stack, *frame;
    add_part(key, record_text(record, "kind"));
    json_object_foreach(json_object_get(record, "stacks"), role, stack) {
        add_part(key, role);
        json_array_foreach(stack, i, frame) {
            add_frame(key, frame);
        }
        frames += json_array_size(stack);
    }
    if (!frames)
        add_part(key, record_text(record, "label"));
    fclose(key);
    return must(text);
}

/* An entry keeps its record as text, which takes far less memory than parsed JSON. */
json_t *finding_merge(run_logs *run, json_t *record, const char *line, json_t *process) {
    json_t *entries = run->entries[!finding_is_error(record)];
    char *key = identify(record);
    json_t *entry = json_object_get(entries, key);
    if (!entry) {
        entry = json_pack("{s:s,s:[]}", "line", line, "processes");
        put(entries, key, entry);
    }
    free(key);
    json_t *processes = json_object_get(entry, "processes");
    if (json_array_get(processes, json_array_size(processes) - 1) != process)
        append(processes, json_incref(process));
    add_to(entry, "count", 1);
    if (record_is(record, "kind", "leak") && record_number(record, "bytes") > 0) {
        add_to(entry, "leaked_bytes", record_number(record, "bytes"));
        add_to(entry, "leaked_blocks", record_number(record, "blocks"));
    }
    return entry;
}

/* Lists the names of the notes and stacks. Stacks without a note come first, under the message. */
static json_t *list_roles(json_t *record) {
    json_t *roles = must(json_array()), *notes = json_object_get(record, "notes"), *value;
    const char *role;
    json_object_foreach(json_object_get(record, "stacks"), role, value) {
        if (!json_object_get(notes, role))
            append(roles, json_string(role));
    }
    json_object_foreach(notes, role, value) {
        append(roles, json_string(role));
    }
    return roles;
}

static void visit_entry(const json_t *entry, const leak_total *total, finding_visitor *visit,
                        FILE *out, void *context) {
    const char *line = record_text(entry, "line");
    json_t *record = must(record_parse(line, strlen(line), NULL));
    finding found = {.record = record,
                     .processes = json_object_get(entry, "processes"),
                     .roles = list_roles(record),
                     .kind = record_text(record, "kind"),
                     .count = record_number(entry, "count"),
                     .leaked_bytes = record_number(entry, "leaked_bytes"),
                     .total = total,
                     .error = finding_is_error(record)};
    visit(out, &found, context);
    json_decref(found.roles);
    json_decref(record);
}

typedef struct {
    const json_t *entry;
    double leaked_bytes;
    size_t arrival;
} listed;

static int leaks_last_and_largest_first(const void *left, const void *right) {
    const listed *a = left, *b = right;
    if (a->leaked_bytes == b->leaked_bytes)
        return (a->arrival > b->arrival) - (a->arrival < b->arrival);
    if (a->leaked_bytes == 0 || b->leaked_bytes == 0)
        return a->leaked_bytes == 0 ? -1 : 1;
    return a->leaked_bytes > b->leaked_bytes ? -1 : 1;
}

/* The caller frees the list. */
static listed *list_in_order(json_t *entries, leak_total *total) {
    listed *list = must(calloc(json_object_size(entries) + 1, sizeof *list));
    size_t count = 0;
    const char *key;
    json_t *entry;
    json_object_foreach(entries, key, entry) {
        double bytes = record_number(entry, "leaked_bytes");
        list[count] = (listed){entry, bytes, count};
        count++;
        total->bytes += bytes;
        total->blocks += record_number(entry, "leaked_blocks");
        total->findings += bytes > 0;
    }
    qsort(list, count, sizeof *list, leaks_last_and_largest_first);
    return list;
}

void finding_each(const run_logs *run, size_t limit, finding_visitor *visit, FILE *out,
                  void *context) {
    for (int warnings = 0; warnings <= 1; warnings++) {
        leak_total total = {0};
        listed *list = list_in_order(run->entries[warnings], &total);
        size_t count = cuw_min(json_object_size(run->entries[warnings]), limit);
        for (size_t i = 0; i < count; i++) {
            bool ends_leaks = i + 1 == count && list[i].leaked_bytes > 0 && total.findings > 1;
            visit_entry(list[i].entry, ends_leaks ? &total : NULL, visit, out, context);
        }
        limit -= count;
        free(list);
    }
}

const char *finding_note(const finding *found, const json_t *role) {
    return record_text(json_object_get(found->record, "notes"), json_string_value(role));
}

json_t *finding_stack(const finding *found, const json_t *role) {
    return json_object_get(json_object_get(found->record, "stacks"), json_string_value(role));
}

json_t *finding_first_stack(const finding *found) {
    const char *role;
    json_t *stack;
    json_object_foreach(json_object_get(found->record, "stacks"), role, stack) {
        if (json_array_size(stack))
            return stack;
    }
    return NULL;
}
