/* A context's flags, limits and preferences. Most have no effect here, but read back as set. */
#include "driver/driver.h"

enum { LEAST_STACK_UNIT = 16 };

/* Returns the current context. Its settings are first reset to the defaults if it has been started
 * since they were last used. */
static cuw_sim_context *current_settings(void) {
    CUW_ASSERT_LOCKED(CUW_LOCK_DRIVER);
    static const size_t defaults[CUW_SIM_LIMITS] = {[CU_LIMIT_STACK_SIZE] = 1024,
                                                    [CU_LIMIT_PRINTF_FIFO_SIZE] = 8650752,
                                                    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] =
                                                        2048,
                                                    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
                                                    [CU_LIMIT_PERSISTING_L2_CACHE_SIZE] = 9830400};
    cuw_sim_context *context = cuw_sim_current;
    if (context->settings_number != context->number) {
        context->settings_number = context->number;
        memcpy(context->limits, defaults, sizeof defaults);
        context->cache_configuration = CU_FUNC_CACHE_PREFER_NONE;
    }
    return context;
}

size_t sim_limit(CUlimit limit) {
    return limit == CU_LIMIT_MALLOC_HEAP_SIZE ? cuw_sim_devices[cuw_sim_device()].heap_limit
                                              : current_settings()->limits[limit];
}

void sim_limit_fit_stack(size_t bytes) {
    size_t *limit = &current_settings()->limits[CU_LIMIT_STACK_SIZE];
    *limit = cuw_max(*limit, cuw_round_up(bytes, LEAST_STACK_UNIT));
}

/* CUDA does not support the limit on synchronisation depth from compute capability 9.0 on. */
static CUresult check_limit(CUlimit limit) {
    TRY(sim_need_context());
    NEED((unsigned)limit < CUW_SIM_LIMITS);
    return limit == CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH ? CUDA_ERROR_UNSUPPORTED_LIMIT : CUDA_SUCCESS;
}

PROVIDE(cuCtxSetLimit)(CUlimit limit, size_t value) {
    TRY(check_limit(limit));
    NEED(limit != CU_LIMIT_STACK_SIZE || value <= CUW_MOST_STACK_BYTES);
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE)
        cuw_sim_devices[cuw_sim_device()].heap_limit = value;
    current_settings()->limits[limit] =
        limit == CU_LIMIT_STACK_SIZE ? cuw_round_up(value, LEAST_STACK_UNIT) : value;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxGetLimit)(size_t *pvalue, CUlimit limit) {
    TRY(check_limit(limit));
    NEED(pvalue);
    *pvalue = sim_limit(limit);
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxGetFlags)(unsigned *flags) {
    TRY(sim_need_context());
    NEED(flags);
    *flags = cuw_sim_current->flags;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxSetFlags)(unsigned flags) {
    TRY(sim_need_context());
    NEED(flags <= CU_CTX_FLAGS_MASK);
    cuw_sim_current->flags = flags;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxSetCacheConfig)(CUfunc_cache config) {
    TRY(sim_need_context());
    NEED(config <= CU_FUNC_CACHE_PREFER_EQUAL);
    current_settings()->cache_configuration = config;
    return CUDA_SUCCESS;
}

PROVIDE(cuCtxGetCacheConfig)(CUfunc_cache *pconfig) {
    TRY(sim_need_context());
    NEED(pconfig);
    *pconfig = (CUfunc_cache)current_settings()->cache_configuration;
    return CUDA_SUCCESS;
}

/* Since Maxwell the banks of shared memory have a fixed size. */
PROVIDE(cuCtxSetSharedMemConfig)(CUsharedconfig config) {
    NEED(config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    return sim_need_context();
}

PROVIDE(cuCtxGetSharedMemConfig)(CUsharedconfig *pConfig) {
    NEED(pConfig);
    *pConfig = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
    return sim_need_context();
}

PROVIDE(cuCtxGetStreamPriorityRange)(int *leastPriority, int *greatestPriority) {
    GIVE(leastPriority, 0);
    GIVE(greatestPriority, SIM_GREATEST_PRIORITY);
    return sim_need_context();
}

PROVIDE(cuCtxResetPersistingL2Cache)(void) {
    return sim_need_context();
}
ALIAS(cuProfilerStart, cuCtxResetPersistingL2Cache);
ALIAS(cuProfilerStop, cuCtxResetPersistingL2Cache);
