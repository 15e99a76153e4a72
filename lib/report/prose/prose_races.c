/* Builds the text for races between streams or with the host, and for stale copies. */
#include "report/prose/prose.h"
#include "stack/symbols.h"

static void add_agent(cuw_text *text, const cuw_access *access) {
    cuw_prose_add_kernel(text, access->what, access->stack);
    if (access->stream == CUW_STREAM_LEGACY || access->stream == CUW_STREAM_PER_THREAD)
        cuw_text_add(text, " in %s default stream",
                     access->stream == CUW_STREAM_LEGACY ? "the" : "a thread's");
    else if (access->stream && !cuw_access_is_request(access))
        cuw_text_add(text, " in stream %p", (void *)access->stream);
}

static void hint_at_wait(cuw_text *hint, const cuw_access *earlier, const cuw_access *later) {
    if (cuw_access_is_request(earlier)) {
        cuw_text_add(hint, "the buffer is MPI's until MPI_Wait or MPI_Test has ended that request");
        return;
    }
    if (earlier->looks_blocking)
        cuw_text_add(hint, "the earlier call may return before its work has ended; ");
    cuw_text_add(hint, "call cudaStreamSynchronize(");
    if (earlier->stream == CUW_STREAM_LEGACY || earlier->stream == CUW_STREAM_PER_THREAD)
        cuw_text_add(hint, earlier->stream == CUW_STREAM_LEGACY ? "0" : "cudaStreamPerThread");
    else
        cuw_text_add(hint, "%p", (void *)earlier->stream);
    cuw_text_add(hint, ") between the two");
    if (cuw_access_is_request(later))
        cuw_text_add(hint, "; MPI does not wait for any stream");
    else if (later->stream)
        cuw_text_add(hint, ", or record an event there and have the later stream wait for it with "
                           "cudaStreamWaitEvent");
}

static void note_frames(cuw_prose *prose, const char *role, const cuw_access *access) {
    if (!access->frames)
        return;
    cuw_text heading = cuw_prose_note(prose, role, access->frames);
    add_agent(&heading, access);
    cuw_text_add(&heading, " makes its access at:");
}

void cuw_prose_race(cuw_prose *prose, const cuw_report *report) {
    static const char *const verbs[] = {"reads", "writes", "is given", "allocates", "frees"};
    cuw_access both[] = {*report->race.earlier, *report->race.later};
    const cuw_access *earlier = &both[0], *later = &both[1];
    if (report->race.is_in_branch)
        both[0].stream = both[1].stream = NULL;
    add_agent(&prose->message, later);
    cuw_text_add(&prose->message, " %s ", verbs[later->does]);
    if (report->block)
        cuw_prose_add_block(&prose->message, report->block);
    else
        cuw_text_add(&prose->message, "the device variable \"%s\"",
                     cuw_symbols_demangle(report->detail));
    if (report->block && (earlier->frames || later->frames))
        cuw_text_add(&prose->message, " at offset %td",
                     (ptrdiff_t)(report->address - report->block->base));
    cuw_text_add(&prose->message, ", with nothing to order it after the ");
    add_agent(&prose->message, earlier);
    cuw_text_add(&prose->message, " that %s it", verbs[earlier->does]);
    if ((earlier->does == CUW_PASSED_TO_KERNEL && later->does == CUW_READS) ||
        (earlier->does == CUW_READS && later->does == CUW_PASSED_TO_KERNEL))
        cuw_text_add(&prose->message, "; the kernel has been seen to store through that argument");
    if (report->race.is_in_branch)
        cuw_text_add(
            &prose->hint,
            "a graph's branches run in any order: if both are nodes of one graph, add a dependency "
            "between them, and otherwise wait for the stream in which the graph was launched");
    else
        hint_at_wait(&prose->hint, earlier, later);
    cuw_prose_note(prose, "fault", later->stack);
    cuw_text heading = cuw_prose_note(prose, "earlier", earlier->stack);
    cuw_text_add(&heading, "the earlier ");
    add_agent(&heading, earlier);
    cuw_text_add(&heading, " was at:");
    note_frames(prose, "device", later->frames ? later : earlier);
    if (later->frames)
        note_frames(prose, "other", earlier);
    if (report->block)
        cuw_prose_note_block(prose, report->block, false);
}

void cuw_prose_stale(cuw_prose *prose, const cuw_report *report) {
    const cuw_access *newer = report->race.earlier, *use = report->race.later;
    bool by_kernel =
        report->cause == CUW_CAUSE_STALE_HOST_READ || report->cause == CUW_CAUSE_STALE_UPLOAD;
    if (use->frames)
        cuw_prose_note(prose, "device", use->frames);
    cuw_text heading = cuw_prose_note(prose, use->frames ? "launch" : "fault", use->stack);
    cuw_text_add(&heading, "%s", use->frames ? "the kernel was launched at:" : "");
    heading = cuw_prose_note(prose, "earlier", newer->stack);
    if (by_kernel)
        cuw_prose_add_kernel(&heading, newer->what, newer->stack);
    cuw_text_add(&heading, by_kernel ? " wrote it, launched at:"
                           : newer->does == CUW_WRITES
                               ? "the first write to those pages of the host was at:"
                               : "the host changed it after the copy at:");
    if (by_kernel)
        note_frames(prose, "device", newer);
    cuw_prose_note_block(prose, report->block, false);
}
