/* Any text is either linked, with each of its functions decoded, or refused with a cause. */
#include "base/threads/large_stack.h"
#include "ptx/execute/schedule/machine.h"
#include <assert.h>
#include <stdlib.h>

/* AddressSanitizer does not clean up after a longjmp on a stack that it does not know. */
void cuw_on_large_stack(void (*function)(void *), void *argument) {
    function(argument);
}

static void initialise_all(const cuw_program *program) {
    enum { LARGEST = 1 << 16 };
    uint64_t *addresses = calloc(program->variable_count + 1, sizeof *addresses);
    for (size_t i = 0; i < program->variable_count; i++) {
        size_t bytes = cuw_program_variable(program, i)->bytes;
        void *value = bytes <= LARGEST ? calloc(bytes + 1, 1) : NULL;
        if (value)
            cuw_program_initialise(program, i, addresses, value);
        free(value);
    }
    free(addresses);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char error[CUW_PROGRAM_ERROR_BYTES], *text = strndup((const char *)data, size);
    assert(text);
    cuw_program *program =
        *text == '.' || *text == '/' ? cuw_program_load(text, 90, size % 8, error) : NULL;
    free(text);
    if (!program)
        return 0;
    initialise_all(program);
    cuw_program_find_kernel(program, "k");
    for (size_t i = 0; i < program->routine_count; i++)
        if (!cuw_code_of(&program->routines[i], error))
            assert(*error);
    cuw_program_destroy(program);
    return 0;
}
