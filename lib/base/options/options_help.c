/* Formats the options of options.def as help text. */
#include "base/options/options_help.h"
#include <string.h>

enum { HELP_COLUMN = 26, WIDTH = 80 };

#define VALUE_SWITCH(values) "0|1"
#define VALUE_NUMBER(values) "N"
#define VALUE_POWER(values) "N"
#define VALUE_BYTES(values) "SIZE"
#define VALUE_CHOICE(values) values
#define VALUE_PATH(values) "PATH"
#define VALUE_LIST(values) "PATTERNS"
#define VALUE_KINDS(values) "KINDS"

/* An option, or a group's title. A title has a null `name`, and its text is in `help`. */
typedef struct {
    const char *name, *value, *initial, *help;
} row;

static const row rows[] = {
#define GROUP(title) {.help = (title)},
#define OPTION(type, name, default, values, help) {#name, VALUE_##type(values), default, help},
#include "base/options/options.def"
#undef OPTION
#undef GROUP
};

void cuw_options_help_row(cuw_text *text, const char *form, const char *help) {
    int column = 2 + (int)strlen(form);
    cuw_text_add(text, "  %s", form);
    for (const char *word = help; *word; word += *word == ' ') {
        int length = (int)strcspn(word, " ");
        if (word == help ? column + 2 > HELP_COLUMN : column + 1 + length > WIDTH) {
            cuw_text_add(text, "\n");
            column = 0;
        }
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        cuw_text_add(text, "%*s%.*s", gap, "", length, word);
        column += gap + length;
        word += length;
    }
    cuw_text_add(text, "\n");
}

static void add_option(cuw_text *text, const row *option, bool as_flag) {
    char form_buffer[WIDTH], help_buffer[4 * WIDTH];
    cuw_text form = cuw_text_over(form_buffer, sizeof form_buffer);
    cuw_text help = cuw_text_over(help_buffer, sizeof help_buffer);
    cuw_text_add(&form, "%s%s", as_flag ? "--" : "", option->name);
    for (char *at = form.data; as_flag && (at = strchr(at, '_'));)
        *at = '-';
    cuw_text_add(&help, "%s", option->help);
    bool is_bare =
        as_flag && !strcmp(option->value, VALUE_SWITCH("")) && !strcmp(option->initial, "0");
    if (!is_bare)
        cuw_text_add(&form, "=%s", option->value);
    if (!is_bare && *option->initial)
        cuw_text_add(&help, " [%s]", option->initial);
    cuw_options_help_row(text, form.data, help.data);
}

bool cuw_options_help_group(cuw_text *text, int group, bool as_flags) {
    int current = -1;
    for (const row *at = rows; at < rows + CUW_COUNT(rows); at++) {
        current += !at->name;
        if (current == group && at->name)
            add_option(text, at, as_flags);
        else if (current == group)
            cuw_text_add(text, "\n%s:\n", at->help);
    }
    return group <= current;
}
