/* Stacks and source lines in the HTML page. */
#include "merge/describe.h"
#include "merge/page/page.h"
#include "merge/page/source.h"
#include "merge/place.h"

enum { MAX_FRAMES = 24, QUOTED_CALLERS = 1 };

static bool write_source(FILE *out, const json_t *frame, int context) {
    place where = place_of_frame(frame);
    source_excerpt excerpt;
    if (!source_read(&excerpt, where.path, where.line, context))
        return false;
    fputs("<pre class=\"source\">", out);
    for (int i = 0; i < excerpt.count; i++) {
        const char *tag = excerpt.first + i == where.line ? "mark" : "span";
        fprintf(out, "<%s><i>%d</i>", tag, excerpt.first + i);
        escape_markup(out, excerpt.lines[i]);
        fprintf(out, "</%s>", tag);
    }
    fputs("</pre>", out);
    return true;
}

/* The frame that place_in_stack picks is quoted with the lines around it. Its caller is quoted with
 * one line. */
void page_write_stack(FILE *out, const json_t *stack) {
    size_t count = json_array_size(stack);
    const json_t *chosen = place_in_stack(stack);
    int callers_left = 0;
    if (!count)
        return;
    fputs("<ol start=\"0\">", out);
    for (size_t i = 0; i < cuw_min(count, MAX_FRAMES); i++) {
        const json_t *frame = json_array_get(stack, i);
        bool is_users = place_is_user_line(frame);
        fputs(is_users || frame == chosen ? "<li>" : "<li class=\"quiet\">", out);
        describe_frame(out, escape_markup, frame);
        if (is_users && frame == chosen) {
            callers_left = QUOTED_CALLERS;
            if (!write_source(out, frame, SOURCE_MAX_CONTEXT))
                fputs(" <span class=\"quiet\">(source not found)</span>", out);
        } else if (is_users && callers_left) {
            callers_left -= write_source(out, frame, 0);
        }
        fputs("</li>", out);
    }
    if (count > MAX_FRAMES)
        fprintf(out, "<li>and %zu more</li>", count - MAX_FRAMES);
    fputs("</ol>\n", out);
}
