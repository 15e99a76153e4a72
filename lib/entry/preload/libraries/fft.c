/* Records the plans of cuFFT, and describes the operands of their transforms. */
#include "entry/preload/libraries/fft.h"
#include "base/heap.h"
#include "entry/preload/libraries/numbers.h"

enum { INVALID_PLAN = 1, INVALID_TYPE = 3, INVALID_VALUE = 4, INVALID_SIZE = 8, NO_WORKSPACE = 13 };
enum { R2C = 0x2a, C2R = 0x2c, C2C = 0x29, DOUBLE_PRECISION = 0x40 };
enum { FORWARD = -1, INVERSE = 1 };
enum { INPUT, OUTPUT };

/* The shape of a transform, as the program gave it to the plan. */
typedef struct {
    int rank, type; /* The type is a cufftType, or 0 for one that we do not compute. */
    int64_t lengths[FFT_HIGHEST_RANK], batch;
    /* The plan uses cuFFT's advanced data layout, which `sides` holds for the input and the output.
     * Otherwise the layout follows from the lengths. */
    bool is_advanced;
    struct fft_side {
        int64_t embedding[FFT_HIGHEST_RANK], stride, distance;
    } sides[2];
} layout;

typedef struct {
    layout given;         /* Its rank is 0 until the plan has been made. */
    bool is_opaque;       /* A function without a row may have changed the plan. */
    bool lacks_work_area; /* The program has turned automatic allocation off. */
    uintptr_t work_area;
    size_t work_bytes;
} fft_plan;

static fft_plan *plan_of(const library_handle *handle) {
    return handle ? handle->own : NULL;
}

static fft_plan *find_plan(const library_call *call) {
    return plan_of(library_handle_of(call));
}

void fft_forget_layout(const library_call *call) {
    fft_plan *plan = find_plan(call);
    if (plan)
        plan->is_opaque = true;
}

/* Records a new plan. On a GPU the real library has already stored the handle in `key`; otherwise
 * this invents one. Returns null if memory has run out. */
static fft_plan *add_plan(const library_call *call, int *key) {
    if (library_is_simulated())
        *key = (int)library_invent_key();
    library_handle *handle = library_handle_add(call, (uint32_t)*key);
    if (handle)
        handle->own = cuw_heap_alloc(sizeof(fft_plan));
    return plan_of(handle);
}

static int create_plan(library_call *call) {
    int status = library_status_or_forward(call, call->words[0] ? 0 : INVALID_VALUE);
    if (!status)
        add_plan(call, (int *)call->words[0]);
    return status;
}

/* ---- Plans ---- */

/* A cursor that reads a call's arguments in order. */
typedef struct {
    const uintptr_t *next;
    bool has_long_integers;
} reader;

static int64_t take_integer(reader *from) {
    return from->has_long_integers ? (int64_t)*from->next++ : (int32_t)*from->next++;
}

/* Returns false if the pointer is null. */
static bool take_array(reader *from, int rank, int64_t *into) {
    uintptr_t array = *from->next++;
    for (int i = 0; array && i < rank && rank <= FFT_HIGHEST_RANK; i++)
        into[i] = from->has_long_integers ? ((const int64_t *)array)[i] : ((const int *)array)[i];
    return array;
}

static int type_of_sides(const number_type types[2]) {
    if (types[INPUT] == NUMBER_OTHER || types[OUTPUT] == NUMBER_OTHER ||
        types[INPUT] % 2 != types[OUTPUT] % 2)
        return 0;
    return (!number_is_complex(types[INPUT])   ? R2C
            : number_is_complex(types[OUTPUT]) ? C2C
                                               : C2R) |
           (types[INPUT] % 2 ? DOUBLE_PRECISION : 0);
}

static layout read_many(reader *from, bool has_data_types) {
    layout read = {.rank = (int32_t)*from->next++, .is_advanced = true};
    number_type types[2];
    take_array(from, read.rank, read.lengths);
    for (int side = INPUT; side <= OUTPUT; side++) {
        read.is_advanced &= take_array(from, read.rank, read.sides[side].embedding);
        read.sides[side].stride = take_integer(from);
        read.sides[side].distance = take_integer(from);
        types[side] = has_data_types ? number_type_of((int32_t)*from->next++) : NUMBER_OTHER;
    }
    read.type = has_data_types ? type_of_sides(types) : (int32_t)*from->next++;
    read.batch = take_integer(from);
    return read;
}

static layout read_simple(reader *from, int rank) {
    layout read = {rank};
    for (int i = 0; i < rank; i++)
        read.lengths[i] = take_integer(from);
    read.type = (int32_t)*from->next++;
    read.batch = rank == 1 ? take_integer(from) : 1;
    return read;
}

static int status_of(const layout *given) {
    int kind = given->type & ~DOUBLE_PRECISION;
    bool has_sizes = given->rank >= 1 && given->rank <= FFT_HIGHEST_RANK && given->batch >= 1;
    for (int i = 0; has_sizes && i < given->rank; i++)
        has_sizes = given->lengths[i] >= 1;
    if (given->is_advanced && (given->sides[INPUT].stride < 1 || given->sides[OUTPUT].stride < 1))
        has_sizes = false;
    if (kind != R2C && kind != C2R && kind != C2C)
        return INVALID_TYPE;
    return has_sizes                                             ? 0
           : given->is_advanced && !given->sides[INPUT].distance ? INVALID_VALUE
                                                                 : INVALID_SIZE;
}

/* The size of the work area without a GPU. FFTW needs none, but we ask for one so that the
 * program's handling of it is checked too. */
enum { SIMULATED_WORK_BYTES = 1024 };

/* Handles cufftPlan*, which create a plan; cufftMakePlan*, which complete an existing one; and
 * cufftGetSize* and cufftEstimate*, which only return the size of the work area. */
static int plan_transform(library_call *call) {
    const char *stem = call->function->stem,
               *shape = call->function->symbol + strlen("cufft") + strlen(stem);
    bool is_extended = *stem == 'X', creates = !strcmp(stem, "Plan"), is_estimate = *stem == 'E',
         makes = strstr(stem, "Plan");
    reader from = {call->words + !is_estimate, is_extended || strstr(shape, "64")};
    layout given = *shape == 'M' ? read_many(&from, is_extended) : read_simple(&from, *shape - '0');
    size_t *work_bytes = creates ? NULL : (size_t *)*from.next;
    fft_plan *plan = creates || is_estimate ? NULL : find_plan(call);
    if (library_is_simulated() && is_extended && !given.type)
        return library_pass_unchecked(call, " with 16-bit types");
    int status =
        library_status_or_forward(call, creates && !call->words[0]          ? INVALID_VALUE
                                        : !creates && !is_estimate && !plan ? INVALID_PLAN
                                                                            : status_of(&given));
    if (status)
        return status;
    if (work_bytes && library_is_simulated())
        *work_bytes = SIMULATED_WORK_BYTES;
    plan = creates ? add_plan(call, (int *)call->words[0]) : plan;
    if (plan && makes && !creates)
        library_handle_of(call)->blocks = *call->allocated;
    if (plan && makes) {
        plan->given = given;
        plan->is_opaque |= status_of(&given) != 0;
        plan->work_bytes = work_bytes ? *work_bytes : 0;
    }
    return 0;
}

static int tell_work_bytes(library_call *call) {
    const struct HOOK_LAYOUT {
        uintptr_t plan;
        size_t *workSize;
    } *arguments = LIBRARY_ARGUMENTS(call);
    int status = library_accept(call);
    if (!status && arguments->workSize && library_is_simulated())
        *arguments->workSize = SIMULATED_WORK_BYTES;
    return status;
}

static int set_allocation(library_call *call) {
    const struct HOOK_LAYOUT {
        uintptr_t plan;
        int autoAllocate;
    } *arguments = LIBRARY_ARGUMENTS(call);
    int status = library_accept(call);
    fft_plan *plan = status ? NULL : find_plan(call);
    if (plan && !plan->given.rank)
        plan->lacks_work_area = !arguments->autoAllocate;
    return status;
}

static int set_work_area(library_call *call) {
    const struct HOOK_LAYOUT { uintptr_t plan, workArea; } *arguments = LIBRARY_ARGUMENTS(call);
    int status = library_accept(call);
    fft_plan *plan = status ? NULL : find_plan(call);
    if (plan)
        plan->work_area = arguments->workArea;
    return status;
}

/* ---- Transforms ---- */

/* The complex side of a real transform holds only half of its innermost dimension. */
static int64_t stored_length(const fft_transform *transform, int side, int dimension) {
    ptrdiff_t length = transform->dimensions[dimension].length;
    return dimension == transform->rank - 1 && transform->is_real[!side] ? length / 2 + 1 : length;
}

/* Sets the strides of the input or the output. In the basic layout, the real side of an in-place
 * transform is padded to the size of the complex side. */
static void lay_out_side(fft_transform *transform, const layout *given, int side) {
    const struct fft_side *own = &given->sides[side];
    int64_t stride = given->is_advanced ? own->stride : 1;
    for (int i = given->rank; i--;) {
        bool is_padded = i == given->rank - 1 && transform->is_real[side] && transform->is_in_place;
        transform->dimensions[i].strides[side] = stride;
        stride *= given->is_advanced ? own->embedding[i]
                  : is_padded        ? 2 * stored_length(transform, !side, i)
                                     : stored_length(transform, side, i);
    }
    transform->batch.strides[side] = given->is_advanced ? own->distance : stride;
}

static fft_transform transform_of(const layout *given, bool is_in_place, int direction) {
    int kind = given->type & ~DOUBLE_PRECISION;
    fft_transform transform = {.batch = {given->batch},
                               given->rank,
                               kind == C2C   ? direction
                               : kind == R2C ? FORWARD
                                             : INVERSE,
                               given->type & DOUBLE_PRECISION,
                               {kind == R2C, kind == C2R},
                               is_in_place};
    for (int i = 0; i < given->rank; i++)
        transform.dimensions[i].length = given->lengths[i];
    lay_out_side(&transform, given, INPUT);
    lay_out_side(&transform, given, OUTPUT);
    return transform;
}

/* A transform from complex to real numbers overwrites its input. */
static cuw_library_operand operand_of(const fft_transform *transform, const layout *given, int side,
                                      uintptr_t start) {
    static const char *const names[2][3] = {{"idata", "istride", "idist"},
                                            {"odata", "ostride", "odist"}};
    uint8_t part_bytes = transform->is_double ? sizeof(double) : sizeof(float);
    size_t bytes = (size_t)part_bytes << !transform->is_real[side];
    bool is_destroyed = transform->is_real[OUTPUT] && !transform->is_in_place;
    cuw_library_operand operand = {names[side][0],
                                   .effect = side == OUTPUT ? CUW_OPERAND_IS_WRITTEN
                                             : is_destroyed ? CUW_OPERAND_IS_DESTROYED
                                                            : CUW_OPERAND_IS_READ,
                                   part_bytes, .sizes = {{"points", 1}, {"batch", given->batch}}};
    library_dimension dimensions[FFT_HIGHEST_RANK + 1];
    for (int i = 0; i < transform->rank; i++) {
        dimensions[i] = (library_dimension){(size_t)stored_length(transform, side, i),
                                            (size_t)transform->dimensions[i].strides[side] * bytes};
        operand.sizes->value *= given->lengths[i];
    }
    dimensions[transform->rank] =
        (library_dimension){(size_t)given->batch, (size_t)transform->batch.strides[side] * bytes};
    if (given->is_advanced)
        operand.sizes[2] = (struct cuw_library_size){names[side][1], given->sides[side].stride};
    if (given->batch > 1)
        operand.sizes[3] =
            (struct cuw_library_size){names[side][2], transform->batch.strides[side]};
    library_set_extent(&operand, start, bytes, dimensions, (size_t)transform->rank + 1);
    return operand;
}

static int status_of_execution(const library_call *call, const fft_plan *plan, int direction) {
    static const int types[] = {
        C2C, R2C, C2R, C2C | DOUBLE_PRECISION, R2C | DOUBLE_PRECISION, C2R | DOUBLE_PRECISION};
    size_t place = (size_t)call->function->place;
    if (!plan->given.rank)
        return INVALID_PLAN;
    if (place < CUW_COUNT(types) && types[place] != plan->given.type)
        return INVALID_TYPE;
    if ((plan->given.type & ~DOUBLE_PRECISION) == C2C && direction != FORWARD &&
        direction != INVERSE)
        return INVALID_VALUE;
    return plan->lacks_work_area && plan->work_bytes && !plan->work_area ? NO_WORKSPACE : 0;
}

typedef struct HOOK_LAYOUT {
    uintptr_t plan, idata, odata;
    int direction; /* Only complex-to-complex transforms have this argument. */
} execute_arguments;

static int execute(library_call *call) {
    const execute_arguments *arguments = LIBRARY_ARGUMENTS(call);
    const library_handle *handle = library_handle_of(call);
    const fft_plan *plan = plan_of(handle);
    if (!plan || plan->is_opaque)
        return library_lacks_handle(call);
    int direction = arguments->direction, status = status_of_execution(call, plan, direction);
    if (status)
        return library_status_or_forward(call, status);
    fft_transform transform =
        transform_of(&plan->given, arguments->idata == arguments->odata, direction);
    if (library_computes() &&
        !library_load_on_host(call,
                              transform.is_double ? LIBRARY_FFTW_DOUBLE : LIBRARY_FFTW_SINGLE))
        return library_fft.unsupported;
    cuw_library_operand operands[] = {
        operand_of(&transform, &plan->given, INPUT, arguments->idata),
        operand_of(&transform, &plan->given, OUTPUT, arguments->odata),
        {"the work area",
         cuw_region_linear(plan->work_area, plan->work_area ? plan->work_bytes : 0),
         CUW_OPERAND_IS_SCRATCH, .sizes = {{"workSize", (int64_t)plan->work_bytes}}}};
    return library_work(call, &(library_description){handle->stream, CUW_COUNT(operands), operands,
                                                     false, fft_compute, &transform,
                                                     sizeof transform, CUW_KIND_UNSUPPORTED_CALL});
}

const library_row library_fft_rows[] = {
#define ROW(...) {__VA_ARGS__},
#include "entry/preload/libraries/fft.def"
    {0}};
