/* Translates the addresses that threads use into host addresses, which is called locating an
 * access. The launch's observer checks the addresses. */
#ifndef CUW_PTX_EXECUTE_MEMORY_MEMORY_H
#define CUW_PTX_EXECUTE_MEMORY_MEMORY_H

#include "ptx/execute/decode/decoder.h"

/* A site: one memory access of one instruction. */
typedef struct cuw_memory_site {
    cuw_check_site site;
    cuw_definition variable; /* The variable that the address is known to come from, if any. */
    unsigned bytes, alignment;
    uint32_t window;  /* The site's index in the function's array of cached windows. */
    bool has_pointer; /* The op's second input is the pointer that the address comes from. */
    bool is_ordered;  /* An access to global memory must wait for the worker's turn. */
    /* The access is an atomic update, which need not wait when it is located if the kernel has
     * `has_commuting_atomics` or `only_reduces`. */
    bool may_commute;
    bool is_widened;    /* The access may mean only a part of its word. */
    bool is_traced;     /* The access is reported to the tracer as soon as it is located. */
    bool is_plain_read; /* The access is a traced read that is neither atomic nor volatile. */
    uint16_t uses;      /* How the loaded value is used. */
    cuw_shared_arrays written_arrays;
    uint64_t offset, space_start; /* The op adds these to its first input, as in cuw_mapping. */
} cuw_memory_site;

/* Adds a site for an access whose address has no known provenance. */
cuw_memory_site *cuw_add_site(cuw_decoder *in, cuw_ptx_effect effect, unsigned bytes,
                              unsigned alignment);
/* Adds a site for one of the instruction's own accesses, with the provenance of its address. Sets
 * `*pointer` to the value that holds the root pointer, or to 0 if the site needs none. */
cuw_memory_site *cuw_add_site_with_origin(cuw_decoder *in, const cuw_ptx_access *access,
                                          cuw_val *pointer);

cuw_val cuw_generic_address(cuw_decoder *in, const cuw_ptx_operand *operand, cuw_ptx_space space);

/* These two add an op that locates an access, and return its result: a host address for every lane.
 * A lane that is inactive, or whose access is left out, reads zeroes and writes into its worker's
 * sink. */
cuw_val cuw_add_locate(cuw_decoder *in, const cuw_memory_site *site, cuw_val address,
                       cuw_val pointer);
cuw_val cuw_locate_access(cuw_decoder *in, const cuw_ptx_access *access);

/* The steps of those ops. cuw_locate_in_frame is for a fixed offset in the function's own frame,
 * which needs no check. */
cuw_step cuw_locate, cuw_locate_in_frame;

/* Locates one lane's access. Returns null if the access is left out, or the kernel has been
 * stopped. */
void *cuw_locate_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane,
                      uint64_t address, uint64_t pointer, unsigned bytes);

/* Makes the access that cuw_locate_lane has just located the warp's latest (`run->located`), and
 * reports it to the tracer. */
void cuw_watch_lane(cuw_running *run, const cuw_memory_site *site, uint32_t lane, uint64_t address,
                    const void *host, unsigned bytes);
/* Describes one lane's part of the warp's latest access. */
cuw_thread_access cuw_located_access(const cuw_running *run, uint32_t lane);

typedef struct {
    unsigned count;
    cuw_scalar_type type;
} cuw_vector;

/* loads.c. cuw_add_loads moves the elements from the host addresses to the instruction's first
 * operand, and cuw_add_stores from its second operand to the host addresses. */
void cuw_add_loads(cuw_decoder *in, cuw_val hosts, cuw_vector vector);
void cuw_add_stores(cuw_decoder *in, cuw_val hosts, cuw_vector vector);

/* traces.c. Reports the warp's latest access to the tracer. A store is reported by a separate op
 * (cuw_add_store_trace), since its values are read after it is located. */
void cuw_trace_access(cuw_running *run, const uint64_t *hosts, unsigned bytes);
/* If the launch cannot write the window's memory, reads of it cannot race within the launch, and
 * only the launch's footprint needs them. In that case this records the lanes' reads and returns
 * true. */
bool cuw_trace_reads(cuw_running *run, cuw_cached_window *cached, uint32_t lanes);

/* Is like cuw_trace_reads, with a fast path: a contiguous read that touches the window's pending
 * range only extends that range. */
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
/* Reports a fence, for an instruction that is one or that has release semantics. */
void cuw_add_fence_trace(cuw_decoder *in);

#endif
