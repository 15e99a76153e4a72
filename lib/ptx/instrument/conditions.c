/* Writes the PTX of the checks: the inline bounds test for a group of accesses, and the call that
 * checks a single access in full. */
#include "base/assert.h"
#include "ptx/instrument/checks.h"
#include "ptx/instrument/rewrite.h"
#include <inttypes.h>

/* Addresses in shared, local and constant memory have 32 bits. */
static int bits_in(cuw_ptx_space space) {
    return cuw_ptx_may_be_global(space) ? 64 : 32;
}

static int bits_of(const cuw_check *check) {
    return bits_in(check->access.space);
}

static void write_address_of(cuw_rewrite *rewrite, cuw_ptx_space space, const char *into,
                             const cuw_ptx_symbol *variable) {
    if (space)
        EMIT(rewrite, "mov.u%d %s%d, %.*s;\n", bits_in(space), into, bits_in(space),
             CUW_SPAN(variable->name));
    else
        EMIT(rewrite, "cvta.%s.u64 %s64, %.*s;\n", cuw_ptx_space_names[variable->space], into,
             CUW_SPAN(variable->name));
}

/* A module that uses the device's heap calls the functions of heap_checks.ptx. */
static const char *prefix_of_checks(const cuw_rewrite *rewrite) {
    return rewrite->heap_use == CUW_HEAP_RECORDED ? "__cuw_heap_" : "__cuw_";
}

void cuw_write_address(cuw_rewrite *rewrite, const cuw_check *check, cuw_span base,
                       int64_t offset) {
    const cuw_ptx_operand *address = check->access.address;
    int bits = bits_of(check),
        own = address->kind == CUW_PTX_REGISTER ? (int)address->symbol->bytes * 8 : bits;
    if (address->kind == CUW_PTX_VARIABLE)
        write_address_of(rewrite, check->access.space, "%cuw_at", address->symbol);
    else if (address->kind != CUW_PTX_REGISTER)
        EMIT(rewrite, "mov.u%d %%cuw_at%d, 0;\n", bits, bits);
    else if (own == bits)
        EMIT(rewrite, "mov.b%d %%cuw_at%d, %.*s;\n", bits, bits, CUW_SPAN(base));
    else
        EMIT(rewrite, "cvt.u%d.u%d %%cuw_at%d, %.*s;\n", bits, own, bits, CUW_SPAN(base));
    if (offset)
        EMIT(rewrite, "add.s%d %%cuw_at%d, %%cuw_at%d, %" PRId64 ";\n", bits, bits, bits, offset);
}

void cuw_write_variable(cuw_rewrite *rewrite, cuw_ptx_space space, const cuw_ptx_symbol *variable) {
    write_address_of(rewrite, space, "%cuw_low", variable);
    if (variable->bytes)
        EMIT(rewrite, "mov.u32 %%cuw_room32, %zu;\n", variable->bytes);
    else
        EMIT(rewrite, "mov.u32 %%cuw_room32, %%dynamic_smem_size;\n");
}

static void write_bounds_call(cuw_rewrite *rewrite, const char *pointer, const char *base,
                              const char *size) {
    EMIT(rewrite,
         "{\n.param .align 8 .b8 cuw_found[16];\n.param .b64 cuw_word, cuw_sought;\n"
         "st.param.b64 [cuw_word], %%cuw_launch;\nst.param.b64 [cuw_sought], %s;\n"
         "call (cuw_found), %sbounds, (cuw_word, cuw_sought);\n"
         "ld.param.b64 %s, [cuw_found];\nld.param.b64 %s, [cuw_found+8];\n}\n",
         pointer, prefix_of_checks(rewrite), base, size);
}

void cuw_write_look_up(cuw_rewrite *rewrite, unsigned root) {
    char pointer[32], base[32], size[32];
    snprintf(pointer, sizeof pointer, "%%cuw_pointer%u", root);
    snprintf(base, sizeof base, "%%cuw_base%u", root);
    snprintf(size, sizeof size, "%%cuw_size%u", root);
    int place = cuw_passed_place(rewrite->own, &rewrite->origins.roots[root]);
    if (place >= 0)
        cuw_write_given_bounds(rewrite, root, place, rewrite->labels);
    write_bounds_call(rewrite, pointer, base, size);
    if (place >= 0)
        EMIT(rewrite, "$cuw_given%u:\n", rewrite->labels++);
}

int cuw_write_block_bounds(cuw_rewrite *rewrite, unsigned root) {
    CUW_ASSERT(rewrite->uses[root].is_needed &&
               rewrite->origins.roots[root].kind != CUW_ROOT_VARIABLE);
    int pointer = rewrite->uses[root].pointer;
    if (pointer < 0) {
        EMIT(rewrite, "mov.b64 %%cuw_low64, %%cuw_base%u;\nmov.b64 %%cuw_room64, %%cuw_size%u;\n",
             root, root);
        return 1;
    }
    size_t at = offsetof(cuw_check_parameter, bounds) + (size_t)pointer * sizeof(cuw_bounds);
    EMIT(rewrite,
         "ld.param.u64 %%cuw_low64, [cuw_checks+%zu];\nld.param.u64 %%cuw_room64, "
         "[cuw_checks+%zu];\n",
         at, at + 8);
    return rewrite->kernel->pointers[pointer].narrowest;
}

/* Sets %cuw_low and %cuw_room, in the address width of the check, to the base and the limit.
 * Returns the access size, in bytes, that is valid at every offset below that limit. */
static int write_bounds(cuw_rewrite *rewrite, const cuw_check *check, unsigned index) {
    if (check->kind == CUW_CHECK_SHARED) { /* These bounds match those at $shared in checks.ptx. */
        EMIT(rewrite, "and.b32 %%cuw_low32, %%cuw_at32, 0xff000000;\n"
                      "mov.u32 %%cuw_room32, %%total_smem_size;\nadd.u32 %%cuw_room32, "
                      "%%cuw_room32, 1024;\n");
    } else if (check->kind == CUW_CHECK_ADDRESS) {
        write_bounds_call(rewrite, "%cuw_at64", "%cuw_low64", "%cuw_room64");
    } else if (rewrite->origins.roots[index].kind == CUW_ROOT_VARIABLE) {
        cuw_write_variable(rewrite, check->access.space, rewrite->origins.roots[index].symbol);
        if (bits_of(check) == 64)
            EMIT(rewrite, "cvt.u64.u32 %%cuw_room64, %%cuw_room32;\n");
    } else {
        return cuw_write_block_bounds(rewrite, index);
    }
    return 1;
}

void cuw_write_condition(cuw_rewrite *rewrite, const cuw_check *check, cuw_span base, int64_t from,
                         int64_t to) {
    int bits = bits_of(check);
    cuw_write_address(rewrite, check, base, from);
    for (int i = 0; i < (check->kind == CUW_CHECK_ROOTS ? check->from.count : 1); i++) {
        int64_t wider = to - from - write_bounds(rewrite, check, check->from.roots[i]);
        EMIT(rewrite, "sub.s%d %%cuw_low%d, %%cuw_at%d, %%cuw_low%d;\n", bits, bits, bits, bits);
        if (wider > 0) {
            EMIT(rewrite, "sub.s%d %%cuw_room%d, %%cuw_room%d, %" PRId64 ";\n", bits, bits, bits,
                 wider);
            EMIT(rewrite, "max.s%d %%cuw_room%d, %%cuw_room%d, 0;\n", bits, bits, bits);
        }
        EMIT(rewrite, "setp.lt%s.u%d %%cuw_in, %%cuw_low%d, %%cuw_room%d%s;\n", i ? ".or" : "",
             bits, bits, bits, i ? ", %cuw_in" : "");
    }
    if (bits == 64)
        EMIT(rewrite, "cvt.u32.u64 %%cuw_at32, %%cuw_at64;\n");
    EMIT(rewrite, "and.b32 %%cuw_at32, %%cuw_at32, %u;\n", check->access.alignment - 1);
}

/* Marks the access as one to a variable, if the function's caller passed a variable's bounds. A
 * widened atomic operation may start before the variable, so it is marked only if the variable is
 * aligned to a word. */
static void write_given_variable(cuw_rewrite *rewrite, const cuw_check *check, unsigned root) {
    EMIT(rewrite,
         "cvt.u32.u64 %%cuw_low32, %%cuw_low64;\nand.b32 %%cuw_low32, %%cuw_low32, %d;\n"
         "setp.eq.u32 %%cuw_in, %%cuw_low32, 0;\n"
         "selp.u32 %%cuw_low32, %%cuw_variable%u, 0, %%cuw_in;\n"
         "setp.ne.u32 %%cuw_in, %%cuw_low32, 0;\n"
         "@%%cuw_in or.b64 %%cuw_room64, %%cuw_room64, %d;\n"
         "cvt.u32.u64 %%cuw_room32, %%cuw_size%u;\n",
         check->is_widened ? 3 : 0, root, CUW_SITE_VARIABLE, root);
}

/* Sets %cuw_room64 to the site word, and %cuw_low64 to the pointer that the address came from, or
 * to 0 if that is uncertain. For a variable, also sets %cuw_room32 to the variable's size and
 * %cuw_low32 to its cuw_given_variable. */
static void write_pointer(cuw_rewrite *rewrite, const cuw_check *check) {
    unsigned index = *check->from.roots;
    const cuw_root *root =
        check->kind == CUW_CHECK_ROOTS && check->from.count == 1 && !check->from.is_loose
            ? &rewrite->origins.roots[index]
            : NULL;
    EMIT(rewrite, "mov.u32 %%cuw_room32, 0;\nmov.u64 %%cuw_room64, 0x%" PRIx64 ";\n", check->site);
    if (check->kind == CUW_CHECK_VARIABLE) {
        cuw_write_variable(rewrite, check->access.space, rewrite->origins.roots[index].symbol);
        if (bits_of(check) == 32)
            EMIT(rewrite, "cvt.u64.u32 %%cuw_low64, %%cuw_low32;\n");
    } else if (!root) {
        EMIT(rewrite, "mov.u64 %%cuw_low64, 0;\n");
    } else if (root->kind == CUW_ROOT_ARGUMENT) {
        EMIT(rewrite, "ld.param.u64 %%cuw_low64, [%.*s+%" PRId64 "];\n",
             CUW_SPAN(root->symbol->name), root->offset);
    } else {
        EMIT(rewrite, "mov.b64 %%cuw_low64, %%cuw_pointer%u;\n", index);
    }
    if (root && cuw_passed_place(rewrite->own, root) >= 0)
        write_given_variable(rewrite, check, index);
    else
        EMIT(rewrite, "mov.u32 %%cuw_low32, 0;\n");
}

void cuw_write_call_of_judge(cuw_rewrite *rewrite, const char *prefix) {
    EMIT(rewrite,
         "st.local.v2.u64 [cuw_judged], {%%cuw_launch, %%cuw_room64};\n"
         "st.local.v2.u64 [cuw_judged+16], {%%cuw_at64, %%cuw_low64};\n"
         "st.local.v4.u32 [cuw_judged+32], {%%cuw_room32, %%cuw_low32, %%cuw_at32, 0};\n"
         "mov.u32 %%cuw_at32, cuw_judged;\n{\n.param .b32 cuw_verdict, cuw_in;\n"
         "st.param.b32 [cuw_in], %%cuw_at32;\ncall (cuw_verdict), %sjudge, (cuw_in);\n"
         "ld.param.b32 %%cuw_at32, [cuw_verdict];\n}\n",
         prefix);
}

void cuw_write_full_check(cuw_rewrite *rewrite, const cuw_check *check) {
    const cuw_ptx_access *access = &check->access;
    const cuw_ptx_operand *actual = access->actual;
    cuw_write_address(rewrite, check, access->address->text, access->address->value);
    if (bits_of(check) == 32)
        EMIT(rewrite, "cvt.u64.u32 %%cuw_at64, %%cuw_at32;\n");
    write_pointer(rewrite, check);
    if (!actual || !actual->symbol)
        EMIT(rewrite, "mov.u32 %%cuw_at32, %u;\n", access->bytes);
    else if (actual->symbol->bytes)
        EMIT(rewrite, "cvt.u32.u%zu %%cuw_at32, %.*s;\n", actual->symbol->bytes * 8,
             CUW_SPAN(actual->text));
    else
        EMIT(rewrite, "selp.u32 %%cuw_at32, %u, %u, %.*s;\n", actual->negated ? access->bytes : 0,
             actual->negated ? 0 : access->bytes, CUW_SPAN(actual->text));
    cuw_write_call_of_judge(rewrite, prefix_of_checks(rewrite));
    if (!access->is_awaited)
        EMIT(rewrite, "setp.ne.and.u32 %%cuw_go, %%cuw_at32, 0, %%cuw_go;\n");
}
