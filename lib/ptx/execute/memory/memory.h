/* Translates the addresses of threads into the host's. The observer checks them. */
#ifndef CUW_PTX_EXECUTE_MEMORY_MEMORY_H
#define CUW_PTX_EXECUTE_MEMORY_MEMORY_H

#include "ptx/execute/decode/decoder.h"

typedef struct cuw_memory_site {
    cuw_check_site site;
    cuw_definition variable; /* the site's, or none */
    unsigned bytes, alignment;
    uint32_t window;    /* its place in the function's cache */
    bool has_pointer;   /* its op's second input */
    bool is_ordered;    /* in global memory it waits for its block's turn */
    bool may_commute;   /* except in a kernel that has only commuting atomic operations */
    bool is_widened;    /* it may only mean a part of its word */
    bool is_traced;     /* when it is located */
    bool is_plain_read; /* It is traced, and is neither atomic nor volatile. */
    uint16_t uses;      /* of what it reads */
    cuw_shared_arrays written_arrays;
    uint64_t offset, space_start; /* Its op adds them to its first input, as in cuw_mapping. */
} cuw_memory_site;

/* For an access whose address has no known origin. */
cuw_memory_site *cuw_add_site(cuw_decoder *in, cuw_ptx_effect effect, unsigned bytes,
                              unsigned alignment);
/* The same for one of the instruction's own. Sets the pointer that it has, or 0. */
cuw_memory_site *cuw_add_traced_site(cuw_decoder *in, const cuw_ptx_access *access,
                                     cuw_val *pointer);

cuw_val cuw_generic_address(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_ptx_space space);

/* Host addresses, for all lanes. A lane that takes no part, or whose access is left out, reads
 * zeroes and writes into its worker's sink. */
cuw_val cuw_add_locate(cuw_decoder *in, const cuw_memory_site *site, cuw_val address,
                       cuw_val pointer);
cuw_val cuw_locate_access(cuw_decoder *in, const cuw_ptx_access *access);

/* The ops that those add. The second is for a fixed place in the function's own frame, which needs
 * no check. */
cuw_step cuw_locate, cuw_locate_in_frame;

/* One lane's. Null if the access is left out, or the kernel has been stopped. */
void *cuw_locate_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane,
                      uint64_t address, uint64_t pointer, unsigned bytes);

/* Shows that to the tracer and the value watcher. */
void cuw_watch_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane, uint64_t address,
                    const void *host, unsigned bytes);
/* A lane's part of the latest watched access. */
cuw_thread_access cuw_located_access(const cuw_running *run, uint32_t lane);

typedef struct {
    unsigned count;
    cuw_scalar_type type;
} cuw_vector;

/* loads.c. They move the elements from the located hosts to the instruction's first operand, and
 * from its second operand to the hosts. */
void cuw_add_loads(cuw_decoder *in, cuw_val hosts, cuw_vector vector);
void cuw_add_stores(cuw_decoder *in, cuw_val hosts, cuw_vector vector);

/* traces.c. A store is traced apart from being located, since its values come later. */
void cuw_trace_access(cuw_running *run, const uint64_t *hosts, unsigned bytes);
/* If the launch cannot write the window's memory, only the footprint needs these lanes' reads. This
 * then sees to them, and returns true. */
bool cuw_trace_reads(cuw_running *run, cuw_cached_window *cached, uint32_t lanes);

/* The same. A row that touches the window's pending range only makes that grow. */
CUW_INLINE bool cuw_trace_if_only_read(cuw_running *run, cuw_cached_window *cached,
                                       uint32_t lanes) {
    uint32_t starts = lanes & ~(run->shape.follows | run->shape.repeats);
    uint64_t from = run->located.addresses.wide[__builtin_ctz(lanes)],
             to = run->located.addresses.wide[31 - __builtin_clz(lanes)] + cached->mapping.step;
    if (cached->may_be_written)
        return false;
    if (starts & (starts - 1) || cached->reads.path != run->frame->path ||
        from > cached->reads.to || to < cached->reads.from ||
        to - cached->reads.from > CUW_MOST_PENDING_BYTES)
        return cuw_trace_reads(run, cached, lanes);
    cached->reads.from = cuw_min(cached->reads.from, from);
    cached->reads.to = cuw_max(cached->reads.to, to);
    return true;
}

void cuw_add_store_trace(cuw_decoder *in, cuw_val hosts, cuw_val value, unsigned offset,
                         unsigned bytes);
/* A compare-and-swap of a whole word may be an atomic operation on one or two of its bytes. It is
 * traced for the bytes in which its two operands differ. */
void cuw_add_swap_trace(cuw_decoder *in, cuw_val hosts, cuw_val difference);
/* `operand` is the event's number of groups or its mbarrier's generic address. */
void cuw_add_copy_trace(cuw_decoder *in, cuw_copy_event event, cuw_ptx_copy_queue queue,
                        cuw_val operand);
/* The instruction is a fence, or releases as if it followed one. */
void cuw_add_fence_trace(cuw_decoder *in);

#endif
