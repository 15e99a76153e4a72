/* A finding as plain data. Its words are in causes.def, and are put together only if it is written.
 * What it points to must last until it has been submitted. */
#ifndef CUW_REPORT_FINDING_H
#define CUW_REPORT_FINDING_H

#include "base/access.h"

typedef enum {
#define KIND(constant, ...) CUW_KIND_##constant,
#include "report/kinds.def"
#undef KIND
    CUW_KIND_COUNT
} cuw_kind;

const char *cuw_kind_name(cuw_kind kind);
/* In any letter case. CUW_KIND_COUNT if there is none. */
CUW_SHARED cuw_kind cuw_kind_named(const char *name);
cuw_status cuw_kind_status(cuw_kind kind);

typedef enum {
#define CAUSE(constant, ...) CUW_CAUSE_##constant,
#include "report/causes.def"
#undef CAUSE
} cuw_cause;

/* One range of an operation. */
typedef struct {
    const char *operation; /* "copy", "fill", ... */
    const char *role;      /* "destination", "source", ... */
    const char *verb;      /* "writes", "reads", ... */
    bool writes;
    bool directed;  /* its side comes from a copy's direction */
    bool root_only; /* it is about CUDA's block, and not about a pool's sub-block in it */
    cuw_operand operand;
} cuw_use;

typedef struct {
    const char *what; /* such as "heap block"; null if nothing is known */
    uintptr_t base;
    size_t bytes;
    bool freed;
    bool on_heap; /* and so known to be mapped */
} cuw_host_object;

typedef struct {
    const cuw_use *use;
    const cuw_host_object *object;
    bool to_device, from_device; /* where a copy's pointers really lie */
    bool reversed;               /* which is the other way round from what it says */
} cuw_range_facts;

typedef struct {
    uintptr_t address;
    uint64_t serial;    /* of its block, or 0 */
    uint16_t parameter; /* from 0 */
    uint16_t offset;    /* within that */
    bool direct;        /* the parameter itself, and not a word inside a struct */
    uint8_t state;      /* cuw_state at the launch */
} cuw_pointer_argument;

enum { CUW_LAUNCH_POINTERS = 48, CUW_MOST_SUSPECTS = 4 };

typedef struct {
    uint64_t number;
    const char *symbol;
    const cuw_stack *stack;
    cuw_stream stream;
    cuw_epoch epoch;
    bool is_deferred; /* no access has been emitted for its pointers, since none could race yet */
    int pointer_count;
    cuw_pointer_argument pointers[CUW_LAUNCH_POINTERS];
} cuw_launch_record;

/* The launches that may be to blame, latest first. */
typedef struct {
    int count;
    bool more;    /* than these */
    bool certain; /* it was the first of them */
    bool recent;  /* they came after the block was last seen intact */
    bool stale;   /* one of them was given the block after its free */
    cuw_launch_record launches[CUW_MOST_SUSPECTS];
} cuw_suspects;

/* What a kernel does with a word of a struct among its arguments. */
typedef enum { CUW_WORD_LOADED, CUW_WORD_MAY_BE_PADDING, CUW_WORD_NOT_LOADED } cuw_word_use;

typedef struct {
    cuw_suspects suspects;
    struct {
        cuw_block block; /* with no serial if it is not known */
        bool on_host;
        uint8_t use; /* cuw_word_use */
    } targets[CUW_MOST_SUSPECTS][CUW_LAUNCH_POINTERS];
    char place[512];   /* ", at FILE:LINE, block ..., thread ...", or empty */
    uintptr_t address; /* that the kernel used, or 0 */
    cuw_block near;    /* the block at or next to that */
} cuw_fault_facts;

typedef struct {
    const cuw_suspects *suspects;
    uint32_t found; /* the word that holds the first wrong byte */
} cuw_corruption_facts;

/* An access that a kernel's own check has caught. Its object is the report's block, or else this
 * one. */
typedef struct cuw_access_facts {
    const cuw_stack *frames;
    const char *verb;
    unsigned thread[3], block[3], alignment;
    const char *object, *symbol; /* such as "shared array"; and its name, or null */
    uintptr_t base;
    size_t bytes;
    int parameter, member;      /* the pointer's: from 1, or 0; and its offset in that, or -1 */
    const cuw_block *landed_in; /* or null */
    bool in_graph;
    bool has_ended_kernel; /* We did so, because the kernel kept making this access. */
    const struct cuw_access_facts *other; /* that it races with; or that read an undefined value */
} cuw_access_facts;

/* Where a NaN or an infinity has left the device, or has been stored. */
typedef struct {
    const char *words; /* such as "it reached the host" */
    const cuw_stack *stack;
    size_t element; /* of the report's block */
} cuw_arrival;

/* A thread that has made a NaN or an infinity; or, with no formula, one that has stored it. */
typedef struct {
    const cuw_stack *frames, *launched_at;
    uint64_t launch;     /* among those of its kernel, from 1; or 0 in a graph on a GPU */
    const char *formula; /* It has a # for each operand. */
    double operands[3];
    bool is_nan;
    unsigned thread[3], block[3];
    cuw_arrival arrival;
} cuw_birth_facts;

typedef struct {
    const cuw_access *earlier, *later;
    bool is_in_branch; /* One of them is a node of a graph, in a stream of the simulator's own. */
} cuw_race_facts;

typedef enum {
    CUW_LEAKS_AT_EXIT,
    CUW_LEAKS_AT_RESET,
    CUW_LEAKS_BETWEEN,
    CUW_LEAKS_OF_OWNER,
    CUW_LEAKS_IN_ARENA
} cuw_leak_occasion;

typedef struct {
    cuw_leak_occasion when;
    bool several_labels;
    bool late_frees_are_unseen;
    bool is_only_logged; /* the checker prints one line for all such leaks */
    uint64_t accepted,
        on_path; /* blocks: by a suppression that there are too many for, and found */
} cuw_leak_facts;

/* The stacks are null if the handle was destroyed long ago. */
typedef struct {
    const cuw_stack *made_at, *ended_at;
    bool ended_with_context;
} cuw_handle_facts;

enum { CUW_MOST_DIFFERENCES = 5 };

/* The recorded values that are a comparison's first array. */
typedef struct {
    const char *series, *path; /* null for any other comparison */
    size_t number;
} cuw_golden_step;

typedef struct {
    cuw_golden_step golden;
    const cuw_compare_options *options;
    const cuw_compare_result *result;
    size_t row_length;
    int count;
    cuw_difference first[CUW_MOST_DIFFERENCES];
    const cuw_birth_facts *birth; /* of a NaN or an infinity among those; or null */
} cuw_mismatch_facts;

typedef struct {
    cuw_cause cause;
    cuw_kind kind;             /* given for CUW_CAUSE_PLAIN, and otherwise the cause's */
    cuw_severity severity;     /* 0 for the cause's */
    const char *name, *detail; /* the call, kernel or owner that acts; and what the message adds */
    const char *label;         /* null for the block's */
    const cuw_stack *stack;    /* where it happened or was found, or null */
    const cuw_block *block;    /* or null */
    uintptr_t address;         /* with `size`, the bytes concerned, where there are any */
    size_t size;
    uint64_t count;
    union {
        cuw_range_facts range;
        const cuw_fault_facts *fault;
        const cuw_access_facts *access;
        const cuw_birth_facts *birth;
        cuw_corruption_facts corruption;
        cuw_race_facts race;
        cuw_leak_facts leak;
        cuw_handle_facts handle;
        const cuw_mismatch_facts *mismatch;
    };
} cuw_report;

/* Sets the kind, the severity and the label where they were left to the cause and the block. */
void cuw_report_complete(cuw_report *report);

#endif
