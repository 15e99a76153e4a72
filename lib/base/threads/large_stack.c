/* Switches to a separate, large stack, and finds the bounds of the thread's own stack. */
#include "base/threads/large_stack.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Calls the function on the stack that ends at `top`. swapcontext could do this too, but an
 * unwinder cannot see past its first frame. */
void cuw_switch_stack(void *argument, void (*function)(void *), void *top);
__asm__(".pushsection .text\n"
        ".globl cuw_switch_stack\n"
        ".hidden cuw_switch_stack\n"
        ".type cuw_switch_stack, %function\n"
        ".p2align 4\n"
        "cuw_switch_stack:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, -16]!\n"
        "mov x29, sp\n"
        ".cfi_def_cfa x29, 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".popsection\n");

/* These are null unless the program has AddressSanitizer, which must be told of a stack switch to
 * handle longjmp. */
__attribute__((weak)) void start_switch(void **saved, const void *bottom,
                                        size_t bytes) __asm__("__sanitizer_start_switch_fiber");
__attribute__((weak)) void
finish_switch(void *saved, const void **old_bottom,
              size_t *old_bytes) __asm__("__sanitizer_finish_switch_fiber");

typedef struct {
    void (*function)(void *);
    void *argument;
} pending_call;

static void call_between_switches(void *data) {
    const pending_call *call = data;
    const void *bottom;
    size_t bytes;
    finish_switch(NULL, &bottom, &bytes);
    call->function(call->argument);
    start_switch(NULL, bottom, bytes);
}

static void switch_with_sanitizer(pending_call call, char *stack) {
    void *saved;
    start_switch(&saved, stack, CUW_LARGE_STACK_BYTES);
    cuw_switch_stack(&call, call_between_switches, stack + CUW_LARGE_STACK_BYTES);
    finish_switch(saved, NULL, NULL);
}

static char *_Atomic spare;

void cuw_on_large_stack(void (*function)(void *), void *argument) {
    char *stack = atomic_exchange(&spare, NULL);
    if (!stack)
        stack = mmap(NULL, CUW_LARGE_STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        function(argument);
        return;
    }
    if (start_switch)
        switch_with_sanitizer((pending_call){function, argument}, stack);
    else
        cuw_switch_stack(argument, function, stack + CUW_LARGE_STACK_BYTES);
    if ((stack = atomic_exchange(&spare, stack)))
        munmap(stack, CUW_LARGE_STACK_BYTES);
}

/* The bounds of this thread's stack. There is no initialiser, because initialised thread-local data
 * would cost each thread a page, next to the CUDA runtime's aligned data. */
static _Thread_local struct {
    void *lowest;
    size_t bytes;
    bool asked;
} own;

bool cuw_stack_is_short(void) {
    pthread_attr_t attributes;
    if (!own.asked) {
        own.asked = true;
        if (!pthread_getattr_np(pthread_self(), &attributes)) {
            pthread_attr_getstack(&attributes, &own.lowest, &own.bytes);
            pthread_attr_destroy(&attributes);
        }
    }
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)own.lowest < 128 * CUW_KIB;
}

bool cuw_stack_holds(uintptr_t start, size_t bytes) {
    /* An unlimited stack is reported as reaching down to the heap, where a coroutine's stack may
     * later be allocated. */
    const size_t most_trusted = 8 * CUW_MIB;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), top = (uintptr_t)own.lowest + own.bytes;
    return top - here < cuw_min(own.bytes, most_trusted) && here <= start &&
           cuw_add(start, bytes) <= top;
}
