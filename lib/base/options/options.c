/* Parses and validates options, by a table that is built from options.def. */
#include "base/options/options.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cuw_option_set cuw_options;

typedef enum { SWITCH, NUMBER, POWER, BYTES, CHOICE, PATH, LIST, KINDS } option_type;

typedef struct {
    option_type type;
    size_t offset;
    const char *name, *initial, *values;
} option;

static const option table[] = {
#define GROUP(title)
#define OPTION(type, name, default, values, help) \
    {type, offsetof(cuw_option_set, name), #name, default, values},
#include "base/options/options.def"
#undef OPTION
#undef GROUP
};

static const option *find(const char *key) {
    for (const option *entry = table; entry < table + CUW_COUNT(table); entry++) {
        size_t i = 0;
        while (key[i] && (key[i] == '-' ? '_' : tolower((unsigned char)key[i])) == entry->name[i])
            i++;
        if (!key[i] && !entry->name[i])
            return entry;
    }
    return NULL;
}

static bool parse_choice(const char *choices, const char *value, size_t *index) {
    for (*index = 0; *choices; ++*index) {
        size_t length = strcspn(choices, "|");
        if (strlen(value) == length && !strncasecmp(choices, value, length))
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool parse_number(const char *range, const char *value, size_t *number) {
    char *end;
    size_t least = strtoull(range, &end, 10), most = strtoull(end + strlen(".."), NULL, 10);
    *number = strtoull(value, &end, 10);
    return isdigit((unsigned char)*value) && !*end && *number >= least && *number <= most;
}

static bool parse_bytes(const char *value, size_t *bytes) {
    char *end;
    size_t unit, count = strtoull(value, &end, 10);
    if (!parse_choice("|b|b|k|kb|kib|m|mb|mib|g|gb|gib|t|tb|tib", end + strspn(end, " "), &unit))
        return false;
    *bytes = cuw_bytes(count, (size_t)1 << (unit / 3 * 10));
    return isdigit((unsigned char)*value) && !cuw_size_wrapped(*bytes);
}

static bool parse_switch(const char *value, bool *on) {
    size_t index;
    bool known = parse_choice("0|1|false|true|no|yes|off|on", value, &index);
    *on = index % 2;
    return known;
}

/* Maps a switch's spellings (1, true, yes ...) to "on" and "off", so that choices accept them
 * too. */
static const char *as_choice(const char *value) {
    bool on;
    if (!parse_switch(value, &on))
        return value;
    return on ? "on" : "off";
}

static bool append(char *list, const char *item, const char *suffix) {
    size_t length = strlen(list), room = PATH_MAX - length;
    return (size_t)snprintf(list + length, room, "%s%s%s", length && *item ? "," : "", item,
                            suffix) < room;
}

static bool assign(cuw_option_set *options, const option *entry, const char *value) {
    void *field = (char *)options + entry->offset;
    switch (entry->type) {
    case SWITCH:
        return parse_switch(value, field);
    case PATH:
        *(char *)field = '\0';
        return append(field, value, "");
    case LIST:
        return append(field, value, "");
    case KINDS:
        return !*value || (!strchr(value, '=') && append(options->severities, entry->name, "=") &&
                           append(options->severities, value, ""));
    case NUMBER:
        return parse_number(entry->values, value, field);
    case POWER:
        return parse_number(entry->values, value, field) &&
               __builtin_popcountl(*(size_t *)field) == 1;
    case BYTES:
        return parse_bytes(value, field);
    case CHOICE:
        return parse_choice(entry->values, as_choice(value), field);
    }
    return false;
}

static const char *accepted(const option *entry) {
    static const char *const by_type[] = {[SWITCH] = "0 or 1",
                                          [BYTES] = "a size such as 4096, 64K, 256M or 8G",
                                          [PATH] = "a path shorter than 4096 bytes",
                                          [LIST] = "patterns, of less than 4096 bytes in all",
                                          [KINDS] = "kinds, of less than 4096 bytes in all"};
    return *entry->values ? entry->values : by_type[entry->type];
}

void cuw_options_reset(cuw_option_set *options) {
    memset(options, 0, sizeof *options);
    for (const option *entry = table; entry < table + CUW_COUNT(table); entry++)
        assign(options, entry, entry->initial);
}

bool cuw_options_set(cuw_option_set *options, const char *key, const char *value, cuw_text *error) {
    const option *entry = find(key);
    if (!entry)
        cuw_text_add(error, "unknown option \"%.80s\"", key);
    else if (!value)
        cuw_text_add(error, "option %s needs a value: %s", entry->name, accepted(entry));
    else if (!assign(options, entry, value))
        cuw_text_add(error, "bad value \"%.80s\" for %s: expected %s%s", value, entry->name,
                     entry->type == POWER ? "a power of two in " : "", accepted(entry));
    else
        return true;
    return false;
}

#define SEPARATORS ":\n"
#define BLANKS " \t\r"

/* Copies the text up to one of `stops` without the blanks around it. Returns where it stopped. */
static const char *take_plain(const char *at, const char *stops, char *out) {
    at += strspn(at, BLANKS);
    size_t span = strcspn(at, stops), length = span;
    while (length && strchr(BLANKS, at[length - 1]))
        length--;
    memcpy(out, at, length);
    out[length] = '\0';
    return at + span;
}

/* Copies a value, which may be quoted. Returns the position of the separator after it, or null if
 * its quotes are malformed. */
static const char *take_value(const char *at, char *out) {
    at += strspn(at, BLANKS);
    if (*at != '"' && *at != '\'')
        return take_plain(at, SEPARATORS, out);
    const char quote = *at++;
    for (; *at != quote || *++at == quote; at++) {
        if (!*at)
            return NULL;
        *out++ = *at;
    }
    *out = '\0';
    at += strspn(at, BLANKS);
    return strchr(SEPARATORS, *at) ? at : NULL;
}

bool cuw_options_parse(cuw_option_set *options, const char *string, cuw_text *error) {
    char key[CUW_MAX_OPTIONS_LENGTH + 2];
    if (strnlen(string, sizeof key) > CUW_MAX_OPTIONS_LENGTH) {
        cuw_text_add(error, "the options are longer than %d bytes", CUW_MAX_OPTIONS_LENGTH);
        return false;
    }
    for (const char *at = string; *(at += strspn(at, SEPARATORS BLANKS));) {
        at = take_plain(at, "=" SEPARATORS, key);
        char *value = *at == '=' ? key + strlen(key) + 1 : NULL;
        if (value && !(at = take_value(at + 1, value))) {
            cuw_text_add(error, "the quotes in the value of \"%.80s\" do not enclose it", key);
            return false;
        }
        if (!cuw_options_set(options, key, value, error))
            return false;
    }
    return true;
}

bool cuw_options_is_switch(const char *key) {
    return find(key) && find(key)->type == SWITCH;
}
