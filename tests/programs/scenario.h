/* A program of named scenarios: `program NAME [ARGUMENT]`. */
#ifndef TESTS_PROGRAMS_SCENARIO_H
#define TESTS_PROGRAMS_SCENARIO_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct scenario {
    const char *name;
    void (*body)(bool bug);
    struct scenario *next;
} scenario;

__attribute__((weak)) scenario *scenarios;

/* `bug` is false if the argument is "ok", which asks for the corrected twin. */
#define SCENARIO(name)                                               \
    __attribute__((noinline)) static void name(bool bug);            \
    __attribute__((constructor)) static void register_##name(void) { \
        static scenario entry = {#name, name, NULL};                 \
        entry.next = scenarios;                                      \
        scenarios = &entry;                                          \
    }                                                                \
    static void name(bool bug __attribute__((unused)))

/* Exit status 3: the program saw a wrong result. */
#define REQUIRE(condition)                                                           \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition); \
            exit(3);                                                                 \
        }                                                                            \
    } while (0)

static inline int scenario_main(int argc, char **argv) {
    for (const scenario *each = scenarios; each && argc > 1; each = each->next)
        if (!strcmp(each->name, argv[1])) {
            each->body(argc < 3 || strcmp(argv[2], "ok") != 0);
            return 0;
        }
    fprintf(stderr, "no such scenario\n");
    return 2;
}

#endif
