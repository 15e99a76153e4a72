/* Scans a launch's arguments for words that look like pointers, and looks them up in the
 * registry. */
#include "ops/launch/arguments.h"
#include "base/kernel_mode.h"
#include "base/options/options.h"
#include "checkers/stale/pairs.h"
#include "core/events.h"
#include "core/launch_log.h"
#include "ops/lookup.h"
#include <string.h>

static uintptr_t word_at(const char *at) {
    uintptr_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* The arguments' types are unknown, so every aligned word that could be an address counts as a
 * pointer. `direct` means that the word is a whole parameter, and not part of a struct. */
static bool may_be_pointer(uintptr_t word, bool direct) {
    const uintptr_t low = (uintptr_t)1 << 32, high = (uintptr_t)1 << 48;
    return direct ? !word || (word >= 0x400000 && word < high) : word - low < high - low;
}

/* Returns a mask of the possible pointers among up to 64 words. A mask avoids a branch for each
 * word, which would often be mispredicted. */
static uint64_t find_pointers(const char *words, size_t bytes, bool direct) {
    uint64_t found = 0;
    for (size_t i = cuw_min(bytes / sizeof(uintptr_t), 64); i--;)
        found = 2 * found + may_be_pointer(word_at(words + i * sizeof(uintptr_t)), direct);
    return found;
}

/* A pointer just past the end of a live block is legal, even if a freed block starts there. */
static bool ends_live_block(uintptr_t address) {
    cuw_block before;
    return cuw_blocks_innermost(address - 1, &before) && before.state == CUW_BLOCK_LIVE &&
           before.base + before.bytes == address;
}

static bool is_stale(const cuw_examination *exam, const cuw_pointer_argument *argument,
                     const cuw_block *block) {
    /* A struct that a library passes may have padding, which holds leftovers from the stack. */
    if ((!argument->direct && exam->record.stack->origin != CUW_MODULE_PROGRAM) ||
        ends_live_block(argument->address) ||
        (!cuw_block_owns_addresses(block) && cuw_device->stream_capturing(exam->record.stream)))
        return false;
    cuw_address_info info = cuw_look_up(argument->address, 0);
    /* CUDA may be unable to answer, because this same kernel may already have crashed the
     * context. */
    return info.unanswered || info.state == CUW_STATE_FREED;
}

static cuw_state find_block(const cuw_examination *exam, const cuw_pointer_argument *argument,
                            cuw_block *block) {
    if (!argument->address || !cuw_blocks_innermost(argument->address, block))
        return CUW_STATE_UNKNOWN;
    cuw_address_choose_nearer(block, argument->address);
    if (block->origin == CUW_ORIGIN_INTERNAL ||
        !(cuw_block_owns_addresses(block) || block->root || argument->direct))
        return CUW_STATE_UNKNOWN;
    if (block->state == CUW_BLOCK_LIVE || block->freed_in > exam->version)
        return CUW_STATE_LIVE;
    return is_stale(exam, argument, block) ? CUW_STATE_FREED : CUW_STATE_UNKNOWN;
}

static void note_access(cuw_examination *exam, const cuw_block *block,
                        const cuw_pointer_argument *argument) {
    cuw_access access = cuw_launch_access(&exam->record, argument, block);
    exam->has_pinned |= block->space == CUW_SPACE_PINNED;
    cuw_emit(&(cuw_event){CUW_EVENT_ACCESS, exam->call, block, .access = &access});
}

static bool examine_pointer(cuw_examination *exam, cuw_pointer_argument argument) {
    cuw_launch_record *record = &exam->record;
    cuw_block block;
    argument.state = (uint8_t)find_block(exam, &argument, &block);
    bool known = argument.state != CUW_STATE_UNKNOWN;
    argument.serial = known ? block.serial : 0;
    /* Half of the record's slots are reserved for pointers into known blocks. */
    if (record->pointer_count < CUW_LAUNCH_POINTERS / (known ? 1 : 2))
        record->pointers[record->pointer_count++] = argument;
    else
        exam->has_more |= known;
    if (argument.state == CUW_STATE_FREED && exam->warns)
        cuw_call_report(exam->call, &(cuw_report){CUW_CAUSE_STALE_ARGUMENT, .name = record->symbol,
                                                  .detail = argument.direct ? "as" : "inside",
                                                  .block = &block, .address = argument.address,
                                                  .count = argument.parameter + 1U});
    if (known && block.state == CUW_BLOCK_LIVE && exam->is_enqueued)
        note_access(exam, &block, &argument);
    return true;
}

/* Calls `visit` for each possible pointer, and returns false as soon as `visit` does. This is
 * inlined so that `visit` is inlined too. */
static inline __attribute__((always_inline)) bool
each_pointer(cuw_examination *exam, const cuw_launch *launch,
             bool visit(cuw_examination *, cuw_pointer_argument)) {
    enum { WORD = sizeof(uintptr_t) };
    int count = launch->buffer ? 1 : launch->values ? launch->kernel->parameter_count : 0;
    exam->record.pointer_count = 0;
    for (int i = 0; i < count; i++) {
        const char *value = launch->buffer ? launch->buffer : launch->values[i];
        size_t size = launch->buffer ? cuw_round_down(launch->buffer_bytes, WORD)
                                     : launch->kernel->parameters[i].size;
        for (size_t from = 0; size % WORD == 0 && from < size; from += (size_t)64 * WORD)
            for (uint64_t found = find_pointers(value + from, size - from, size == WORD); found;
                 found &= found - 1) {
                size_t at = from + (size_t)__builtin_ctzll(found) * WORD;
                if (!visit(exam, (cuw_pointer_argument){word_at(value + at), 0, (uint16_t)i,
                                                        (uint16_t)at, size == WORD, 0}))
                    return false;
            }
    }
    return true;
}

static bool collect_pointer(cuw_examination *exam, cuw_pointer_argument argument) {
    cuw_launch_record *record = &exam->record;
    if (record->pointer_count == CUW_LAUNCH_POINTERS)
        return false;
    record->pointers[record->pointer_count++] = argument;
    return true;
}

/* Sets the serial and the state of each pointer. Returns false unless every pointer lies in a live
 * device block or in no block. The answers for the thread's previous launch are cached, because
 * programs often pass one struct of all their arrays to kernel after kernel. */
static bool identify_pointers(cuw_launch_record *record) {
    static _Thread_local struct {
        uint64_t version;
        size_t count;
        uintptr_t addresses[CUW_LAUNCH_POINTERS];
        uint64_t serials[CUW_LAUNCH_POINTERS];
    } last;
    uint64_t version = cuw_blocks_version();
    size_t same = 0, count = (size_t)record->pointer_count;
    while (last.version == version && same < cuw_min(count, last.count) &&
           last.addresses[same] == record->pointers[same].address)
        same++;
    if (same < count) {
        for (size_t i = same; i < count; i++)
            last.addresses[i] = record->pointers[i].address;
        last.count = same;
        last.version = version;
        if (!cuw_blocks_plain_serials(last.addresses + same, count - same, last.serials + same))
            return false;
        last.count = count;
    }
    for (size_t i = 0; i < count; i++) {
        record->pointers[i].serial = last.serials[i];
        record->pointers[i].state = last.serials[i] ? CUW_STATE_LIVE : CUW_STATE_UNKNOWN;
    }
    return true;
}

/* The fast path for the usual launch, which uses only live device blocks and is ordered after all
 * earlier work. No accesses are emitted for it. The race checker reads its record from the launch
 * log later, and only if concurrent work appears. Returns whether the fast path applies. */
static bool defer(cuw_examination *exam, const cuw_launch *launch) {
    return exam->follows_all && !cuw_pairs_any() && each_pointer(exam, launch, collect_pointer) &&
           identify_pointers(&exam->record);
}

void cuw_arguments_examine(cuw_examination *exam, const cuw_launch *launch, bool warns,
                           bool is_enqueued) {
    /* The CPU executor reports the actual uses of a stale pointer instead. */
    exam->warns = warns && !cuw_mode()->sees_every_access;
    exam->is_enqueued = is_enqueued;
    exam->has_pinned = exam->has_more = false;
    exam->record.symbol = launch->kernel->symbol;
    exam->record.stack = cuw_call_stack(exam->call);
    exam->record.stream = launch->stream;
    exam->record.is_deferred = is_enqueued && defer(exam, launch);
    if (!exam->record.is_deferred)
        each_pointer(exam, launch, examine_pointer);
}
