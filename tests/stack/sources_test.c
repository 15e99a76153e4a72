/* Function names and source lines, from each form of debug information. */
#include "stack/debug/dwarf.h"
#include "support/shell.h"
#include <fcntl.h>
#include <unistd.h>

#define BUILD_WITH(compiler) \
    compiler " -Iinclude tests/programs/api/inlined.c -L$BUILD/lib -lcuwarden -o $WORK/program "
#define RUN " && CUWARDEN_OPTIONS=backend=host:log_dir=$WORK/logs $WORK/program"
#define SPLIT                                                                         \
    " && cd $WORK && objcopy --only-keep-debug program debug && objcopy --strip-all " \
    "--add-gnu-debuglink=debug program"
#define WITH_INLINED \
    "inner inlined.c:10, middle inlined.c:15, outer inlined.c:20, main inlined.c:25, "

static const char *leak_stack(const outcome *ran) {
    static char stack[1000];
    size_t length = 0, i;
    json_t *frame, *stacks = json_object_get(finding_of(ran, "leak"), "stacks");
    ASSERT_STATUS(*ran, 23);
    *stack = 0;
    json_array_foreach(json_object_get(stacks, "allocation"), i, frame) {
        length += snprintf(stack + length, sizeof stack - length, "%.50s %.50s:%lld, ",
                           text_of(frame, "function"), basename(text_of(frame, "file")),
                           number_of(frame, "line"));
    }
    return stack;
}

static const char *const forms[] = {"-gdwarf-2 -O2",
                                    "-gdwarf-4 -O0",
                                    "-gdwarf-4 -O2",
                                    "-gdwarf-5 -O0",
                                    "-gdwarf-5 -O2",
                                    "-g1 -O2",
                                    "-g -O2 -no-pie",
                                    "-g -O2 -Wl,--compress-debug-sections=zlib",
                                    "-gdwarf-4 -O2 -ffunction-sections -Wl,--gc-sections",
                                    "-gdwarf-5 -O2 -ffunction-sections -Wl,--gc-sections"};

TEST_CASES(inlined_frames_have_their_lines, NO_SANITIZER, CUW_COUNT(forms)) {
    outcome ran = shell(BUILD_WITH("$CC") "%s" RUN, forms[_i]);
    ck_assert_str_eq(leak_stack(&ran), WITH_INLINED);
}

TEST_CASES(inlined_frames_from_clang_have_their_lines, NO_SANITIZER | CLANG, CUW_COUNT(forms)) {
    outcome ran = shell(BUILD_WITH("clang") "%s" RUN, forms[_i]);
    ck_assert_str_eq(leak_stack(&ran), WITH_INLINED);
}

TEST_NEEDING(debug_information_may_have_64_bit_offsets, NO_SANITIZER | CLANG) {
    outcome ran = shell(BUILD_WITH("clang") "-gdwarf-5 -gdwarf64 -O2" RUN);
    ck_assert_str_eq(leak_stack(&ran), WITH_INLINED);
}

TEST_NEEDING(a_separate_debug_file_is_used_if_its_checksum_fits, NO_SANITIZER) {
    outcome ran = shell(BUILD_WITH("$CC") "-g -O2" SPLIT RUN);
    ck_assert_str_eq(leak_stack(&ran), WITH_INLINED);
    ran = shell(BUILD_WITH("$CC") "-g -O2" SPLIT " && echo >>debug" RUN);
    ASSERT_LACKS(leak_stack(&ran), "outer");
}

TEST_NEEDING(without_debug_information_functions_have_their_symbols_names, NO_SANITIZER) {
    outcome ran = shell(BUILD_WITH("$CC") "-O2" RUN);
    ASSERT_HAS(leak_stack(&ran), "outer inlined.c:10, main :");
}

TEST_NEEDING(a_program_that_was_deleted_has_its_lines, NO_SANITIZER | HOST_BACKEND) {
    outcome ran = shell(BUILD_WITH("$CC") "-g -O2 && exec 7<$WORK/program && rm $WORK/program && "
                                          "ln -s /proc/self/fd/7 $WORK/program" RUN);
    ck_assert_str_eq(leak_stack(&ran), WITH_INLINED);
}

/* How many of the first addresses have a line. */
static int count_lines(const char *path) {
    cuw_elf file;
    cuw_dwarf dwarf;
    int found = 0;
    cuw_elf_open(&file, path);
    cuw_dwarf_open(&dwarf, &file);
    for (uint64_t address = 0; address < 0x2000; address += 16) {
        cuw_dwarf_frame frames[2];
        cuw_dwarf_find(&dwarf, address, frames, CUW_COUNT(frames));
        found += frames[0].source.file && *frames[0].source.file;
    }
    cuw_elf_function_at(&file, 0x1100);
    cuw_dwarf_close(&dwarf);
    cuw_elf_close(&file);
    return found;
}

TEST_CASES(a_damaged_file_causes_no_crash_or_hang, HOST_BACKEND, 2) {
    outcome ran = shell("file=$BUILD/tests/damaged-%d; $CC -gdwarf-%d -O2 -shared -fPIC -Iinclude "
                        "tests/programs/api/plugin.c -o $file && objcopy --only-keep-debug $file "
                        "&& printf %%s $file",
                        _i, 4 + _i);
    ASSERT_STATUS(ran, 0);
    ck_assert_int_gt(count_lines(ran.output), 0);
    int fd = open(ran.output, O_RDWR), spoilt = 0;
    for (off_t at = lseek(fd, 0, SEEK_END); at--;) {
        uint8_t byte;
        ck_assert(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(uint8_t){~byte}, 1, at) == 1);
        spoilt += !count_lines(ran.output);
        ck_assert(pwrite(fd, &byte, 1, at) == 1);
    }
    close(fd);
    ck_assert_int_gt(spoilt, 0);
}
