/* Describes a finding as plain data. Its text comes from causes.def, and is built only when needed.
 * Everything that a finding points to must stay valid until it has been submitted. */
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
/* Returns the kind with this name, ignoring case, or CUW_KIND_COUNT if there is none. */
CUW_SHARED cuw_kind cuw_kind_named(const char *name);
cuw_status cuw_kind_status(cuw_kind kind);

typedef enum {
#define CAUSE(constant, ...) CUW_CAUSE_##constant,
#include "report/causes.def"
#undef CAUSE
} cuw_cause;

/* One address range that an operation uses. */
typedef struct {
    const char *operation; /* "copy", "fill", ... */
    const char *role;      /* "destination", "source", ... */
    const char *verb;      /* "writes", "reads", ... */
    bool writes;
    bool directed;  /* The operand's side (host or device) comes from a copy's direction. */
    bool root_only; /* Check against CUDA's block, and ignore any pool's sub-blocks in it. */
    cuw_operand operand;
} cuw_use;

typedef struct {
    const char *what; /* For example "heap block". Null if the object is unknown. */
    uintptr_t base;
    size_t bytes;
    bool freed;
    bool on_heap; /* The object is on the heap, and so is known to be mapped. */
} cuw_host_object;

typedef struct {
    const cuw_use *use;
    const cuw_host_object *object;
    bool to_device, from_device; /* Where a copy's pointers really lie. */
    bool reversed;               /* That is the opposite of the copy's stated direction. */
} cuw_range_facts;

typedef struct {
    uintptr_t address;
    uint64_t serial;    /* The serial of the block that it points into, or 0. */
    uint16_t parameter; /* The parameter's index, from 0. */
    uint16_t offset;    /* The pointer's byte offset within the parameter. */
    bool direct;        /* The pointer is the whole parameter, not a word inside a struct. */
    uint8_t state;      /* The block's cuw_state at the launch. */
} cuw_pointer_argument;

enum { CUW_LAUNCH_POINTERS = 48, CUW_MOST_SUSPECTS = 4 };

typedef struct {
    uint64_t number;
    const char *symbol;
    const cuw_stack *stack;
    cuw_stream stream;
    cuw_epoch epoch;
    /* Its accesses have not been emitted, because nothing could race with them yet. */
    bool is_deferred;
    /* The launch is of a graph, which may run any kernel and use any block. */
    bool is_graph;
    int pointer_count;
    cuw_pointer_argument pointers[CUW_LAUNCH_POINTERS];
} cuw_launch_record;

/* The launches that may be to blame, latest first. */
typedef struct {
    int count;
    bool more;    /* There are more suspects than are listed. */
    bool certain; /* The first launch in the list is certainly the cause. */
    bool recent;  /* The launches came after the block was last seen intact. */
    bool stale;   /* One of the launches was given the block after it was freed. */
    cuw_launch_record launches[CUW_MOST_SUSPECTS];
} cuw_suspects;

/* What a kernel does with a word of a struct among its arguments. */
typedef enum { CUW_WORD_LOADED, CUW_WORD_MAY_BE_PADDING, CUW_WORD_NOT_LOADED } cuw_word_use;

typedef struct {
    cuw_suspects suspects;
    struct {
        cuw_block block; /* Its serial is 0 if the block is unknown. */
        bool on_host;
        uint8_t use; /* cuw_word_use */
    } targets[CUW_MOST_SUSPECTS][CUW_LAUNCH_POINTERS];
    /* The known parts of ", in KERNEL, at FILE:LINE, block ..., thread ...". */
    char place[768];
    bool names_line_and_thread;
    uintptr_t address; /* The address that the kernel used, or 0. */
    cuw_block near;    /* The block at or next to that address. */
} cuw_fault_facts;

typedef struct {
    const cuw_suspects *suspects;
    uint32_t found; /* The word that contains the first corrupted byte. */
} cuw_corruption_facts;

/* An access by one thread of a kernel, caught by instrumentation or by the executor. The accessed
 * object is the report's block if there is one, and otherwise the object described here. */
typedef struct cuw_access_facts {
    const cuw_stack *frames;
    const char *verb;
    unsigned thread[3], block[3], alignment;
    const char *object, *symbol; /* The kind, such as "shared array", and the name or null. */
    uintptr_t base;
    size_t bytes;
    /* The parameter that the pointer came from, counted from 1, or 0 if unknown; and the pointer's
     * offset within that parameter, or -1. */
    int parameter, member;
    const cuw_block *landed_in; /* The other block that the access hit, or null. */
    bool in_graph;
    bool has_ended_kernel; /* We ended the kernel, because it kept making this access. */
    /* The access that this one races with, or the access that read an undefined value. */
    const struct cuw_access_facts *other;
} cuw_access_facts;

/* Where a NaN or an infinity has left the device, or has been stored. */
typedef struct {
    const char *words; /* For example "it reached the host". */
    const cuw_stack *stack;
    size_t element; /* The index of the element in the report's block. */
} cuw_arrival;

/* The "birth" of a NaN or an infinity: the thread and the instruction that produced it. If
 * `formula` is null, the thread only stored the value. */
typedef struct {
    const cuw_stack *frames, *launched_at;
    uint64_t launch;     /* The launch's number for its kernel, from 1; 0 in a graph on a GPU. */
    const char *formula; /* The operation, with a # in place of each operand. */
    double operands[3];
    bool is_nan;
    unsigned thread[3], block[3];
    cuw_arrival arrival;
} cuw_birth_facts;

typedef struct {
    const cuw_access *earlier, *later;
    bool is_in_branch; /* One access is a graph's node, in an internal stream of the simulator. */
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
    bool is_only_logged; /* The leak checker prints one line for all such leaks. */
    /* Set if a suppression's limit is exceeded: the number of blocks that it accepts, and the
     * number that leaked on its call path. */
    uint64_t accepted, on_path;
} cuw_leak_facts;

/* The stacks are null if the handle was destroyed long ago. */
typedef struct {
    const cuw_stack *made_at, *ended_at;
    bool ended_with_context;
} cuw_handle_facts;

enum { CUW_MOST_DIFFERENCES = 5 };

/* The golden file that supplies a comparison's first array. */
typedef struct {
    const char *series, *path; /* Null if the comparison is not with a golden file. */
    size_t number;
} cuw_golden_step;

typedef struct {
    cuw_golden_step golden;
    const cuw_compare_options *options;
    const cuw_compare_result *result;
    size_t row_length;
    int count;
    cuw_difference first[CUW_MOST_DIFFERENCES];
    const cuw_birth_facts *birth; /* The origin of a NaN or an infinity in `first`, or null. */
} cuw_mismatch_facts;

typedef struct {
    cuw_cause cause;
    cuw_kind kind;         /* Set only for CUW_CAUSE_PLAIN. Other causes imply it. */
    cuw_severity severity; /* 0 means the cause's default. */
    /* The call, kernel or owner that acts, and the text for the message's {detail}. */
    const char *name, *detail;
    const char *label;      /* Null means the block's label. */
    const cuw_stack *stack; /* Where the fault happened or was found, or null. */
    const cuw_block *block; /* The block concerned, or null. */
    uintptr_t address;      /* With `size`, the affected bytes, if there are any. */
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

/* Fills in the default kind, severity and label, from the cause and the block. */
void cuw_report_complete(cuw_report *report);

#endif
