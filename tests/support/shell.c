#include "support/shell.h"
#include <ftw.h>
#include <glob.h>
#include <stdarg.h>
#include <sys/wait.h>

static outcome last;

static void read_log(const char *path) {
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        json_error_t error;
        json_t *record = json_loads(line, JSON_REJECT_DUPLICATES, &error);
        ck_assert_msg(record, "%s in: %.2000s", error.text, line);
        json_array_append_new(last.records, record);
    }
    free(line);
    fclose(file);
}

static void read_logs(const char *folder) {
    char pattern[256];
    snprintf(pattern, sizeof pattern, "%s/logs/*.jsonl", folder);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    json_decref(last.records);
    last.records = json_array();
    last.logs = (int)found.gl_pathc;
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_log(found.gl_pathv[i]);
    globfree(&found);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

outcome shell(const char *format, ...) {
    static char output[1 << 20];
    char folder[] = "/tmp/cuwarden-test-XXXXXX", command[8192], wrapped[8300];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    ck_assert_ptr_nonnull(mkdtemp(folder));
    snprintf(wrapped, sizeof wrapped,
             "exec 2>&1; unset CUWARDEN_OPTIONS; export WORK=%s; %s\nexit $?", folder, command);

    /* On a GPU the tests do not fork, so Check's own time limit does not apply. */
    setenv("CUW_TEST_COMMAND", wrapped, true);
    FILE *pipe = popen("timeout -k 5 ${CUW_TEST_SECONDS:-110} sh -c \"$CUW_TEST_COMMAND\"", "r");
    ck_assert_ptr_nonnull(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    last.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    last.output = output;
    read_logs(folder);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return last;
}

static json_t *find(const outcome *ran, const char *key, const char *value, int nth) {
    for (size_t i = 0; i < json_array_size(ran->records); i++)
        if (!strcmp(text_of(json_array_get(ran->records, i), key), value) && !nth--)
            return json_array_get(ran->records, i);
    return NULL;
}

json_t *record_of(const outcome *ran, const char *type, int nth) {
    return find(ran, "type", type, nth);
}

json_t *finding_of(const outcome *ran, const char *kind) {
    return find(ran, "kind", kind, 0);
}

const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

long long number_of(const json_t *object, const char *key) {
    const json_t *number = json_object_get(object, key);
    return json_is_integer(number) ? json_integer_value(number) : -1;
}

json_t *top_frame(const json_t *finding, const char *role) {
    return json_array_get(json_object_get(json_object_get(finding, "stacks"), role), 0);
}

void assert_says(const outcome *ran, const char *text) {
    if (strncmp(text, SUMMARY_HAS, strlen(SUMMARY_HAS)) != 0) {
        ASSERT_HAS(ran->output, text);
        return;
    }
    char *summary = json_dumps(record_of(ran, "summary", 0), JSON_COMPACT);
    ck_assert_ptr_nonnull(summary);
    ASSERT_HAS(summary, text + strlen(SUMMARY_HAS));
    free(summary);
}
