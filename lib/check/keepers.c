#include "check/keepers.h"

static bool makes_handle(const cuw_stack *stack) {
    static const char *const makers[] = {"*Create*", "cufft*Plan*", "ncclCommInit*", NULL};
    return cuw_matches_any(stack->entry, makers);
}

void cuw_keepers_note_free(const cuw_block *block) {
    (void)block;
}

bool cuw_keepers_keep(const cuw_block *block) {
    const cuw_stack *stack = block->allocated_at;
    return stack->origin == CUW_MODULE_FRAMEWORK ||
           (stack->origin == CUW_MODULE_LIBRARY && !makes_handle(stack));
}
