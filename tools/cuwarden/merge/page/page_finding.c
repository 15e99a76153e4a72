/* One finding in the HTML page. */
#include "merge/describe.h"
#include "merge/page/page.h"
#include "merge/page/source.h"
#include "merge/place.h"
#include "merge/record.h"
#include <string.h>

enum { MAX_RANGES = 16 };

typedef enum { NO_SIDE, FIRST_SIDE, SECOND_SIDE } race_side;

static void write_paragraph(FILE *out, const char *prefix, const char *text) {
    if (!*text)
        return;
    fprintf(out, "<p>%s", prefix);
    escape_markup(out, text);
    fputs("</p>\n", out);
}

/* Writes the part of the card that shows while it is collapsed. */
static void write_summary(FILE *out, const finding *found) {
    place where = place_of_finding(found);
    source_excerpt excerpt;
    bool has_source = source_read(&excerpt, where.path, where.line, 0);
    fprintf(out, "<summary><b>%s: ", found->error ? "error" : "warning");
    escape_markup(out, found->kind);
    fputs("</b> ", out);
    escape_markup(out, record_text(found->record, "message"));
    fputs("<br><span class=\"quiet\">", out);
    if (where.frame) {
        describe_frame(out, escape_markup, where.frame);
        fputs(" &middot; ", out);
    }
    describe_spread(out, escape_markup, found, MAX_RANGES);
    fputs("</span>", out);
    if (has_source) {
        fputs("<code>", out);
        escape_markup(out, excerpt.lines[0]);
        fputs("</code>", out);
    }
    fputs("</summary>\n", out);
}

/* Tells which of a race's two accesses a stack belongs to. That is known only if the other access
 * has a stack too: a lone "device" stack of a stream race may belong to either. */
static race_side side_of(const finding *found, const char *role) {
    static const char *const pairs[][2] = {{"fault", "earlier"}, {"device", "other"}};
    const json_t *stacks = json_object_get(found->record, "stacks");
    if (strcmp(found->kind, "kernel-race") != 0 && strcmp(found->kind, "stream-race") != 0)
        return NO_SIDE;
    for (size_t i = 0; i < CUW_COUNT(pairs); i++)
        for (int k = 0; k < 2; k++)
            if (!strcmp(role, pairs[i][k]) && json_object_get(stacks, pairs[i][!k]))
                return k ? SECOND_SIDE : FIRST_SIDE;
    return NO_SIDE;
}

static bool has_sides(const finding *found) {
    return side_of(found, "fault") || side_of(found, "device");
}

static void write_stacks(FILE *out, const finding *found, race_side side) {
    size_t i;
    json_t *role;
    json_array_foreach(found->roles, i, role) {
        const char *note = finding_note(found, role);
        if (side_of(found, json_string_value(role)) != side)
            continue;
        write_paragraph(out, "", !*note && side ? "this access is at:" : note);
        page_write_stack(out, finding_stack(found, role));
    }
}

static void write_sides(FILE *out, const finding *found) {
    fputs("<div class=\"sides\"><section><h3>One access</h3>\n", out);
    write_stacks(out, found, FIRST_SIDE);
    fputs("</section><section><h3>The access that it races with</h3>\n", out);
    write_stacks(out, found, SECOND_SIDE);
    fputs("</section></div>\n", out);
}

void page_write_finding(FILE *out, const finding *found, bool open) {
    fprintf(out, "<details class=\"card %s\"%s>", found->error ? "error" : "warning",
            open ? " open" : "");
    write_summary(out, found);
    page_write_access(out, found->record);
    if (has_sides(found))
        write_sides(out, found);
    write_stacks(out, found, NO_SIDE);
    write_paragraph(out, "<b>Hint:</b> ", record_text(found->record, "hint"));
    fputs("</details>\n", out);
}
