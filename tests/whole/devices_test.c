/* The user chooses how many simulated devices a program sees. */
#include "whole/twins.h"

static const struct {
    const char *environment, *flags, *text;
} choices[] = {{"", "--dry", "sees 2 devices"},
               {"", "--cpu --devices=1", "sees 1 devices"},
               {"", "--cpu --devices=16", "sees 16 devices"},
               {"CUDA_VISIBLE_DEVICES=1", "--cpu", "sees 1 devices"},
               {"CHOICE=0", "--dry", "sees 1 devices"},
               {"CUDA_VISIBLE_DEVICES='3, 0'", "--dry --devices=4", "sees 2 devices"},
               {"CUDA_VISIBLE_DEVICES=0,2,-1,1", "--dry --devices=4", "sees 2 devices"},
               {"CUDA_VISIBLE_DEVICES=1,99,0", "--dry --devices=4", "sees 1 devices"},
               {"CUDA_VISIBLE_DEVICES=", "--dry --devices=3", "sees 3 devices"},
               {"CUDA_VISIBLE_DEVICES=GPU-8932f937", "--dry", "sees 2 devices"},
               {"", "--dry --devices=17", "for devices: expected 1..16"}};

TEST_CASES(a_program_sees_the_chosen_devices, NEEDS_RUN | HOST_BACKEND, CUW_COUNT(choices)) {
    outcome ran = shell("%s " RUN "%s $BUILD/tests/runtime-shared uses_each_device",
                        choices[_i].environment, choices[_i].flags);
    ASSERT_HAS(ran.output, choices[_i].text);
    ASSERT_LACKS(ran.output, "ERROR");
}
