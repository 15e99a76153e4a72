/* The options of CUWARDEN_OPTIONS, all derived from options.def. */
#ifndef CUW_BASE_OPTIONS_OPTIONS_H
#define CUW_BASE_OPTIONS_OPTIONS_H

#include "base/text/text.h"
#include <limits.h>

#define CUW_OPTIONS_VARIABLE "CUWARDEN_OPTIONS"
enum { CUW_MAX_OPTIONS_LENGTH = 16384 };

typedef bool cuw_option_SWITCH;
typedef size_t cuw_option_NUMBER, cuw_option_POWER, cuw_option_BYTES, cuw_option_CHOICE;
typedef char cuw_option_PATH[PATH_MAX], cuw_option_LIST[PATH_MAX];
typedef size_t cuw_option_KINDS; /* The field is unused: the value goes to `severities`. */

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of the help */
typedef struct {
#define GROUP(title)
#define OPTION(type, name, default, values, help) cuw_option_##type name;
#include "base/options/options.def"
#undef OPTION
#undef GROUP
    /* The settings of all KINDS options in order, such as "off=,leak,error=,overlap". */
    cuw_option_LIST severities;
} cuw_option_set;

enum { CUW_BACKEND_AUTO, CUW_BACKEND_CUDA, CUW_BACKEND_HOST };
enum { CUW_RACES_AUTO, CUW_RACES_ON };
enum { CUW_GOLDEN_COMPARE, CUW_GOLDEN_RECORD, CUW_GOLDEN_REPLACE };
enum { CUW_FENCE_END, CUW_FENCE_START };

/* The process's options. They do not change after start-up. */
CUW_SHARED extern cuw_option_set cuw_options;

CUW_SHARED void cuw_options_reset(cuw_option_set *options);

/* Sets one option. Letter case is ignored, and a key may have '-' for '_'. If this returns false,
 * `error` names the cause. */
CUW_SHARED bool cuw_options_set(cuw_option_set *options, const char *key, const char *value,
                                cuw_text *error);

/* Applies key=value pairs that are separated by colons or line ends. A value may be quoted; to
 * include the quote character, write it twice. */
CUW_SHARED bool cuw_options_parse(cuw_option_set *options, const char *string, cuw_text *error);

CUW_SHARED bool cuw_options_is_switch(const char *key);

#endif
