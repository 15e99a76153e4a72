/* Small kernels that each run one instruction form, on seeded operands.
 *
 * A line of forms.txt is "WIDTHS WIDTHS: TEXT". It stands for TEXT with # as each of the first
 * widths, $ as each of the second, and each choice of every <a,b>; equal choices go together. An
 * approximate form ends with "~TYPE RELATIVE ABSOLUTE". The kernel below names the registers. */
#ifndef TESTS_PTX_FORMS_H
#define TESTS_PTX_FORMS_H

#include "support/test.h"
#include <math.h>
#include <stdio.h>

enum {
    FORM_THREADS = 4096,
    FORM_BLOCK = 64,
    MOST_FORMS = 4096,
    FORM_LENGTH = 400,
    INPUT_WORDS = 10
};

typedef struct {
    char text[FORM_LENGTH];
    int approximate_bits; /* or 0 */
    double relative, absolute;
} form;

static form forms[MOST_FORMS];
static size_t form_count;

static void replace_all(char *text, const char *old, size_t old_length, const char *with,
                        size_t length) {
    char pattern[FORM_LENGTH], rest[FORM_LENGTH];
    snprintf(pattern, sizeof pattern, "%.*s", (int)old_length, old);
    for (char *at; (at = strstr(text, pattern));) {
        snprintf(rest, sizeof rest, "%.*s%s", (int)length, with, at + old_length);
        snprintf(at, FORM_LENGTH - (size_t)(at - text), "%s", rest);
    }
}

/* Replaces each form since `first` by one for each choice, until there is no choice left. */
static void expand(size_t first, const char *widths[2]) {
    for (size_t i = first; i < form_count;) {
        form whole = forms[i];
        const char *mark = strpbrk(whole.text, "#$<");
        if (!mark) {
            i++;
            continue;
        }
        const char *choice = *mark == '<' ? mark + 1 : widths[*mark == '$'];
        for (size_t into = i, length;; choice += length + 1, into = form_count++) {
            ck_assert(into < MOST_FORMS);
            length = strcspn(choice, *mark == '<' ? ",>" : ", :");
            forms[into] = whole;
            replace_all(forms[into].text, mark, *mark == '<' ? strcspn(mark, ">") + 1 : 1, choice,
                        length);
            if (choice[length] != ',')
                break;
        }
    }
}

static void read_forms(void) {
    FILE *file = fopen("tests/ptx/forms.txt", "r");
    ck_assert_ptr_nonnull(file);
    form_count = 0;
    for (char line[FORM_LENGTH]; fgets(line, sizeof line, file);) {
        char *text = strchr(line, ':'), *error = strchr(line, '~');
        if (*line == ';' || !text)
            continue;
        form *added = &forms[form_count++];
        *added = (form){.approximate_bits = error ? (int)strtol(error + 2, &error, 10) : 0};
        snprintf(added->text, sizeof added->text, "%.*s", (int)strcspn(text + 2, "~\n") - !!error,
                 text + 2);
        added->relative = error ? strtod(error, &error) : 0;
        added->absolute = error ? strtod(error, &error) : 0;
        expand(form_count - 1, (const char *[]){line, line + strcspn(line, " ") + 1});
    }
    fclose(file);
}

/* Each thread has its inputs, two words of output and two of scratch. */
static const char form_kernel[] =
    ".entry form%zu(.param .u64 in, .param .u64 out) {\n"
    ".reg .b16 a8, b8, c8, a16, b16, c16, d16, e16; .reg .b32 d8, e8, a32, b32, c32, d32, e32, i, "
    "half, own_shared;\n"
    ".reg .b64 a64, b64, c64, d64, e64, inputs, output, own_global, own_local, wide, "
    "generic_global, generic_shared, generic_local;\n"
    ".reg .pred pa, pb, p, q; .local .align 16 .b8 stack[16];\n"
    "mov.u32 i, %%ctaid.x; mov.u32 half, %%tid.x; mov.u32 own_shared, tile; mad.lo.u32 own_shared, "
    "half, 16, own_shared;\n"
    "mad.lo.u32 i, i, 64, half; and.b32 half, half, 16; shl.b32 half, 0xffff, half;\n"
    "ld.param.u64 inputs, [in]; mad.wide.u32 inputs, i, 80, inputs; ld.param.u64 output, [out]; "
    "mad.wide.u32 output, i, 32, output;\n"
    "add.u64 own_global, output, 16; cvta.global.u64 generic_global, own_global; mov.u64 "
    "own_local, stack; cvta.local.u64 generic_local, own_local;\n"
    "cvt.u64.u32 wide, own_shared; cvta.shared.u64 generic_shared, wide;\n"
    "st.global.v2.u64 [own_global], {0, 0}; st.shared.v2.u64 [own_shared], {0, 0};\n"
    "ld.global.u64 a64, [inputs]; ld.global.u64 b64, [inputs+8]; ld.global.u64 c64, [inputs+16];\n"
    "ld.global.u32 a32, [inputs+24]; ld.global.u32 b32, [inputs+32]; ld.global.u32 c32, "
    "[inputs+40];\n"
    "ld.global.u16 a16, [inputs+48]; ld.global.u16 b16, [inputs+56]; ld.global.u16 c16, "
    "[inputs+64];\n"
    "mov.b16 a8, a16; mov.b16 b8, b16; mov.b16 c8, c16; ld.global.u32 i, [inputs+72]; setp.lt.s32 "
    "pa, i, 0; setp.lt.s32 pb, b32, 0;\n"
    "mov.b32 d8, 0; mov.b32 e8, 0; mov.b16 d16, 0; mov.b16 e16, 0; mov.b32 d32, 0; mov.b32 e32, 0; "
    "mov.b64 d64, 0; mov.b64 e64, 0; mov.pred p, 0; mov.pred q, 0;\n"
    "%s;\n"
    "cvt.u32.u16 i, d16; or.b32 i, i, d8; or.b32 i, i, d32; cvt.u64.u32 wide, i; or.b64 d64, d64, "
    "wide;\n"
    "cvt.u32.u16 i, e16; or.b32 i, i, e8; or.b32 i, i, e32; @p or.b32 i, i, 1; @q or.b32 i, i, 2; "
    "cvt.u64.u32 wide, i; or.b64 e64, e64, wide;\n"
    "st.global.v2.u64 [output], {d64, e64};\n}\n";

/* From malloc. */
static char *forms_module(void) {
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    fputs(".version 8.1\n.target sm_90\n.address_size 64\n.shared .align 16 .b8 tile[1024];\n",
          out);
    for (size_t i = 0; i < form_count; i++)
        fprintf(out, form_kernel, i, forms[i].text);
    fclose(out);
    return text;
}

static uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

enum { EDGES = 48 };

/* The edges of both the integers and the floats of a width. */
static uint64_t edge(int bits, int fraction_bits, unsigned index) {
    uint64_t top = 1UL << (bits - 1), unit = 1UL << fraction_bits, infinity = top - unit,
             one = infinity / 2 & -unit;
    const uint64_t magnitudes[] = {0,
                                   1,
                                   unit - 1,
                                   unit,
                                   one - unit,
                                   one - 1,
                                   one,
                                   one + 1,
                                   one + unit / 2,
                                   one + unit + unit / 4,
                                   one + (bits > 16 ? 31 : 7) * unit,
                                   one + (bits > 16 ? 63 : 15) * unit,
                                   infinity - 1,
                                   infinity,
                                   infinity + unit / 2 + 5,
                                   infinity + 3,
                                   top - 1};
    const uint64_t others[] = {2, 3, 8, 15, 16, 31, 32, 33, 63, 64, 127, 128, 255, 2 * top - 2};
    index %= EDGES;
    return index < 2 * CUW_COUNT(magnitudes) ? magnitudes[index / 2] | index % 2 * top
                                             : others[index - 2 * CUW_COUNT(magnitudes)];
}

/* First come all pairs of edges. Then come random bits, small counts, and floats of like size. */
static uint64_t operand(unsigned thread, int which, int bits, uint64_t *state) {
    uint64_t random = next_random(state);
    int fraction_bits = bits == 64 ? 52 : bits == 32 ? 23 : 10;
    if (thread < EDGES * EDGES)
        return edge(bits, fraction_bits,
                    which == 0   ? thread
                    : which == 1 ? thread / EDGES
                                 : (unsigned)random);
    if (thread % 8 == 0 || (thread % 8 == 1 && !which))
        return random;
    if (thread % 8 == 1)
        return random % 70;
    if (thread % 8 == 2)
        return edge(16, random & 1 ? 7 : 10, (unsigned)(random >> 8)) |
               edge(16, random & 2 ? 7 : 10, (unsigned)(random >> 32)) << 16;
    uint64_t one = edge(bits, fraction_bits, 12), spread = thread % 8 < 5 || bits == 16 ? 4
                                                           : thread % 8 < 7             ? 40
                                                                                        : 126;
    uint64_t fraction =
        random % (1UL << fraction_bits) & -(1UL << (thread % 3 ? 0 : fraction_bits / 2));
    return random >> 63 << (bits - 1) |
           (one + ((next_random(state) % (2 * spread) - spread) << fraction_bits)) | fraction;
}

static void make_inputs(uint64_t inputs[FORM_THREADS][INPUT_WORDS]) {
    uint64_t state = 1;
    for (unsigned thread = 0; thread < FORM_THREADS; thread++) {
        for (int word = 0; word < INPUT_WORDS - 1; word++)
            inputs[thread][word] = operand(thread, word % 3, 64 >> word / 3, &state);
        inputs[thread][INPUT_WORDS - 1] = thread / FORM_BLOCK % 4 < 2
                                              ? -(uint64_t)(thread / FORM_BLOCK % 2)
                                              : next_random(&state);
    }
}

#endif
