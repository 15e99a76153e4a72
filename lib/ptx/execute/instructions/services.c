/* The functions that the device provides: printf, assert, malloc and free. */
#include "ptx/execute/memory/memory.h"
#include "ptx/execute/memory/undefined.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_STRING_BYTES = 4096, MOST_OUTPUT_BYTES = 16384 };

/* One lane's call. */
typedef struct {
    cuw_running *run;
    const cuw_op *op;
    uint32_t lane;
} caller;

static char *place_of(const caller *by, size_t index, size_t *bytes) {
    cuw_definition place = ((const cuw_call_site *)by->op->detail)->places[index];
    *bytes = cuw_min(place.symbol->bytes, sizeof(uint64_t));
    return cuw_local_of(by->run->warp, by->lane) + by->run->frame->start + place.place;
}

/* Reads the call's result or argument with that index. The results come first. */
static uint64_t word_at(const caller *by, size_t index) {
    uint64_t word = 0;
    size_t bytes;
    const char *place = place_of(by, index, &bytes);
    memcpy(&word, place, bytes);
    return word;
}

static void set_result(const caller *by, uint64_t word) {
    size_t bytes;
    cuw_local_prepare(by->run);
    char *place = place_of(by, 0, &bytes);
    memcpy(place, &word, bytes);
    if (by->run->warp->follows_undefined)
        cuw_shadow_set((uintptr_t)place, bytes, false);
}

static uint64_t load(const caller *by, uint64_t address, unsigned bytes) {
    uint64_t word = 0;
    const void *host = cuw_locate_lane(by->run, ((const cuw_call_site *)by->op->detail)->site,
                                       by->lane, address, 0, bytes);
    if (!host)
        return 0;
    cuw_undefined value = by->run->warp->follows_undefined ? cuw_shadow_load((uintptr_t)host, bytes)
                                                           : (cuw_undefined){0};
    if (value.bits && value.origin)
        cuw_undefined_report_use(by->run, by->op, by->lane, CUW_IS_PRINTED, value.origin);
    memcpy(&word, host, bytes);
    return word;
}

static const char *load_string(const caller *by, uint64_t address, char text[MOST_STRING_BYTES],
                               size_t most) {
    size_t length = 0;
    while (address && length < cuw_min(most, MOST_STRING_BYTES - 1) &&
           (text[length] = (char)load(by, address + length, 1)))
        length++;
    text[length] = '\0';
    return address ? text : "(null)";
}

typedef struct {
    const caller *by;
    uint64_t next; /* The address of the next argument. */
    int count;
    cuw_text out;
} printing;

static uint64_t next_argument(printing *job, unsigned bytes) {
    job->next = cuw_round_up(job->next, bytes) + bytes;
    job->count++;
    return load(job->by, job->next - bytes, bytes);
}

/* Copies flags, a width and a precision, with numbers in place of stars. */
static const char *read_layout(printing *job, const char *at, cuw_text *form) {
    for (; *at && strchr("#0- +.*123456789", *at); at++)
        if (*at == '*')
            cuw_text_add(form, "%d", (int)next_argument(job, 4));
        else
            cuw_text_add(form, "%c", *at);
    return at;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Prints the conversion that begins after a percent sign, and returns its end. */
static const char *print_conversion(printing *job, const char *start) {
    char buffer[64], string[MOST_STRING_BYTES];
    cuw_text form = cuw_text_over(buffer, sizeof buffer - 4);
    cuw_text_add(&form, "%%");
    const char *sizes = read_layout(job, start, &form), *letter = sizes + strspn(sizes, "hlzjt");
    bool is_long = letter > sizes && *sizes != 'h';
    const char *precision = strchr(buffer, '.');
    snprintf(buffer + strlen(buffer), 4, "%s%c",
             !strchr("diouxX", *letter) ? ""
             : is_long                  ? "l"
             : letter > sizes           ? "h"
                                        : "",
             *letter);
    if (*letter && strchr("diouxX", *letter) && is_long)
        cuw_text_add(&job->out, buffer, (long)next_argument(job, 8));
    else if (*letter && strchr("diouxXc", *letter))
        cuw_text_add(&job->out, buffer, (int)next_argument(job, 4));
    else if (*letter && strchr("aAeEfFgG", *letter))
        cuw_text_add(&job->out, buffer,
                     (union {
                         uint64_t bits;
                         double value;
                     }){next_argument(job, 8)}
                         .value);
    else if (*letter == 'p')
        cuw_text_add(&job->out, buffer, (void *)next_argument(job, 8));
    else if (*letter == 's')
        cuw_text_add(&job->out, buffer,
                     load_string(job->by, next_argument(job, 8), string,
                                 precision ? strtoul(precision + 1, NULL, 10) : SIZE_MAX));
    else
        cuw_text_add(&job->out, "%%%.*s", *letter == '%' ? 0 : (int)(letter - start) + 1, start);
    return letter + (*letter != '\0');
}

/* Unlike the host's printf, the device's returns the number of arguments. */
static bool print(const caller *by) {
    char format[MOST_STRING_BYTES], output[MOST_OUTPUT_BYTES];
    printing job = {by, word_at(by, 2), 0, cuw_text_over(output, sizeof output)};
    load_string(by, word_at(by, 1), format, SIZE_MAX);
    for (const char *at = format; *at;) {
        size_t plain = strcspn(at, "%");
        cuw_text_add(&job.out, "%.*s", (int)plain, at);
        at = at[plain] ? print_conversion(&job, at + plain + 1) : at + plain;
    }
    by->run->grid->launch->services->print(output, job.out.length);
    set_result(by, word_at(by, 1) ? (uint64_t)job.count : UINT64_MAX);
    return !by->run->grid->stop;
}

static bool fail_assertion(const caller *by) {
    char condition[MOST_STRING_BYTES], file[MOST_STRING_BYTES];
    return cuw_stop_kernel(by->run, by->op, CUW_STOP_ASSERTION, "fails the assertion `%s` at %s:%u",
                           load_string(by, word_at(by, 0), condition, SIZE_MAX),
                           load_string(by, word_at(by, 1), file, SIZE_MAX),
                           (unsigned)word_at(by, 2));
}

static bool allocate(const caller *by) {
    const cuw_execution *launch = by->run->grid->launch;
    set_result(by, launch->services->allocate(launch->device, word_at(by, 1)));
    return true;
}

static bool release(const caller *by) {
    const cuw_execution *launch = by->run->grid->launch;
    cuw_block_trace *trace = by->run->warp->block->trace;
    size_t bytes = 0;
    if (!word_at(by, 0) || launch->services->release(launch->device, word_at(by, 0), &bytes)) {
        if (trace)
            launch->tracer->forget(trace, word_at(by, 0), bytes);
        return true;
    }
    by->run->lanes = 1U << by->lane;
    return cuw_stop_kernel(by->run, by->op, CUW_STOP_BAD_FREE, CUW_WRONG_FREE_FORMAT,
                           word_at(by, 0));
}

static const cuw_op *serve(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    static bool (*const services[])(const caller *) = {print, fail_assertion, allocate, release};
    (void)result;
    if (!cuw_await_turn(run->worker))
        return NULL;
    CUW_EACH_LANE (lane, run->lanes)
        if (!services[op->number](&(caller){run, op, lane}))
            return NULL;
    return op + 1;
}

void cuw_add_service(cuw_decoder *in, cuw_span name, cuw_call_site *call) {
    enum { FIRST_ON_HEAP = 2 };
    static const size_t results[] = {1, 0, 1, 0}, counts[] = {3, 5, 2, 1};
    int index = cuw_span_index_in(name, " vprintf __assertfail malloc free ") - 1;
    call->site = cuw_add_site(in, CUW_PTX_READS, 1, 1);
    cuw_require(in, index < FIRST_ON_HEAP || !in->routine->program->shares_a_device);
    if (cuw_require(in, index >= 0 && call->result_count == results[index] &&
                            call->count == counts[index]))
        cuw_add_op(in, (cuw_op){.step = serve, .number = (uint32_t)index, .detail = call});
}
