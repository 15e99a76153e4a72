#include "entry/preload/dump_signal.h"
#include "runtime/dump_signal.h"
#include <signal.h>
#include <stdlib.h>

void dump_signal_let_pass(int number) {
    (void)number;
}

__attribute__((constructor)) static void spare(void) {
    const char *text = getenv(CUW_SPARED_SIGNAL_VARIABLE);
    int number = text ? (int)strtol(text, NULL, 10) : 0;
    struct sigaction old;
    if (number && !sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL)
        sigaction(number,
                  &(struct sigaction){.sa_handler = dump_signal_let_pass, .sa_flags = SA_RESTART},
                  NULL);
}
