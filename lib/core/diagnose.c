/* Decides whether a use of memory or a free is wrong, why, and how harmful it is. */
#include "core/diagnose.h"

#define VERDICT(harm, cause) ((cuw_verdict){harm, CUW_CAUSE_##cause})
static const cuw_verdict fine = {CUW_FINE, CUW_CAUSE_PLAIN};

/* Returns whether the range leaves the `bytes` bytes at `base`. */
static bool overruns(const cuw_use *use, uintptr_t base, size_t bytes) {
    size_t offset = use->operand.region.start - base;
    return offset > bytes || cuw_region_span(&use->operand.region) > bytes - offset;
}

static cuw_verdict wrong_side(cuw_harm harm, const cuw_use *use) {
    return use->directed ? VERDICT(harm, WRONG_DIRECTION) : VERDICT(harm, WRONG_SIDE);
}

/* The device can use any pinned memory. But a copy that names it as the device side has the wrong
 * direction, unless the program allocated the block as mapped. */
static bool suits_side(const cuw_use *use, const cuw_block *block) {
    if (use->operand.side == CUW_SIDE_HOST)
        return block->space != CUW_SPACE_DEVICE;
    return use->operand.side == CUW_SIDE_ANY || block->space != CUW_SPACE_PINNED ||
           block->flags & CUW_IS_MAPPED || !use->directed;
}

static cuw_verdict diagnose_block(const cuw_use *use, const cuw_address_info *info) {
    const cuw_block *block = &info->block;
    bool leaves = block->base && overruns(use, block->base, block->bytes);
    bool ours = info->state == CUW_STATE_LIVE;
    if (!suits_side(use, block))
        return wrong_side(leaves && ours ? CUW_HARMFUL : CUW_WRONG, use);
    if (!leaves)
        return fine;
    return VERDICT(ours && block->origin != CUW_ORIGIN_REGISTERED ? CUW_HARMFUL : CUW_SUSPECT,
                   OVERRUN);
}

static cuw_verdict diagnose_unreachable(const cuw_use *use, const cuw_address_info *info) {
    cuw_harm harm = use->operand.side == CUW_SIDE_DEVICE ? CUW_SUSPECT : CUW_HARMFUL;
    if (!info->readable)
        return info->block.serial ? VERDICT(harm, OVERRUN) : VERDICT(harm, UNMAPPED);
    return info->reach ? VERDICT(harm, SHORT_MAPPING) : VERDICT(harm, READ_ONLY);
}

static cuw_verdict diagnose_unknown(const cuw_use *use, const cuw_address_info *info) {
    const cuw_host_object *object = &info->object;
    if (info->unanswered)
        return fine;
    if (info->probed && !info->readable)
        return diagnose_unreachable(use, info);
    if (use->operand.side == CUW_SIDE_DEVICE)
        return wrong_side(CUW_SUSPECT, use);
    bool unreachable = info->probed && info->reach < cuw_region_span(&use->operand.region);
    if (!object->what || (!object->freed && !overruns(use, object->base, object->bytes)))
        return unreachable ? diagnose_unreachable(use, info) : fine;
    cuw_harm harm = use->writes || unreachable ? CUW_HARMFUL : CUW_WRONG;
    return object->freed ? VERDICT(harm, HOST_FREED) : VERDICT(harm, HOST_OVERRUN);
}

cuw_verdict cuw_diagnose_use(const cuw_use *use, const cuw_address_info *info) {
    const cuw_region *region = &use->operand.region;
    if (cuw_size_wrapped(cuw_region_span(region)))
        return (cuw_verdict){CUW_HARMFUL, cuw_diagnose_size(cuw_region_span(region))};
    if (region->rows > 1 && region->pitch < region->width)
        return VERDICT(CUW_HARMFUL, SHORT_PITCH);
    if (!region->start)
        return VERDICT(CUW_HARMFUL, NULL_OPERAND);
    if (info->state == CUW_STATE_FREED)
        return info->block.state == CUW_BLOCK_LOST ? VERDICT(CUW_HARMFUL, LOST_OPERAND)
                                                   : VERDICT(CUW_HARMFUL, FREED_OPERAND);
    return info->state == CUW_STATE_UNKNOWN ? diagnose_unknown(use, info)
                                            : diagnose_block(use, info);
}

cuw_report cuw_diagnose_report(cuw_cause cause, const cuw_use *use, const cuw_address_info *info) {
    bool has_block = info->state != CUW_STATE_UNKNOWN || cause == CUW_CAUSE_OVERRUN;
    return (cuw_report){cause,
                        .name = use->operation,
                        .block = has_block ? &info->block : NULL,
                        .address = use->operand.region.start,
                        .size = cuw_region_span(&use->operand.region),
                        .count = info->reach,
                        .range = {.use = use, .object = &info->object}};
}

static bool suits_release(cuw_release how, const cuw_block *block) {
    bool pinned = block->space == CUW_SPACE_PINNED;
    if (block->origin == CUW_ORIGIN_IMPORTED)
        return false;
    if (block->origin == CUW_ORIGIN_REGISTERED || how == CUW_RELEASE_UNREGISTER)
        return block->origin == CUW_ORIGIN_REGISTERED && how == CUW_RELEASE_UNREGISTER;
    if (block->origin == CUW_ORIGIN_ORDERED) /* A stream-ordered pool may hold host memory. */
        return how != CUW_RELEASE_HOST;
    return how == CUW_RELEASE_ANY || pinned == (how == CUW_RELEASE_HOST);
}

cuw_verdict cuw_diagnose_free(cuw_release how, uintptr_t address, const cuw_address_info *info) {
    const cuw_block *block = &info->block;
    cuw_harm harm = info->state == CUW_STATE_FOREIGN ? CUW_SUSPECT : CUW_HARMFUL;
    if (info->state == CUW_STATE_UNKNOWN && info->unanswered)
        return fine;
    if (info->state == CUW_STATE_UNKNOWN)
        return how == CUW_RELEASE_UNREGISTER ? VERDICT(CUW_SUSPECT, FREE_UNREGISTERED)
                                             : VERDICT(CUW_SUSPECT, FREE_UNKNOWN);
    if (info->state == CUW_STATE_FREED && block->state == CUW_BLOCK_LOST)
        return VERDICT(harm, FREE_LOST);
    if (info->state == CUW_STATE_FREED)
        return address == block->base ? VERDICT(harm, FREE_TWICE) : VERDICT(harm, FREE_INTO_FREED);
    if (block->base && address != block->base)
        return VERDICT(harm, FREE_INTERIOR);
    return suits_release(how, block) ? fine : VERDICT(harm, FREE_MISMATCHED);
}
