/* What checked kernels need in a context's memory. Callers hold CUW_LOCK_ACCESS. */
#ifndef CUW_CHECKERS_ACCESS_DEVICE_STATE_H
#define CUW_CHECKERS_ACCESS_DEVICE_STATE_H

#include "base/access.h"
#include "checkers/access/table.h"
#include "device/device.h"

/* How many launches are remembered; and apart from them, how many kernels of graphs. */
enum { CUW_RECORDED_LAUNCHES = 1 << 14, CUW_WITNESSES = 1 << 12 };

typedef struct {
    cuw_table_header graph_table;
    cuw_table_entry no_blocks[2]; /* its entries before a graph is launched */
    uint8_t outdated[CUW_RECORDED_LAUNCHES];
    uint64_t heap_map; /* Its address, or 0. Kernels find this word just before the counters. */
    cuw_fault_counter counters[CUW_FAULT_SLOTS];
    uint64_t witnesses[2][CUW_WITNESSES];
} cuw_device_data;

_Static_assert(offsetof(cuw_device_data, counters) - offsetof(cuw_device_data, heap_map) == 8,
               "heap_checks.ptx relies on it");

/* Each stream has a table of its own, which is replaced in stream order. So a kernel sees the
 * blocks as they were at its launch. */
typedef struct cuw_stream_table {
    struct cuw_stream_table *next;
    uint64_t stream, version;
    uintptr_t address; /* of its header */
    size_t capacity;
    cuw_table_header header;
    cuw_epoch last_use;
    cuw_epoch last_graph;
    int users; /* calls that have yet to tell their epoch */
    bool has_outlived_context;
} cuw_stream_table;

typedef struct cuw_device_state {
    struct cuw_device_state *next;
    uint32_t context;
    cuw_device_data *data;       /* on the device */
    volatile cuw_fault_log *log; /* our own pages, since any thread may end the context */
    uintptr_t log_address;       /* in kernels */
    cuw_stream_table *tables;
    enum { CUW_HEAP_MAP_UNMADE, CUW_HEAP_MAP_IN_USE, CUW_HEAP_MAP_GIVEN_UP } heap_map;
    const cuw_heap_map *heap; /* on the device, once that map has been made */
    unsigned value_slots; /* of the counters, which stay taken by a store of a NaN or an infinity */
    bool has_unread;      /* faults of launches that had yet to end */
    struct {
        bool any, is_off;
        cuw_stream_table table; /* which all graphs share */
        uint64_t sent_in;       /* the stream of its latest upload, or 0 if that has ended */
        const cuw_stream_table *latest; /* of the stream of the latest launch */
        uint64_t outdated_version, registry_version;
    } graphs;
} cuw_device_state;

extern cuw_device_state *cuw_device_states;

/* The current context's. Null if there is none, or memory has run out. */
cuw_device_state *cuw_device_state_current(void);

void cuw_device_state_forget(uint32_t context);

/* Makes the map of the device's heap, if there is none yet. */
void cuw_device_state_record_heap(cuw_device_state *state);
/* Asks the device whether the address lies between the lowest and the highest block of its heap. */
bool cuw_device_state_heap_spans(const cuw_device_state *state, uintptr_t address);
/* Says that the context's heap is no longer checked. */
void cuw_device_state_lose_heap(cuw_device_state *state);
/* Ends all checks of heaps, because a kernel may allocate and free blocks without our knowing. */
void cuw_device_state_distrust_heaps(void);

/* The stream's own. Null if memory has run out. */
cuw_stream_table *cuw_device_state_table(cuw_device_state *state, cuw_stream handle);
/* Frees the table if its context has ended and no call that is under way still uses it. */
void cuw_stream_table_free_if_abandoned(cuw_stream_table *table);

/* Copies to the device in stream order, or at once if the stream is null. False if it cannot. */
bool cuw_device_state_upload(const cuw_device_state *state, cuw_stream stream, void *to,
                             const void *from, size_t bytes);
/* Uploads the table, if `own` holds an older one. */
bool cuw_device_state_send(cuw_device_state *state, cuw_stream_table *own, cuw_stream stream,
                           const cuw_table *table);

#endif
