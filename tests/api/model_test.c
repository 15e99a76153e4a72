/* Random operations, legal and not, against a reference that keeps a list of blocks and a copy of
 * their bytes. */
#include "support/test.h"

enum { OPERATIONS = 100000, SLOTS = 24, MAX_BYTES = 600 };

typedef struct {
    unsigned char *ptr; /* null until first allocated */
    size_t bytes;
    cuw_space space;
    bool live;
    int freed_in_step;
    unsigned char contents[MAX_BYTES];
} slot;

/* A range that starts inside a slot's block, and may leave it. */
typedef struct {
    slot *in;
    size_t offset;
} position;

static slot slots[SLOTS];
static uint64_t seed;
static int step, seen[32];

/* When several rules are broken at once, any of them is a right verdict. */
typedef unsigned faults;
#define FAULT(status) (1U << CUW_ERROR_##status)

static size_t pick(size_t limit) {
    return test_random(&seed, limit);
}

static bool judge(cuw_status status, faults wanted) {
    const char *reported = findings_take()->kind;
    bool right = wanted ? wanted >> status & 1 && !strcmp(reported, cuw_status_string(status))
                        : !status && !*reported;
    if (!right || findings_held())
        ck_abort_msg("step %d: returned %s, reported \"%s\", wanted one of 0x%x", step,
                     cuw_status_string(status), reported, wanted);
    seen[status]++;
    return !status;
}

static position pick_position(void) {
    slot *in = &slots[pick(SLOTS)];
    return (position){in, in->ptr && pick(3) ? pick(in->bytes) : 0};
}

static unsigned char *address(position at) {
    return at.in->ptr ? at.in->ptr + at.offset : NULL;
}

static faults range_faults(position at, size_t bytes) {
    if (!at.in->ptr)
        return FAULT(NULL_POINTER);
    if (!at.in->live)
        return FAULT(USE_AFTER_FREE);
    return at.offset + bytes > at.in->bytes ? FAULT(OUT_OF_BOUNDS) : 0;
}

/* Often exactly to the end, or one byte more. */
static size_t pick_length(position at) {
    size_t rest = at.in->ptr ? at.in->bytes - at.offset : 1;
    return pick(4) ? 1 + pick(cuw_min(rest, 40)) : rest + pick(2);
}

static void allocate(void) {
    slot *fresh = &slots[pick(SLOTS)];
    if (fresh->live)
        return;
    *fresh = (slot){.bytes = 1 + pick(MAX_BYTES), .space = 1 + pick(2), .live = true};
    cuw_alloc_options options = CUW_ALLOC_OPTIONS_INIT;
    options.space = fresh->space;
    options.flags = CUW_ZERO;
    options.alignment = pick(8) ? 0 : 4096;
    judge(cuw_alloc(&fresh->ptr, fresh->bytes, &options), 0);
}

static faults free_faults(position at) {
    if (at.offset)
        return FAULT(INVALID_FREE);
    return at.in->ptr && !at.in->live ? FAULT(DOUBLE_FREE) : 0;
}

static void release(void) {
    position at = pick_position();
    bool as_host = (at.in->space == CUW_SPACE_PINNED) != !pick(8);
    faults wanted = free_faults(at);
    if (at.in->ptr && as_host != (at.in->space == CUW_SPACE_PINNED))
        wanted |= FAULT(MISMATCHED_FREE);
    if (judge(as_host ? cuw_free_host(address(at)) : cuw_free(address(at)), wanted)) {
        at.in->live = false;
        at.in->freed_in_step = step;
    }
}

static void reallocate(void) {
    position at = {&slots[pick(SLOTS)], 0};
    size_t bytes = 1 + pick(MAX_BYTES), kept = cuw_min(bytes, at.in->bytes);
    if (!at.in->ptr || !judge(cuw_realloc(&at.in->ptr, bytes, CUW_ZERO), free_faults(at)))
        return;
    memset(at.in->contents + kept, 0, MAX_BYTES - kept);
    at.in->bytes = bytes;
}

static void copy(void) {
    position to = pick_position(), from = pick(8) ? pick_position() : to;
    from.offset = from.in->ptr ? pick(from.in->bytes) : 0;
    size_t bytes = pick_length(pick(2) ? to : from);
    int right = (to.in->space == CUW_SPACE_DEVICE) + 2 * (from.in->space == CUW_SPACE_DEVICE);
    int direction = pick(2) ? right : (int)pick(5);
    faults wanted = range_faults(to, bytes) | range_faults(from, bytes);
    if (direction != right && direction != CUW_INFER)
        wanted |= FAULT(WRONG_DIRECTION);
    bool onto_itself = to.in == from.in && to.offset == from.offset;
    if (!onto_itself && to.in == from.in && to.offset < from.offset + bytes &&
        from.offset < to.offset + bytes)
        wanted |= FAULT(OVERLAP);
    cuw_status status = cuw_memcpy(address(to), address(from), bytes, direction);
    if (onto_itself && !wanted) /* a warning */
        ck_assert_str_eq(findings_take()->kind, "overlap");
    if (judge(status, wanted))
        memcpy(to.in->contents + to.offset, from.in->contents + from.offset, bytes);
}

static void fill(void) {
    position at = pick_position();
    size_t bytes = pick_length(at);
    int value = (int)pick(256);
    if (judge(cuw_memset(address(at), value, bytes), range_faults(at, bytes)))
        memset(at.in->contents + at.offset, value, bytes);
}

static void compare(void) {
    position at = pick_position();
    size_t bytes = pick_length(at), spoiled = pick(4) ? bytes : pick(bytes), first;
    unsigned char wanted[MAX_BYTES + 1] = {0};
    memcpy(wanted, at.in->contents + at.offset, cuw_min(bytes, MAX_BYTES - at.offset));
    if (spoiled < bytes)
        wanted[spoiled] ^= 1;
    if (judge(cuw_compare(address(at), wanted, bytes, &first), range_faults(at, bytes)) &&
        first != spoiled)
        ck_abort_msg("step %d: first difference at %zu, not %zu", step, first, spoiled);
}

static void audit(uint64_t others) {
    uint64_t live = others;
    for (slot *each = slots; each < slots + SLOTS; each++) {
        live += each->live ? each->bytes : 0;
        if (!each->live && step - each->freed_in_step > 500) /* freed blocks are known a while */
            *each = (slot){0};
    }
    if (test_stats(CUW_ALL_SPACES).live_bytes != live)
        ck_abort_msg("step %d: the live bytes are wrong", step);
}

TEST(random_operations_get_the_right_verdict) {
    static void (*const operations[])(void) = {allocate, allocate, release, release, reallocate,
                                               copy,     copy,     copy,    fill,    compare};
    uint64_t others = test_stats(CUW_ALL_SPACES).live_bytes;
    seed = 20260101;
    for (int judged = 0; judged < OPERATIONS; step++) {
        operations[pick(CUW_COUNT(operations))]();
        audit(others);
        judged = 0;
        for (size_t status = 0; status < CUW_COUNT(seen); status++)
            judged += seen[status];
    }
    for (cuw_status status = CUW_OK; status <= CUW_ERROR_USE_AFTER_FREE; status++)
        if (!(1U << status &
              (FAULT(WRONG_SPACE) | FAULT(BAD_SIZE) | FAULT(BAD_ARGUMENT) | FAULT(OUT_OF_MEMORY))))
            ck_assert_msg(seen[status] > 20, "too few of %s", cuw_status_string(status));
    for (slot *each = slots; each < slots + SLOTS; each++)
        ASSERT_OK(cuw_free_at(each->live ? each->ptr : NULL, CUW_RELEASE_ANY, NULL, NULL));
}
