/* Creates the process's log file and appends records to it. */
#include "report/log.h"
#include "base/kernel_mode.h"
#include "base/locks.h"
#include "base/options/options.h"
#include "base/text/files.h"
#include <errno.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static char path[PATH_MAX + 128];

bool cuw_log_is_open(void) {
    return *path;
}

/* SLURM_PROCID comes last, because ranks that mpirun starts in a job inherit the batch script's
 * value. */
long cuw_log_rank(void) {
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",    "PMIX_RANK",
                                            "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < CUW_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value >= '0' && *value <= '9')
            return strtol(value, NULL, 10);
    }
    return -1;
}

static void give_up(const char *where) {
    cuw_say("cannot write the log to %s: %s; findings go to stderr only", where, strerror(errno));
    *path = '\0';
}

bool cuw_log_write(const cuw_text *record) {
    CUW_ASSERT_LOCKED(CUW_LOCK_REPORT);
    if (*path && !cuw_files_append(path, record))
        give_up(path);
    return *path;
}

/* Process IDs repeat across hosts, containers and runs, so an existing log is never reopened. */
static bool create(const char *host) {
    for (unsigned attempt = 0;; attempt++) {
        snprintf(path, sizeof path, "%s/%s.%d.%u.jsonl", cuw_options.log_dir, host, getpid(),
                 attempt);
        bool created = cuw_files_create(path);
        if (created || errno != EEXIST)
            return created;
    }
}

void cuw_log_open(const char *backend) {
    struct utsname system = {0};
    uname(&system);
    if (!*cuw_options.log_dir)
        return;
    if (!cuw_files_make_folder(cuw_options.log_dir) || !create(system.nodename)) {
        give_up(cuw_options.log_dir);
        return;
    }
    static char buffer[16 * PATH_MAX];
    char program[PATH_MAX], suppressions[PATH_MAX];
    snprintf(program, sizeof program, "%s", program_invocation_name);
    cuw_text record = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&record,
                 "{\"type\":\"start\",\"format\":%d,\"version\":\"%s\",\"backend\":\"%s\","
                 "\"pid\":%d,\"time\":%lld,\"host\":",
                 CUW_LOG_FORMAT, CUW_VERSION, backend, getpid(), (long long)time(NULL));
    cuw_text_add_json(&record, system.nodename);
    cuw_text_add(&record, ",\"program\":");
    cuw_text_add_json(&record, program);
    if (realpath(cuw_options.suppressions, suppressions)) {
        cuw_text_add(&record, ",\"suppressions\":");
        cuw_text_add_json(&record, suppressions);
    }
    if (cuw_mode()->sees_every_access)
        cuw_text_add(&record, ",\"kernels\":\"cpu\"");
    if (cuw_log_rank() >= 0)
        cuw_text_add(&record, ",\"rank\":%ld", cuw_log_rank());
    cuw_text_add(&record, "}\n");
    cuw_log_write(&record);
}
