/* Exports the symbols of the math libraries: those in our .def files, and all others that the
 * toolkit's libraries have.
 *
 * There are over 2,000, so each is only an assembly stub. The stub puts the address of its
 * library_function into the last floating-point argument register, which none of the functions
 * uses, and jumps to library_enter. */
#include "entry/preload/libraries/library.h"

_Static_assert(sizeof(library_function) <= 128 && !offsetof(library_function, symbol),
               "the stubs rely on it");

#ifdef __x86_64__
#define PASS_AND_JUMP "endbr64\nlea 1f(%rip), %rax\nmovq %rax, %xmm7\njmp library_enter\n"
#else
#define PASS_AND_JUMP "bti c\nadrp x16, 1f\nadd x16, x16, :lo12:1f\nfmov d7, x16\nb library_enter\n"
#endif

__asm__(".macro cuw_export name\n"
        ".ifndef \\name\n"
        ".pushsection .text\n.balign 16\n.globl \\name\n.type \\name, "
        "%function\n\\name:\n" PASS_AND_JUMP ".size \\name, . - \\name\n.popsection\n"
        ".pushsection .data\n.balign 8\n1: .quad 2f\n.zero 120\n.popsection\n"
        ".pushsection .rodata\n2: .asciz \"\\name\"\n.popsection\n"
        ".endif\n"
        ".endm\n"
        ".macro cuw_export_row prefix, names, suffixes\n"
        ".irp stem, \\names\n.irp suffix, \\suffixes\n"
        ".ifc \\suffix,none\ncuw_export \\prefix\\stem\n"
        ".else\ncuw_export \\prefix\\stem\\suffix\n.endif\n"
        ".endr\n.endr\n"
        ".endm\n");

#define ROW(names, suffixes, ...) \
    __asm__("cuw_export_row " PREFIX ", \"" names "\", \"" suffixes "\"");

#define PREFIX "cublas"
#include "entry/preload/libraries/dense/blas.def"
#undef PREFIX
#define PREFIX "cufft"
#include "entry/preload/libraries/fft.def"
#undef PREFIX
#define PREFIX "curand"
#include "entry/preload/libraries/random.def"
#undef PREFIX
#define PREFIX "cusolver"
#include "entry/preload/libraries/dense/solver.def"
#undef PREFIX
#define PREFIX "cusparse"
#include "entry/preload/libraries/sparse.def"

#define EXPORT(name) __asm__("cuw_export " #name);
#include "library_functions.def"
