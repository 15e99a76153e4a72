/* Decodes a DWARF line table. The table is stored as a byte code program for a state machine whose
 * registers include an address, a file and a line. Some opcodes change the registers, and others
 * also emit them as a row. A row applies from its address up to the address of the next row. This
 * file runs the whole program once and stores each row as an address range, so that a look-up is a
 * search for the range that contains the address. */
#include "stack/debug/lines.h"
#include "stack/debug/spans.h"

enum { DW_LNCT_path = 1, DW_LNCT_directory_index };
enum { DW_LNE_end_sequence = 1, DW_LNE_set_address };
enum {
    EXTENDED_OPCODE,
    DW_LNS_copy,
    DW_LNS_advance_pc,
    DW_LNS_advance_line,
    DW_LNS_set_file,
    DW_LNS_const_add_pc = 8,
    DW_LNS_fixed_advance_pc
};

/* The state machine that runs the line program. */
typedef struct {
    cuw_cursor program, operand_counts;
    uint64_t instruction_bytes, line_base, line_range, opcode_base;
    struct registers {
        uint64_t address, file, line;
        /* The linker discarded the sequence's code, and set its address to zero. */
        bool is_discarded;
        cuw_span row; /* The latest row, whose end address is not known yet. */
    } now;
    cuw_array *rows;
} machine;

static const struct registers sequence_start = {.file = 1, .line = 1};

static void start_row(machine *state) {
    struct registers *now = &state->now;
    now->row.end = now->address;
    if (!now->is_discarded)
        cuw_spans_add(state->rows, now->row);
    now->row = (cuw_span){now->address, 0, now->file << 32 | (uint32_t)now->line};
}

static void run_extended(machine *state) {
    cuw_cursor in = cuw_cursor_take(&state->program, cuw_cursor_uleb(&state->program));
    uint64_t opcode = cuw_cursor_number(&in, 1);
    if (opcode == DW_LNE_end_sequence) {
        start_row(state);
        state->now = sequence_start;
    } else if (opcode == DW_LNE_set_address) {
        state->now.address = cuw_cursor_number(&in, in.left);
        state->now.is_discarded = !state->now.address;
    }
}

static uint64_t special_step(const machine *state, uint64_t opcode) {
    return (opcode - state->opcode_base) / state->line_range * state->instruction_bytes;
}

static void run_special(machine *state, uint64_t opcode) {
    state->now.address += special_step(state, opcode);
    state->now.line += state->line_base + (opcode - state->opcode_base) % state->line_range;
    start_row(state);
}

static void skip_operands(machine *state, uint64_t opcode) {
    cuw_cursor counts = cuw_cursor_from(state->operand_counts, opcode - 1);
    for (uint64_t count = cuw_cursor_number(&counts, 1); count; count--)
        cuw_cursor_uleb(&state->program);
}

static void run_standard(machine *state, uint64_t opcode) {
    switch (opcode) {
    case EXTENDED_OPCODE:
        run_extended(state);
        break;
    case DW_LNS_copy:
        start_row(state);
        break;
    case DW_LNS_advance_pc:
        state->now.address += cuw_cursor_uleb(&state->program) * state->instruction_bytes;
        break;
    case DW_LNS_advance_line:
        state->now.line += cuw_cursor_leb(&state->program, true);
        break;
    case DW_LNS_set_file:
        state->now.file = cuw_cursor_uleb(&state->program);
        break;
    case DW_LNS_const_add_pc:
        state->now.address += special_step(state, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        state->now.address += cuw_cursor_number(&state->program, 2);
        break;
    default:
        skip_operands(state, opcode);
    }
}

/* Reads the header up to its lists of folders and files, and then runs the line program. */
static void read_rows(cuw_array *rows, cuw_cursor *header, cuw_cursor program, uint64_t version) {
    machine state = {.program = program, .now = sequence_start, .rows = rows};
    state.instruction_bytes = cuw_cursor_number(header, 1);
    /* Skips the operations per instruction and default_is_stmt. */
    cuw_cursor_take(header, version >= 4 ? 2 : 1);
    state.line_base = (uint64_t)(int8_t)cuw_cursor_number(header, 1);
    state.line_range = cuw_cursor_number(header, 1);
    state.opcode_base = cuw_cursor_number(header, 1);
    state.operand_counts = cuw_cursor_take(header, state.opcode_base - 1);
    while (state.program.left && state.line_range) {
        uint64_t opcode = cuw_cursor_number(&state.program, 1);
        (opcode >= state.opcode_base ? run_special : run_standard)(&state, opcode);
    }
}

/* Adds a file or a folder to a list. A folder's path is stored in the `file` member. */
static void add_path(cuw_array *paths, const char *name, const cuw_array *folders,
                     uint64_t folder) {
    cuw_source_line path = {.file = name};
    if (name && *name != '/' && folder < folders->count)
        path.folder = ((const cuw_source_line *)folders->items)[folder].file;
    cuw_array_add(paths, &path, sizeof path);
}

/* Both lists are numbered from 1. Folder 0 is the one in which the compiler ran. */
static void read_paths_before_version_5(cuw_array *files, cuw_array *folders, cuw_cursor *in,
                                        const char *compiled_in) {
    const cuw_array none = {0};
    add_path(folders, compiled_in, &none, 0);
    for (const char *name; (name = cuw_cursor_string(in)) && *name;)
        add_path(folders, name, &none, 0);
    add_path(files, NULL, &none, 0);
    for (const char *name; (name = cuw_cursor_string(in)) && *name;) {
        add_path(files, name, folders, cuw_cursor_uleb(in));
        cuw_cursor_uleb(in); /* The modification time. */
        cuw_cursor_uleb(in); /* The file size. */
    }
}

/* Reads a DWARF 5 list of folders or files, which starts with the content type and the form of each
 * column. */
static void read_paths(cuw_array *paths, const cuw_array *folders, cuw_cursor *in,
                       const cuw_dwarf_encoding *encoding) {
    uint64_t column_count = cuw_cursor_number(in, 1);
    const cuw_cursor first_column = *in;
    for (uint64_t i = 0; i < 2 * column_count; i++)
        cuw_cursor_uleb(in);
    uint64_t count = cuw_cursor_uleb(in);
    for (count = cuw_min(count, in->left); count; count--) {
        cuw_cursor columns = first_column;
        const char *name = NULL;
        uint64_t folder = 0;
        for (uint64_t i = 0; i < column_count; i++) {
            uint64_t meaning = cuw_cursor_uleb(&columns);
            cuw_dwarf_value value = cuw_dwarf_read_value(in, cuw_cursor_uleb(&columns), encoding);
            name = meaning == DW_LNCT_path ? cuw_dwarf_string(value, encoding) : name;
            folder = meaning == DW_LNCT_directory_index ? value.number : folder;
        }
        add_path(paths, name, folders, folder);
    }
}

void cuw_dwarf_lines_read(cuw_dwarf_lines *lines, const cuw_dwarf_unit *unit) {
    cuw_dwarf_entry root;
    cuw_dwarf_read_entry(unit, unit->root_offset, &root);
    if (!root.stmt_list.kind)
        return;
    cuw_dwarf_encoding encoding = unit->encoding;
    cuw_cursor section = cuw_cursor_from(encoding.sections->line, root.stmt_list.number);
    cuw_cursor in = cuw_dwarf_take_unit(&section, &encoding);
    encoding.version = cuw_cursor_number(&in, 2);
    /* Skips the address size and the segment selector size. */
    cuw_cursor_take(&in, encoding.version >= 5 ? 2 : 0);
    cuw_cursor header = cuw_cursor_take(&in, cuw_cursor_number(&in, encoding.offset_bytes));
    read_rows(&lines->rows, &header, in, encoding.version);
    cuw_array folders = {0};
    if (encoding.version >= 5) {
        read_paths(&folders, &(cuw_array){0}, &header, &encoding);
        read_paths(&lines->files, &folders, &header, &encoding);
    } else {
        read_paths_before_version_5(&lines->files, &folders, &header,
                                    cuw_dwarf_string(root.comp_dir, &unit->encoding));
    }
    cuw_array_free(&folders);
}

void cuw_dwarf_lines_free(cuw_dwarf_lines *lines) {
    cuw_array_free(&lines->rows);
    cuw_array_free(&lines->files);
}

cuw_source_line cuw_dwarf_line_in(const cuw_dwarf_lines *lines, uint64_t file, uint64_t line) {
    if (file >= lines->files.count)
        return (cuw_source_line){0};
    cuw_source_line found = ((const cuw_source_line *)lines->files.items)[file];
    found.line = (int)(line & INT32_MAX);
    return found;
}

cuw_source_line cuw_dwarf_line_at(const cuw_dwarf_lines *lines, uint64_t address) {
    const cuw_span *row = cuw_spans_find(&lines->rows, address, NULL);
    return row ? cuw_dwarf_line_in(lines, row->value >> 32, row->value) : (cuw_source_line){0};
}
