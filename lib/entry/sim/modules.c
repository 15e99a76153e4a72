/* What nvcc's start-up code registers: kernels and device variables. */
#include "base/heap.h"
#include "base/locks.h"
#include "entry/sim/sim.h"
#include "ops/allocate.h"
#include "ops/lookup.h"
#include "ptx/fatbin.h"
#include "stack/symbols.h"

typedef struct {
    const void *host; /* the stub of a kernel, or the shadow of a variable */
    sim_function function;
    const char *name;
    size_t bytes;
    bool is_variable, managed;
    char *storage[2]; /* on each device */
    UT_hash_handle hh;
} entity;

static entity *entities; /* under CUW_LOCK_ENTRANCE */

static entity *find(const void *host) {
    entity *found;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_FIND_PTR(entities, &host, found);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return found;
}

/* A library that is loaded again replaces its old entries, which others may still be reading. */
static void add(entity initial) {
    entity *added = cuw_heap_alloc(sizeof *added), *replaced;
    if (!added)
        return;
    *added = initial;
    added->name = initial.is_variable ? cuw_symbols_demangle(initial.name) : NULL;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_REPLACE_PTR(entities, host, added, replaced);
    cuw_unlock(CUW_LOCK_ENTRANCE);
}

sim_function *sim_function_of(const void *stub) {
    static sim_function unknown = {&cuw_unknown_kernel, SIM_ARCHITECTURE, SIM_SHARED_BYTES};
    entity *found = find(stub);
    return found && !found->is_variable ? &found->function : &unknown;
}

/* The initial value is in the device code, which we do not read, so a variable starts as zero. */
static char *storage_of(cuw_call *call, entity *variable) {
    int device = 0;
    if (!variable->managed)
        cuw_device->get_device(&device);
    char *held = __atomic_load_n(&variable->storage[device], __ATOMIC_ACQUIRE);
    cuw_address_info info = cuw_look_up((uintptr_t)held, 0);
    if (info.state == CUW_STATE_LIVE && info.block.label == variable->name)
        return held;
    cuw_allocation_arguments request = {
        .memory = {variable->managed ? CUW_SPACE_MANAGED : CUW_SPACE_DEVICE},
        .bytes = variable->bytes,
        .label = variable->name,
        .zero = true,
        .kept = true};
    char *made = cuw_check_allocate(call, &request);
    return __atomic_compare_exchange_n(&variable->storage[device], &held, made, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
               ? made
               : held;
}

/* Host code names a managed variable by its storage. */
char *sim_symbol(cuw_call *call, const void *symbol, size_t *bytes) {
    entity *variable = find(symbol);
    cuw_address_info info = cuw_look_up((uintptr_t)symbol, 0);
    if (info.state == CUW_STATE_LIVE && info.block.space == CUW_SPACE_MANAGED &&
        info.block.flags & CUW_IS_KEPT) {
        *bytes = info.block.bytes;
        return (char *)symbol;
    }
    if (variable && variable->is_variable) {
        *bytes = variable->bytes;
        return storage_of(call, variable);
    }
    cuw_call_reject(call, CUW_KIND_WRONG_SPACE, "%s was given %p, which is no device variable",
                    call->name, symbol);
    call->result = cudaErrorInvalidSymbol;
    return NULL;
}

/* These have no declarations that C can use. Arguments after the last one needed are left out. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

PROVIDED void **__cudaRegisterFatBinary(void *binary) {
    return binary;
}

PROVIDED void __cudaRegisterFatBinaryEnd(void **handle) {}

PROVIDED void __cudaUnregisterFatBinary(void **handle) {}

PROVIDED void __cudaRegisterHostVar(void **handle) {}

PROVIDED void __cudaRegisterUnifiedTable(void **handle) {}

PROVIDED void __cudaRegisterFunction(void **handle, const void *stub, char *device,
                                     const char *name) {
    int architecture = cuw_fatbin_architecture(handle, SIM_ARCHITECTURE);
    add((entity){.host = stub,
                 .function = {cuw_kernels_store(stub, &(cuw_kernel){.symbol = name}),
                              architecture ? architecture : SIM_ARCHITECTURE, SIM_SHARED_BYTES}});
}

PROVIDED void __cudaRegisterVar(void **handle, const void *shadow, char *device, const char *name,
                                int external, size_t bytes) {
    add((entity){.host = shadow, .name = name, .bytes = bytes, .is_variable = true});
}

PROVIDED void __cudaRegisterManagedVar(void **handle, void **pointer, char *device,
                                       const char *name, int external, size_t bytes) {
    add((entity){
        .host = pointer, .name = name, .bytes = bytes, .is_variable = true, .managed = true});
}

static entity *next_unplaced(void) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    entity *at = entities;
    while (at && (!at->managed || at->storage[0]))
        at = at->hh.next;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return at;
}

/* Called before host code first uses a managed variable. */
PROVIDED char __cudaInitModule(void **handle) {
    SIM_BEGIN(call);
    for (entity *variable; !call.result && (variable = next_unplaced());)
        *(void **)variable->host = storage_of(&call, variable);
    return (char)!sim_end(&call);
}

/* The arguments of <<<>>>, which may themselves launch kernels. */
typedef struct {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
} configuration;

static _Thread_local configuration pushed[16];
static _Thread_local size_t depth;

PROVIDED unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                              cudaStream_t stream) {
    pushed[depth++ % CUW_COUNT(pushed)] = (configuration){grid, block, shared, stream};
    return 0;
}

PROVIDED cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                                cudaStream_t *stream) {
    configuration top = pushed[--depth % CUW_COUNT(pushed)];
    *grid = top.grid;
    *block = top.block;
    *shared = top.shared;
    *stream = top.stream;
    return cudaSuccess;
}

PROVIDED cudaError_t __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return cudaSuccess;
}
