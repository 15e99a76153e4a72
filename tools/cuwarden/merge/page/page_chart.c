/* The chart of device memory over time. Only the curves are scaled to the window, so the labels
 * keep their size. */
#include "merge/describe.h"
#include "merge/page/page.h"
#include "merge/record.h"

enum { COLUMNS = 420, HEIGHT = 200, MAX_STEPS = 5 };

/* An axis runs from 0 to steps * step, in its unit. */
typedef struct {
    unit unit;
    double step;
    int steps;
} axis;

static double larger(double a, double b) {
    return a > b ? a : b;
}

static double largest(const json_t *samples, const char *key, double least) {
    for (size_t i = 0; i < json_array_size(samples); i++)
        least = larger(least, record_number(json_array_get(samples, i), key));
    return least;
}

static unit unit_of_time(double seconds) {
    return seconds >= 1      ? (unit){"s", 1}
           : seconds >= 1e-3 ? (unit){"ms", 1e-3}
                             : (unit){"µs", 1e-6};
}

/* Returns an axis that reaches `most`, which is at least one unit. The step is 1, 2 or 5 times a
 * power of ten. */
static axis axis_up_to(double most, unit in) {
    axis made = {in, 0.2, 1};
    for (int i = 0; made.step * MAX_STEPS * in.size < most; i++)
        made.step *= i % 3 ? 2 : 2.5;
    while (made.steps * made.step * in.size < most)
        made.steps++;
    return made;
}

/* Returns the value's position along the axis, from 0 to 1. */
static double position(const axis *on, double value) {
    return value / (on->steps * on->step * on->unit.size);
}

/* Each column of the chart shows its highest value and its last, so that no spike is lost. */
static void write_curve(FILE *out, const json_t *samples, const axis *time, const axis *memory) {
    struct {
        double highest, last;
        bool used;
    } columns[COLUMNS + 1] = {0};
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        int at = (int)(position(time, record_number(sample, "time")) * COLUMNS);
        columns[at].last = record_number(sample, "bytes");
        columns[at].highest =
            larger(columns[at].highest, larger(columns[at].last, record_number(sample, "peak")));
        columns[at].used = true;
    }
    fprintf(out, "M0 %d", HEIGHT);
    for (int at = 0; at <= COLUMNS; at++)
        if (columns[at].used)
            fprintf(out, "H%dV%.0fV%.0f", at, HEIGHT * (1 - position(memory, columns[at].highest)),
                    HEIGHT * (1 - position(memory, columns[at].last)));
}

static void write_axes(FILE *out, const axis *time, const axis *memory) {
    for (int i = 0; i <= memory->steps; i++) {
        int y = HEIGHT - i * HEIGHT / memory->steps;
        fprintf(out,
                "<line x2=\"100%%\" y1=\"%d\" y2=\"%d\"/>"
                "<text x=\"-8\" y=\"%d\" text-anchor=\"end\">%.10g %s</text>\n",
                y, y, y + 4, i * memory->step, memory->unit.name);
    }
    for (int i = 0; i <= time->steps; i++) {
        double x = 100.0 * i / time->steps;
        fprintf(out,
                "<line x1=\"%.1f%%\" x2=\"%.1f%%\" y2=\"%d\"/>"
                "<text x=\"%.1f%%\" y=\"%d\" text-anchor=\"middle\">%.10g %s</text>\n",
                x, x, HEIGHT + 4, x, HEIGHT + 20, i * time->step, time->unit.name);
    }
}

void page_write_chart(FILE *out, json_t *const samples[RUN_PROFILES]) {
    /* The minimum for `top` keeps each step at least one byte. */
    double end = 1e-6, top = MAX_STEPS;
    size_t count = 0;
    for (int i = 0; i < RUN_PROFILES; i++) {
        end = largest(samples[i], "time", end);
        top = largest(samples[i], "bytes", largest(samples[i], "peak", top));
        count += json_array_size(samples[i]);
    }
    if (!count)
        return;
    axis time = axis_up_to(end, unit_of_time(end));
    axis memory = axis_up_to(top, describe_size_unit(top));
    fprintf(out,
            "<div class=\"chart\"><svg role=\"img\" aria-label=\"Device memory over time\" "
            "width=\"100%%\" height=\"%d\">\n",
            HEIGHT);
    write_axes(out, &time, &memory);
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">\n", COLUMNS, HEIGHT);
    for (int i = RUN_PROFILES; i--;) {
        if (!json_array_size(samples[i]))
            continue;
        fprintf(out, "<path class=\"curve%d\" d=\"", i);
        write_curve(out, samples[i], &time, &memory);
        fputs("\"/>\n", out);
    }
    fputs("</svg></svg></div>\n", out);
}
