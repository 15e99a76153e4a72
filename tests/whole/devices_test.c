/* The user chooses how many simulated devices a program sees, and each has objects of its own. */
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

TEST_CASES(a_program_sees_the_chosen_devices, NEEDS_HOOKS | HOST_BACKEND, CUW_COUNT(choices)) {
    outcome ran = shell("%s " RUN "%s $BUILD/tests/runtime-shared uses_each_device",
                        choices[_i].environment, choices[_i].flags);
    ASSERT_HAS(ran.output, choices[_i].text);
    ASSERT_LACKS(ran.output, "ERROR");
}

#define RULES RUN "--cpu $BUILD/tests/rules"

static const twins ownership[] = {
    {"launches_into_another_devices_stream", "cuda-error",
     "it is launched for device 1, and its stream belongs to device 0", 0},
    {"records_another_devices_event", "cuda-error",
     "its event belongs to device 0, and its stream to device 1", 0},
    {"waits_for_another_devices_event", NULL, "errors 0"},
    {"each_device_has_its_variables", NULL, "errors 0"},
    {"reads_without_peer_access", "kernel-fault",
     "runs on device 1, and uses memory of device 0 that cudaDeviceEnablePeerAccess", 23},
    {"peer_access_is_enabled_once", NULL, "errors 0"},
    {"reads_a_closed_pool", "kernel-fault", "that cudaMemPoolSetAccess has not opened", 23},
    {"reads_a_graphs_closed_block", "kernel-fault", "uses memory of device 0", 23},
    {"pools_keep_their_location", NULL, "errors 0"},
    {"reads_a_closed_mapping", "kernel-fault", "that cuMemSetAccess has not opened", 23},
    {"memory_keeps_its_contents_between_mappings", NULL, "errors 0"},
};

TEST_CASES(objects_belong_to_a_device, NEEDS_HOOKS | HOST_BACKEND, CUW_COUNT(ownership)) {
    check_twins(RULES, &ownership[_i]);
}
