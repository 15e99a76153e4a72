/* Whatever cuda-gdb prints, the parsed dump stays within its limits. */
#include "device/debugger_output.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static cuw_debugger_output output;
    char *text = calloc(size + 1, 1), *rest = text;
    assert(text);
    memcpy(text, data, size);
    cuw_debugger_output_start(&output);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        cuw_debugger_output_read_fault(&output, line);
        cuw_debugger_output_read_lane(&output, line);
    }
    cuw_debugger_output_identify_warp(&output);
    assert(output.dump.count <= CUW_DUMP_LANES && output.dump.bytes);
    assert(output.dump.warp == CUW_WARP_UNKNOWN || output.dump.count);
    assert(output.address_register >= -1 && output.address_register < 255);
    free(text);
    return 0;
}
