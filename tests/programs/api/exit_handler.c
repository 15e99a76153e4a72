/* A library that registers an exit handler when it is loaded. */
#include <stdio.h>
#include <stdlib.h>

static void say_goodbye(void) {
    puts("the handler ran");
}

__attribute__((constructor)) static void start(void) {
    atexit(say_goodbye);
}
