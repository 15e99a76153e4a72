/* What nvcc's start-up code registers: kernels and device variables. */
#include "base/heap.h"
#include "base/locks.h"
#include "base/options.h"
#include "device/sim/direct.h"
#include "device/sim/queues.h"
#include "entry/sim/programs.h"
#include "entry/sim/sim.h"
#include "ops/allocate.h"
#include "ops/lookup.h"
#include "ptx/fatbin.h"
#include "stack/symbols.h"

typedef struct {
    const void *host;      /* the stub of a kernel, or the shadow of a variable */
    sim_function function; /* a variable has only its module */
    const char *symbol, *name;
    size_t bytes;
    bool is_variable, managed;
    char *storage[CUW_SIM_MOST_DEVICES]; /* on each device */
    UT_hash_handle hh;
} entity;

static entity *entities; /* under CUW_LOCK_ENTRANCE */
static _Atomic bool has_managed_variables;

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
    added->name = initial.is_variable ? cuw_symbols_demangle(initial.symbol) : NULL;
    cuw_lock(CUW_LOCK_ENTRANCE);
    HASH_REPLACE_PTR(entities, host, added, replaced);
    cuw_unlock(CUW_LOCK_ENTRANCE);
}

static void complete_description(sim_function *function, const void *stub,
                                 const cuw_program_kernel *code) {
    cuw_parameter *parameters = cuw_heap_alloc((code->parameter_count + 1) * sizeof *parameters);
    for (size_t i = 0; parameters && i < code->parameter_count; i++)
        parameters[i] = (cuw_parameter){(uint16_t)code->parameters[i].offset,
                                        (uint16_t)code->parameters[i].bytes};
    if (parameters)
        function->kernel =
            cuw_kernels_store(stub, &(cuw_kernel){function->kernel->symbol, true,
                                                  (int)code->parameter_count, parameters});
    cuw_heap_free(parameters);
    function->most_threads = cuw_min(code->most_threads - 1, SIM_BLOCK_THREADS - 1) + 1;
    function->shared_bytes = code->shared_bytes;
    function->local_bytes = code->local_bytes;
    function->dynamic_shared_limit =
        SIM_SHARED_BYTES - (int)cuw_min(code->shared_bytes, SIM_SHARED_BYTES);
    function->code = code;
}

/* PTX is read only when one of its module's kernels is first used. */
sim_function *sim_function_of(const void *stub) {
    static sim_function unknown = {&cuw_unknown_kernel, SIM_ARCHITECTURE, SIM_SHARED_BYTES,
                                   SIM_BLOCK_THREADS};
    entity *found = find(stub);
    if (!found || found->is_variable)
        return &unknown;
    SIM_BEGIN(call);
    cuw_program *program = cuw_options.cpu ? sim_module_program(found->function.module) : NULL;
    cuw_lock(CUW_LOCK_ENTRANCE);
    const cuw_program_kernel *code =
        program && !found->function.code
            ? cuw_program_find_kernel(program, found->function.kernel->symbol)
            : NULL;
    if (code)
        complete_description(&found->function, stub, code);
    cuw_unlock(CUW_LOCK_ENTRANCE);
    cuw_call_end(&call);
    return &found->function;
}

/* A dry run does not read the device code, so there a variable starts as zero. */
static char *place(cuw_call *call, const entity *variable) {
    uintptr_t address =
        cuw_options.cpu ? sim_module_variable(variable->function.module, variable->symbol)
                        : cuw_sim_place(variable->managed ? CUW_SPACE_MANAGED : CUW_SPACE_DEVICE,
                                        cuw_sim_device, variable->bytes);
    if (address)
        cuw_check_variable(call, address, variable->bytes, variable->name);
    else if (cuw_options.cpu)
        sim_report_no_code(call, variable->function.module, variable->symbol);
    else
        call->result = CUW_RESULT_NO_MEMORY;
    return (char *)address;
}

static char *storage_of(cuw_call *call, entity *variable) {
    char **storage = &variable->storage[variable->managed ? 0 : cuw_sim_device];
    char *held = __atomic_load_n(storage, __ATOMIC_ACQUIRE);
    cuw_address_info info = cuw_look_up((uintptr_t)held, 0);
    if (info.state == CUW_STATE_LIVE && info.block.label == variable->name)
        return held;
    char *made = place(call, variable);
    return __atomic_compare_exchange_n(storage, &held, made, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE)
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
    static sim_module lost = {"", true, .error = "out of memory"};
    sim_module *module = cuw_heap_alloc(sizeof *module);
    if (module)
        module->image = binary;
    return (void **)(module ? module : &lost);
}

PROVIDED void __cudaRegisterFatBinaryEnd(void **handle) {}

PROVIDED void __cudaUnregisterFatBinary(void **handle) {}

PROVIDED void __cudaRegisterHostVar(void **handle) {}

PROVIDED void __cudaRegisterUnifiedTable(void **handle) {}

PROVIDED void __cudaRegisterFunction(void **handle, const void *stub, char *device,
                                     const char *name) {
    sim_module *module = (sim_module *)handle;
    int architecture = cuw_fatbin_architecture(module->image, SIM_ARCHITECTURE);
    add((entity){.host = stub,
                 .function = {cuw_kernels_store(stub, &(cuw_kernel){.symbol = name}),
                              architecture ? architecture : SIM_ARCHITECTURE, SIM_SHARED_BYTES,
                              SIM_BLOCK_THREADS, .module = module}});
}

PROVIDED void __cudaRegisterVar(void **handle, const void *shadow, char *device, const char *name,
                                int external, size_t bytes) {
    add((entity){.host = shadow,
                 .function.module = (sim_module *)handle,
                 .symbol = name,
                 .bytes = bytes,
                 .is_variable = true});
}

PROVIDED void __cudaRegisterManagedVar(void **handle, void **pointer, char *device,
                                       const char *name, int external, size_t bytes) {
    add((entity){.host = pointer,
                 .function.module = (sim_module *)handle,
                 .symbol = name,
                 .bytes = bytes,
                 .is_variable = true,
                 .managed = true});
    has_managed_variables = true;
}

/* Of one module, or of any for null. */
static entity *next_unplaced(const sim_module *module) {
    cuw_lock(CUW_LOCK_ENTRANCE);
    entity *at = entities;
    while (at && (!at->managed || at->storage[0] || (module && at->function.module != module)))
        at = at->hh.next;
    cuw_unlock(CUW_LOCK_ENTRANCE);
    return at;
}

void sim_place_managed_variables(cuw_call *call, const sim_module *module) {
    for (entity *variable;
         has_managed_variables && !call->result && (variable = next_unplaced(module));)
        *(void **)variable->host = storage_of(call, variable);
}

/* Called before host code first uses a managed variable. */
PROVIDED char __cudaInitModule(void **handle) {
    SIM_BEGIN(call);
    sim_place_managed_variables(&call, NULL);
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
