/* Elides the nested template arguments and parameters of long function names. */
#include "report/prose/short_name.h"
#include "base/text/text.h"
#include <string.h>

/* Returns the length of a token at `at` whose brackets do not nest, such as "operator<", or 0. */
static size_t literal_length(const char *at) {
    static const char *const literals[] = {"(anonymous namespace)",
                                           "operator<=>",
                                           "operator<<",
                                           "operator>>",
                                           "operator->",
                                           "operator<",
                                           "operator>",
                                           "()",
                                           "<>"};
    for (size_t i = 0; i < CUW_COUNT(literals); i++)
        if (!strncmp(at, literals[i], strlen(literals[i])))
            return strlen(literals[i]);
    return 0;
}

/* Returns the length of a namespace at `at` such as "THRUST_300001_SM_750_NS::", or 0. */
static size_t version_length(const char *at) {
    if (strncmp(at, "THRUST_", strlen("THRUST_")) != 0 && strncmp(at, "CUB_", strlen("CUB_")) != 0)
        return 0;
    size_t length = strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return strncmp(at + length, "::", 2) ? 0 : length + 2;
}

/* Appends the name without the text that is nested in more than `most` brackets. A truncated name
 * may have unclosed brackets. */
static void add_to_depth(cuw_text *text, const char *at, int most) {
    int depth = 0;
    for (size_t length; *at; at += length) {
        size_t literal = literal_length(at);
        length = literal ? literal : 1;
        depth -= !literal && depth && (*at == '>' || *at == ')');
        if (depth <= most)
            cuw_text_add(text, "%.*s", (int)length, at);
        if (*at == ':')
            length += version_length(at + 1);
        if (!literal && (*at == '<' || *at == '(') && depth++ == most)
            cuw_text_add(text, "...");
    }
}

const char *cuw_short_name(const char *function, char buffer[CUW_SHORT_NAME_BUFFER]) {
    enum { DEEPEST = 3 };
    const char *name = function;
    for (int most = DEEPEST; most >= 0 && strlen(name) > CUW_SHORT_NAME; most--) {
        cuw_text shorter = cuw_text_over(buffer, CUW_SHORT_NAME_BUFFER);
        add_to_depth(&shorter, function, most);
        name = buffer;
    }
    return name;
}
