/* Any bytes as a log, which is then written in every format. */
#include "../../tools/cuwarden/merge/formats/formats.h"
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

#define FRAME "{\"function\":\"f\",\"file\":\"a.c\",\"line\":2,\"module\":\"m\",\"offset\":9}"
static const char sample[] =
    "{\"type\":\"finding\",\"id\":1,\"kind\":\"leak\",\"severity\":\"error\",\"message\":\"<\\n\","
    "\"label\":\"l\",\"bytes\":9,\"hint\":\"h\",\"notes\":{\"free\":\"n\"},\"stacks\":{\"free\":"
    "[" FRAME "]}}\n"
    "{\"type\":\"finding\",\"kind\":\"leak\",\"label\":\"m\",\"bytes\":8,\"blocks\":2}\n"
    "{\"type\":\"finding\",\"kind\":\"kernel-race\",\"message\":\"{[\",\"size\":4,"
    "\"object\":{\"what\":\"w\",\"bytes\":8,\"offset\":-2},"
    "\"stacks\":{\"device\":[" FRAME "],\"other\":[" FRAME "]}}\n"
    "{\"type\":\"variant\",\"kind\":\"overlap\",\"message\":\"reads "
    "\\\"a\\\"\",\"source\":\"1f\"}\n"
    "{\"type\":\"suppression\",\"rule\":\"overlap error 2: ?\",\"count\":1,\"places\":1}\n"
    "{\"type\":\"repeats\",\"id\":1,\"count\":5}\n"
    "{\"type\":\"memory\",\"time\":0.5,\"bytes\":10,\"peak\":20}\n"
    "{\"type\":\"holder\",\"reason\":\"peak\",\"time\":1,\"bytes\":9,\"stack\":[" FRAME "]}\n"
    "{\"type\":\"suppression\",\"rule\":\"leak:f\",\"count\":1}\n"
    "{\"type\":\"summary\",\"errors\":5,\"peak_device_bytes\":20}\n";

/* Random edits soon stop being JSON, so some start afresh from a record of every type. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    if (seed % 8 == 0 && capacity >= sizeof sample) {
        size = sizeof sample - 1;
        memcpy(data, sample, size);
    }
    return LLVMFuzzerMutate(data, size, capacity);
}

static void write_run(const report_format *format, const run_logs *run) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        abort();
    format->write(out, run);
    fclose(out);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ' && text[i] != '\n')
            abort();
    if (format->write == format_sarif) {
        json_t *parsed = json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL);
        if (!parsed)
            abort();
        json_decref(parsed);
    }
    free(text);
}

/* The second reading follows a start record, so that the fuzzer need not find one first. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    run_logs run = run_create();
    for (int started = 0; started < 2; started++) {
        FILE *file = fmemopen(NULL, size + 64, "w+");
        if (!file)
            abort();
        fputs(started ? "{\"type\":\"start\",\"format\":1,\"rank\":3}\n" : "", file);
        fwrite(data, 1, size, file);
        rewind(file);
        run_read_log(&run, file, "fuzz.jsonl");
        fclose(file);
    }
    for (const report_format *format = report_formats; format->name; format++)
        write_run(format, &run);
    run_destroy(&run);
    return 0;
}
