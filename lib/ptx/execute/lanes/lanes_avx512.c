/* A third copy of lanes.c, which the build compiles for AVX-512. */
#ifdef __x86_64__
#define CUW_LANE_TABLE cuw_lanes_avx512
#include "ptx/execute/lanes/lanes.c" /* NOLINT(bugprone-suspicious-include) */
#else
#include "ptx/execute/lanes/lanes.h"
#endif
