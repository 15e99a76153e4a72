/* The state that instrumented kernels need in each context. Callers hold CUW_LOCK_ACCESS. */
#ifndef CUW_CHECKERS_ACCESS_DEVICE_STATE_H
#define CUW_CHECKERS_ACCESS_DEVICE_STATE_H

#include "base/access.h"
#include "checkers/access/table.h"
#include "device/device.h"

/* How many launches are remembered, and how many witness words there are (see cuw_check_parameter).
 * Kernel nodes of graphs have a second set of each. */
enum { CUW_RECORDED_LAUNCHES = 1 << 14, CUW_WITNESSES = 1 << 12 };

typedef struct {
    cuw_table_header graph_table;
    cuw_table_entry no_blocks[2]; /* The entries of `graph_table` until a graph is launched. */
    uint8_t outdated[CUW_RECORDED_LAUNCHES];
    uint64_t heap_map; /* The heap map's address, or 0. Kernels find it just before the counters. */
    cuw_fault_counter counters[CUW_FAULT_SLOTS];
    uint64_t witnesses[2][CUW_WITNESSES];
} cuw_device_data;

_Static_assert(offsetof(cuw_device_data, counters) - offsetof(cuw_device_data, heap_map) == 8,
               "heap_checks.ptx relies on it");

/* Each stream has its own copy of the block table, which is replaced in stream order. So a kernel
 * sees the blocks as they were at its launch. */
typedef struct cuw_stream_table {
    struct cuw_stream_table *next;
    uint64_t stream, version;
    uintptr_t address; /* The device address of the table's header. */
    size_t capacity;
    cuw_table_header header;
    cuw_epoch last_use;
    cuw_epoch last_graph;
    int users; /* Launch calls in progress, which have not reported their epoch yet. */
    bool has_outlived_context;
} cuw_stream_table;

typedef struct cuw_device_state {
    struct cuw_device_state *next;
    uint32_t context;
    cuw_device_data *data; /* In device memory. */
    /* In pages that we map ourselves, since any thread may end the context. */
    volatile cuw_fault_log *log;
    uintptr_t log_address; /* The log's address as kernels see it. */
    cuw_stream_table *tables;
    enum { CUW_HEAP_MAP_UNMADE, CUW_HEAP_MAP_IN_USE, CUW_HEAP_MAP_GIVEN_UP } heap_map;
    const cuw_heap_map *heap; /* In device memory, once the map has been made. */
    /* How many counters are held permanently by stores of a NaN or an infinity. */
    unsigned value_slots;
    /* The log holds faults of launches that had not ended when it was last read. */
    bool has_unread;
    struct {
        bool any, is_off;
        cuw_stream_table table; /* The one table that all graphs share. */
        uint64_t sent_in; /* The stream of the table's latest upload, or 0 if that has ended. */
        const cuw_stream_table *latest; /* The table of the stream of the latest graph launch. */
        uint64_t outdated_version, registry_version;
    } graphs;
} cuw_device_state;

extern cuw_device_state *cuw_device_states;

/* Returns the current context's state, and creates it if needed. Returns null if there is no
 * context, or memory has run out. */
cuw_device_state *cuw_device_state_current(void);

void cuw_device_state_forget(uint32_t context);

/* Makes the map of the device's heap, if there is none yet. */
void cuw_device_state_record_heap(cuw_device_state *state);
/* Asks the device whether the address lies between the lowest and the highest block of its heap. */
bool cuw_device_state_heap_spans(const cuw_device_state *state, uintptr_t address);
/* Marks the context's heap as no longer checked, and counts that. */
void cuw_device_state_lose_heap(cuw_device_state *state);
/* Ends all checks of heaps, because a kernel may allocate and free blocks without our knowing. */
void cuw_device_state_distrust_heaps(void);

/* Returns the stream's table, or null if memory has run out. */
cuw_stream_table *cuw_device_state_table(cuw_device_state *state, cuw_stream handle);
/* Frees the table if its context has ended and no call that is under way still uses it. */
void cuw_stream_table_free_if_abandoned(cuw_stream_table *table);

/* Copies to the device in stream order, or at once if `stream` is null. Returns false on
 * failure. */
bool cuw_device_state_upload(const cuw_device_state *state, cuw_stream stream, void *to,
                             const void *from, size_t bytes);
/* Uploads `table`, if `own` holds an older version. Returns false on failure. */
bool cuw_device_state_send(cuw_device_state *state, cuw_stream_table *own, cuw_stream stream,
                           const cuw_table *table);

#endif
