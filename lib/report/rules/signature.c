/* Computes the signatures and hashes that report/rules/signature.h describes. */
#include "report/rules/signature.h"
#include "report/prose/call_path.h"
#include "report/source_line.h"
#include "stack/foreign.h"
#include <string.h>

enum { MOST_ACTION_BYTES = 400, MOST_PATH_BYTES = 650, HOST_LINES = 2 };

typedef struct cuw_fault_stack fault_stack;

/* The hash is FNV-1a. It must not change, because suppression files contain its results. */
#define EMPTY_HASH UINT64_C(0xcbf29ce484222325)

static uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes) {
    for (const unsigned char *at = data; bytes--; at++)
        hash = (hash ^ *at) * 0x100000001b3;
    return hash;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text) + 1);
}

static bool has_role(const cuw_fault *fault, const char *role) {
    for (int i = 0; i < fault->stack_count; i++)
        if (!strcmp(fault->stacks[i].role, role))
            return true;
    return false;
}

static bool is_device_code(const fault_stack *stack) {
    return !strcmp(stack->role, "device") || !strcmp(stack->role, "other") ||
           !strcmp(stack->role, "origin");
}

/* Excludes the stacks that can differ from run to run. Those are the call that only noticed the
 * damage (a "fault" note with a heading), and launches that are merely suspected of the damage. */
static bool is_part_of_fault(const cuw_fault *fault, const fault_stack *stack) {
    if (!strcmp(stack->role, "fault"))
        return !*stack->heading;
    if (!strcmp(stack->role, "launch"))
        return has_role(fault, "device") || !has_role(fault, "allocation") ||
               !strncmp(stack->heading, "it was ", strlen("it was "));
    return is_device_code(stack) || !strcmp(stack->role, "earlier") ||
           !strcmp(stack->role, "allocation") || !strcmp(stack->role, "free");
}

static size_t phrase_length(const char *at, const char *phrase) {
    size_t length = strlen(phrase);
    return !strncmp(at, phrase, length) && strchr(" ,;", at[length]) ? length : 0;
}

/* Returns the length of the action phrase that starts at `at`, or 0. The rest of a message is left
 * out of signatures, because sizes, addresses and threads change with the input. For an access by a
 * kernel, so does the end of the array at which it first goes out of bounds. */
static size_t action_length(const char *at, bool is_device_access) {
    static const char *const actions[] = {
        "reads",       "writes",           "updates",        "allocates",
        "frees",       "is given",         "upload",         "download",
        "source",      "destination",      "computed from",  "float NaN",
        "branches on", "takes an address", "gives the host", "not aligned",
        "assertion",   "not finite",       "prints"};
    static const char status[] = "status ";
    size_t length = is_device_access ? 0 : phrase_length(at, "before the start");
    for (size_t i = 0; !length && i < CUW_COUNT(actions); i++)
        length = phrase_length(at, actions[i]);
    if (!length && !strncmp(at, status, strlen(status)))
        length = strlen(status) + strspn(at + strlen(status), "0123456789");
    return length;
}

static void add_word(cuw_text *text, const char *word, size_t length, const char *quote) {
    char copy[CUW_MAX_SENTENCE];
    cuw_text whole = cuw_text_over(copy, sizeof copy);
    cuw_text_add(&whole, "%.*s", (int)length, word);
    cuw_text_add(text, "%s%s", text->length ? " " : "", quote);
    cuw_text_add_plain(text, copy);
    cuw_text_add(text, "%s", quote);
}

/* Appends the message's action phrases and quoted names, and the label if the message lacks it. */
static void add_actions(cuw_text *text, const cuw_fault *fault) {
    bool is_device_access = has_role(fault, "device");
    for (const char *at = fault->message; *at; at += strspn(at, " ")) {
        const char *closing = *at == '"' ? strchr(at + 1, '"') : NULL;
        size_t length = closing ? (size_t)(closing + 1 - at) : action_length(at, is_device_access);
        if (length)
            add_word(text, at, length, "");
        at += length ? length : strcspn(at, " ");
    }
    if (*fault->label && !strstr(fault->message, fault->label))
        add_word(text, fault->label, strlen(fault->label), "\"");
}

static void add_call_path(cuw_text *text, const fault_stack *stack) {
    cuw_call_path path = {0};
    for (const cuw_frame *at = stack->frames.at; at < stack->frames.at + stack->frames.count; at++)
        cuw_call_path_add(&path, at->function, at->file, at->module);
    cuw_text_add(text, "%s%s %.*s", text->length ? " | " : "", stack->role, MOST_PATH_BYTES,
                 cuw_call_path_text(&path));
}

void cuw_signature_write(const cuw_fault *fault, char signature[CUW_SIGNATURE_BYTES]) {
    cuw_text text = cuw_text_over(signature, MOST_ACTION_BYTES);
    add_actions(&text, fault);
    text.capacity = CUW_SIGNATURE_BYTES;
    for (int i = 0; i < fault->stack_count; i++)
        if (is_part_of_fault(fault, &fault->stacks[i]))
            add_call_path(&text, &fault->stacks[i]);
    if (!text.length)
        cuw_text_add(&text, CUW_UNKNOWN_CALL_PATH);
}

typedef struct {
    int count;
    const cuw_frame *at[CUW_MAX_NOTES * CUW_CALL_PATH_FRAMES];
} line_list;

static line_list lines_of(const cuw_fault *fault) {
    line_list lines = {0};
    for (const fault_stack *stack = fault->stacks; stack < fault->stacks + fault->stack_count;
         stack++) {
        int wanted = !is_part_of_fault(fault, stack) ? 0
                     : is_device_code(stack)         ? CUW_CALL_PATH_FRAMES
                                                     : HOST_LINES;
        for (int i = 0; wanted && i < stack->frames.count; i++)
            if (!cuw_frame_is_foreign(&stack->frames.at[i])) {
                lines.at[lines.count++] = &stack->frames.at[i];
                wanted--;
            }
    }
    return lines;
}

uint64_t cuw_signature_place(const cuw_fault *fault) {
    line_list lines = lines_of(fault);
    uint64_t hash = EMPTY_HASH;
    for (int i = 0; i < lines.count; i++) {
        uintptr_t position = lines.at[i]->line ? (uintptr_t)lines.at[i]->line : lines.at[i]->offset;
        hash = hash_bytes(hash_text(hash, lines.at[i]->file), &position, sizeof position);
    }
    return hash;
}

uint32_t cuw_signature_source(const cuw_fault *fault) {
    line_list lines = lines_of(fault);
    uint64_t hash = EMPTY_HASH;
    for (int i = 0; i < lines.count; i++) {
        char code[1024];
        if (!lines.at[i]->line)
            continue;
        if (!cuw_source_read_code(lines.at[i], code, sizeof code))
            return 0;
        hash = hash_text(hash, code);
    }
    return hash == EMPTY_HASH ? 0 : (uint32_t)(hash ^ hash >> 32) | 1;
}

/* Each stack is symbolised only once, so the address of its frames identifies it. */
uint64_t cuw_signature_key(const cuw_fault *fault) {
    char actions[MOST_ACTION_BYTES];
    cuw_text text = cuw_text_over(actions, sizeof actions);
    add_actions(&text, fault);
    uint64_t hash = hash_text(EMPTY_HASH, actions);
    for (int i = 0; i < fault->stack_count; i++) {
        uintptr_t frames = (uintptr_t)fault->stacks[i].frames.at;
        if (is_part_of_fault(fault, &fault->stacks[i]))
            hash = hash_bytes(hash, &frames, sizeof frames);
    }
    return hash | 1;
}

cuw_fault cuw_fault_of(const cuw_prose *prose) {
    cuw_fault fault = {prose->message.data, prose->report->label};
    for (const cuw_note *note = prose->notes; note < prose->notes + prose->note_count; note++)
        if (note->stack)
            fault.stacks[fault.stack_count++] =
                (fault_stack){note->role, note->heading, cuw_symbols_resolve(note->stack)};
    return fault;
}
