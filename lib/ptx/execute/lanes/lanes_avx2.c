/* A second copy of lanes.c, which the build compiles for AVX2 and FMA. */
#ifdef __x86_64__
#define CUW_LANE_TABLE cuw_lanes_avx2
#include "ptx/execute/lanes/lanes.c" /* NOLINT(bugprone-suspicious-include) */
#else
#include "ptx/execute/lanes/lanes.h"
#endif
