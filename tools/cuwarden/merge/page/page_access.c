/* The picture of a block and an access to it:
 *
 *     [0          block          4000]
 *                             [inside|outside]
 *
 * The four ends divide the picture into three columns of a CSS grid, some of them empty. */
#include "merge/formats/escape.h"
#include "merge/page/page.h"
#include "merge/record.h"

/* The limits on a column's width, in percent of the block's width. They keep a one-byte column
 * visible, and the block legible beside a distant or huge access. */
enum { NARROWEST_COLUMN = 2, WIDEST_COLUMN = 100 };

typedef struct {
    double start, end; /* Byte offsets from the start of the block. */
} range;

static double clamp(double value, double least, double most) {
    return value < least ? least : value > most ? most : value;
}

static bool holds(range outer, range inner) {
    return outer.start <= inner.start && inner.end <= outer.end;
}

static void divide(range block, range access, range columns[3]) {
    double ends[4] = {block.start, block.end, access.start, access.end};
    for (int i = 1; i < 4; i++)
        for (int k = i; k && ends[k] < ends[k - 1]; k--) {
            double lower = ends[k];
            ends[k] = ends[k - 1];
            ends[k - 1] = lower;
        }
    for (int i = 0; i < 3; i++)
        columns[i] = (range){ends[i], ends[i + 1]};
}

static double width_of(range column, range block) {
    double bytes = column.end - column.start;
    return bytes > 0 ? clamp(100 * bytes / block.end, NARROWEST_COLUMN, WIDEST_COLUMN) : 0;
}

static void write_bars(FILE *out, range block, range access) {
    range columns[3];
    int before = 0, within = 0;
    divide(block, access, columns);
    fputs("<div class=\"bars\" aria-hidden=\"true\" style=\"grid-template-columns:", out);
    for (int i = 0; i < 3; i++) {
        fprintf(out, " minmax(0,%.0ffr)", width_of(columns[i], block));
        before += columns[i].start < 0;
        within += holds(block, columns[i]);
    }
    fprintf(out,
            "\"><div class=\"block\" style=\"grid-column:%d/span %d\">"
            "<span>0</span><span>%.0f</span></div>",
            before + 1, within, block.end);
    for (int i = 0; i < 3; i++)
        if (columns[i].end > columns[i].start && holds(access, columns[i]))
            fprintf(out, "<div class=\"%s\" style=\"grid-column:%d\"></div>",
                    holds(block, columns[i]) ? "inside" : "outside", i + 1);
    fputs("</div>", out);
}

static void write_key(FILE *out, const char *side, range part) {
    if (part.end <= part.start)
        return;
    fprintf(out, " <span><i class=\"%s\"></i>access %s: ", side, side);
    if (part.end - part.start > 1)
        fprintf(out, "bytes %.0f to %.0f</span>", part.start, part.end - 1);
    else
        fprintf(out, "byte %.0f</span>", part.start);
}

static range within(range access, double least, double most) {
    return (range){clamp(access.start, least, most), clamp(access.end, least, most)};
}

void page_write_access(FILE *out, const json_t *record) {
    const json_t *object = json_object_get(record, "object");
    double offset = clamp(json_number_value(json_object_get(object, "offset")), -0x1p63, 0x1p63);
    range block = {0, record_number(object, "bytes")};
    range access = {offset, offset + record_number(record, "size")};
    if (block.end < 1 || access.end <= access.start)
        return;
    fputs("<figure>", out);
    write_bars(out, block, access);
    fputs("<figcaption><span><i class=\"block\"></i>", out);
    escape_markup(out, record_text(object, "what"));
    fprintf(out, " of %.0f byte%s</span>", block.end, block.end == 1 ? "" : "s");
    write_key(out, "outside", within(access, -0x1p66, 0));
    write_key(out, "inside", within(access, 0, block.end));
    write_key(out, "outside", within(access, block.end, 0x1p66));
    fputs("</figcaption></figure>\n", out);
}
