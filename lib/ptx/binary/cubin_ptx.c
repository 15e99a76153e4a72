/* Recovers the PTX that -lineinfo and -G embed in a cubin. In the embedded text, each .loc and
 * .file directive has been replaced by an empty line. This file rebuilds those directives by
 * joining two line tables on the machine code address: .nv_debug_line_sass maps each address to a
 * line of PTX, and .debug_line maps it to a source line. */
#include "ptx/binary/cubin_reader.h"
#include "ptx/module.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define PTX_SECTION ".nv_debug_ptx_txt"

/* Line tables, in the format of DWARF 2 */

enum {
    EXTENDED_OPCODE,
    COPY,
    ADVANCE_ADDRESS,
    ADVANCE_LINE,
    SET_FILE,
    ADD_CONSTANT = 8,
    ADD_FIXED
};
enum { END_SEQUENCE = 1, SET_ADDRESS, SET_INLINING = 0x90 };

typedef struct {
    const char *folder, *name;
    /* The last PTX unit for which this file's .file directive was written. */
    const void *declared_in;
} source_file;

typedef struct {
    /* The upper 32 bits are the section's index, which is 0 if the code was discarded. */
    uint64_t address;
    uint32_t line;
    size_t file;   /* The file's index in the whole table, from 1; 0 if unknown. */
    size_t caller; /* For inlined code, the index of the call's row, from 1. That row is earlier. */
    size_t function; /* For inlined code, the offset of the function's name in .debug_str. */
} row;

typedef struct {
    size_t row_count, file_count;
    row *rows;
    source_file *files;
} line_table;

/* The DWARF state machine. A line table is stored as a program that makes it emit the rows. */
typedef struct {
    reader *in;
    line_table *table;
    const uint8_t *start;
    uint64_t *relocations; /* For each offset in the section, the value that relocation adds. */
    cuw_cursor program, operand_counts;
    uint64_t step, line_base, line_range, opcode_base;
    /* The linker concatenates the units' .debug_str sections without adjusting offsets, so only the
     * first unit's function names are valid. */
    bool has_names;
    size_t first_file, first_row;
    row now;
} line_machine;

static void read_relocations(line_machine *machine, const section *of, const section *list) {
    reader *in = machine->in;
    size_t bytes = list->header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    Elf64_Rela at = {0};
    for (cuw_cursor all = contents(in, list); cuw_cursor_copy(&all, &at, bytes);) {
        const symbol *target = symbol_at(in, ELF64_R_SYM(at.r_info));
        require(in, at.r_offset < of->header.sh_size);
        machine->relocations[at.r_offset] =
            ((uint64_t)target->section << 32) + target->entry.st_value + (uint64_t)at.r_addend;
    }
}

static void set_file(line_machine *machine, uint64_t number) {
    bool exists = number && number <= machine->table->file_count - machine->first_file;
    machine->now.file = exists ? machine->first_file + number : 0;
}

static void start_sequence(line_machine *machine) {
    machine->now = (row){.line = 1};
    machine->first_row = machine->table->row_count;
    set_file(machine, 1);
}

static void add_row(line_machine *machine) {
    line_table *table = machine->table;
    *CUW_APPEND(&machine->in->scratch, table->rows, table->row_count) = machine->now;
}

static void run_extended(line_machine *machine) {
    cuw_cursor operands = cuw_cursor_take(&machine->program, cuw_cursor_uleb(&machine->program));
    uint64_t opcode = cuw_cursor_number(&operands, 1);
    if (opcode == END_SEQUENCE) {
        start_sequence(machine);
    } else if (opcode == SET_ADDRESS && operands.left) {
        machine->now.address = machine->relocations[operands.at - machine->start];
        machine->now.address += cuw_cursor_number(&operands, operands.left);
    } else if (opcode == SET_INLINING) {
        uint64_t caller = cuw_cursor_uleb(&operands);
        bool exists = caller && caller <= machine->table->row_count - machine->first_row;
        machine->now.caller = exists ? machine->first_row + caller : 0;
        machine->now.function = machine->has_names ? cuw_cursor_uleb(&operands) : SIZE_MAX;
    }
}

static uint64_t special_step(const line_machine *machine, uint64_t opcode) {
    return (opcode - machine->opcode_base) / machine->line_range * machine->step;
}

static void run_opcode(line_machine *machine, uint64_t opcode) {
    cuw_cursor *program = &machine->program;
    row *now = &machine->now;
    if (opcode >= machine->opcode_base) {
        now->address += special_step(machine, opcode);
        now->line +=
            (uint32_t)(machine->line_base + (opcode - machine->opcode_base) % machine->line_range);
        add_row(machine);
    } else if (opcode == EXTENDED_OPCODE) {
        run_extended(machine);
    } else if (opcode == COPY) {
        add_row(machine);
    } else if (opcode == ADVANCE_ADDRESS) {
        now->address += cuw_cursor_uleb(program) * machine->step;
    } else if (opcode == ADVANCE_LINE) {
        now->line += (uint32_t)cuw_cursor_leb(program, true);
    } else if (opcode == SET_FILE) {
        set_file(machine, cuw_cursor_uleb(program));
    } else if (opcode == ADD_CONSTANT) {
        now->address += special_step(machine, UINT8_MAX);
    } else if (opcode == ADD_FIXED) {
        now->address += cuw_cursor_number(program, 2);
    } else {
        cuw_cursor counts = cuw_cursor_from(machine->operand_counts, opcode - 1);
        for (uint64_t count = cuw_cursor_number(&counts, 1); count; count--)
            cuw_cursor_uleb(program);
    }
}

static void read_files(line_machine *machine, cuw_cursor *header) {
    cuw_arena *arena = &machine->in->scratch;
    line_table *table = machine->table;
    const char **folders = NULL;
    size_t folder_count = 0;
    for (const char *name; (name = cuw_cursor_string(header)) && *name;)
        *CUW_APPEND(arena, folders, folder_count) = name;
    machine->first_file = table->file_count;
    for (const char *name; (name = cuw_cursor_string(header)) && *name;) {
        uint64_t folder = cuw_cursor_uleb(header) - 1;
        *CUW_APPEND(arena, table->files, table->file_count) =
            (source_file){folder < folder_count ? folders[folder] : NULL, name};
        cuw_cursor_uleb(header); /* The modification time. */
        cuw_cursor_uleb(header); /* The file size. */
    }
}

static void run_unit(line_machine *machine, cuw_cursor unit) {
    uint64_t version = cuw_cursor_number(&unit, 2);
    cuw_cursor header = cuw_cursor_take(&unit, cuw_cursor_number(&unit, 4));
    machine->step = cuw_cursor_number(&header, 1);
    cuw_cursor_take(&header, 1); /* whether rows start statements */
    machine->line_base = (uint64_t)(int8_t)cuw_cursor_number(&header, 1);
    machine->line_range = cuw_cursor_number(&header, 1);
    machine->opcode_base = cuw_cursor_number(&header, 1);
    machine->operand_counts = cuw_cursor_take(&header, machine->opcode_base - 1);
    read_files(machine, &header);
    machine->has_names = !machine->first_file;
    machine->program = unit;
    start_sequence(machine);
    while (version <= 3 && machine->line_range && machine->program.left)
        run_opcode(machine, cuw_cursor_number(&machine->program, 1));
}

static line_table read_line_table(reader *in, const char *name) {
    line_table table = {0};
    const section *of = section_named(in, name);
    cuw_cursor units = contents(in, of);
    line_machine machine = {in, &table, units.at,
                            cuw_arena_alloc(&in->scratch, units.left, sizeof(uint64_t))};
    for (const section *at = in->sections; of && at < in->sections + in->section_count; at++)
        if ((at->header.sh_type == SHT_REL || at->header.sh_type == SHT_RELA) &&
            at->header.sh_info == (size_t)(of - in->sections))
            read_relocations(&machine, of, at);
    while (units.left)
        run_unit(&machine, cuw_cursor_take(&units, cuw_cursor_number(&units, 4)));
    return table;
}

/* The PTX */

typedef struct {
    const char *text;
    const row *source; /* Null if the line produced no machine code. */
} ptx_line;

typedef struct {
    const char *name; /* The name of the unit's section. */
    size_t line_count;
    ptx_line *lines;
} ptx_unit;

typedef struct {
    char *data;
    size_t length, capacity;
} growing_text;

typedef struct {
    reader *in;
    line_table sources;
    string_table names;
    /* For each offset in `names`, the last unit in which a label was written for that name. */
    const void **named_in;
    const ptx_unit *unit;
    growing_text body, tail;
} ptx_writer;

static CUW_PRINTF(3, 4) void add(ptx_writer *out, growing_text *to, const char *format, ...) {
    for (;;) {
        va_list arguments;
        va_start(arguments, format);
        size_t room = to->capacity - to->length;
        size_t bytes = (size_t)vsnprintf(to->data + to->length, room, format, arguments);
        va_end(arguments);
        if (bytes < room) {
            to->length += bytes;
            return;
        }
        require(out->in, cuw_add(to->length, bytes) < CUW_PTX_MAX_BYTES);
        to->capacity = 2 * (to->length + bytes + 1);
        to->data =
            memcpy(cuw_arena_alloc(&out->in->scratch, to->capacity, 1), to->data, to->length);
    }
}

static void add_escaped(ptx_writer *out, const char *path) {
    for (; *path; path++)
        add(out, &out->tail, strchr("\"\\\n", *path) ? "\\%03o" : "%c", *path);
}

static void declare_file(ptx_writer *out, size_t number) {
    source_file *file = &out->sources.files[number - 1];
    if (file->declared_in == out->unit)
        return;
    file->declared_in = out->unit;
    add(out, &out->tail, ".file %zu \"", number);
    if (file->folder) {
        add_escaped(out, file->folder);
        add_escaped(out, "/");
    }
    add_escaped(out, file->name);
    add(out, &out->tail, "\"\n");
}

static void declare_function(ptx_writer *out, size_t offset) {
    if (offset >= out->names.bytes || out->named_in[offset] == out->unit)
        return;
    out->named_in[offset] = out->unit;
    add(out, &out->tail, ".section .debug_str {\n$L__inlined%zu:\n.b8 ", offset);
    for (const char *at = out->names.text + offset; *at; at++)
        add(out, &out->tail, "%d,", (uint8_t)*at);
    add(out, &out->tail, "0\n}\n");
}

/* Writes the .loc directives for a row. The location of a call must precede the location of the
 * code that was inlined there. */
static void add_location(ptx_writer *out, const row *at) {
    const row *chain[CUW_PTX_MAX_NESTING], *caller = NULL;
    size_t depth = 0;
    for (; at && at->file && depth < CUW_COUNT(chain);
         at = at->caller ? &out->sources.rows[at->caller - 1] : NULL)
        chain[depth++] = at;
    for (; depth; caller = at) {
        at = chain[--depth];
        declare_file(out, at->file);
        add(out, &out->body, ".loc %zu %u 0", at->file, at->line);
        if (caller) {
            declare_function(out, at->function);
            add(out, &out->body, ", function_name $L__inlined%zu, inlined_at %zu %u 0",
                at->function, caller->file, caller->line);
        }
        add(out, &out->body, "\n");
    }
}

/* Returns the source row of the lines up to the next empty line, which all shared one .loc. Returns
 * null for a function's header, because no .loc may precede it. */
static const row *source_of_stretch(const ptx_line *at, const ptx_line *end) {
    for (; at < end && *at->text; at++) {
        if (*at->text == '.' && (strstr(at->text, ".entry") || strstr(at->text, ".func")))
            return NULL;
        if (at->source)
            return at->source;
    }
    return NULL;
}

static bool ends_statement(const char *line) {
    const char *comment = strstr(line, "//");
    size_t length = comment ? (size_t)(comment - line) : strlen(line);
    while (length && strchr(" \t\r", line[length - 1]))
        length--;
    return length && strchr(";:{}", line[length - 1]);
}

static const char *write_unit(ptx_writer *out, const ptx_unit *unit) {
    const ptx_line *end = unit->lines + unit->line_count;
    const char *previous = "";
    out->unit = unit;
    out->body.length = out->tail.length = 0;
    for (const ptx_line *at = unit->lines; at < end; at++) {
        if (!*at->text)
            continue;
        if (ends_statement(previous) && !*at[-1].text)
            add_location(out, source_of_stretch(at, end));
        add(out, &out->body, "%s\n", previous = at->text);
    }
    char *text = cuw_arena_alloc(out->in->kept, out->body.length + out->tail.length + 1, 1);
    memcpy(mempcpy(text, out->body.data, out->body.length), out->tail.data, out->tail.length);
    return text;
}

/* Splits a section into lines of PTX, each of which ends with a null character. */
static ptx_unit read_unit(reader *in, const section *from) {
    ptx_unit unit = {from->name};
    string_table all = copy_strings(&in->scratch, contents(in, from));
    for (const char *at = all.text; at < all.text + all.bytes; at += strlen(at) + 1)
        CUW_APPEND(&in->scratch, unit.lines, unit.line_count)->text = at;
    return unit;
}

/* Keeps rows with equal addresses in their original order, because the last of them applies. */
static int by_address(const void *a, const void *b) {
    const row *first = *(const row *const *)a, *second = *(const row *const *)b;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    return (first > second) - (first < second);
}

static const row *row_at(const row **sorted, size_t count, uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (sorted[middle]->address <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low && address >> 32 && sorted[low - 1]->address >> 32 == address >> 32 ? sorted[low - 1]
                                                                                   : NULL;
}

/* Finds the source row of each line of PTX. The file names in .nv_debug_line_sass are the names of
 * the units' sections. That table lists no files if there is only one unit. */
static void find_sources(reader *in, const line_table *sources, ptx_unit *units, size_t count) {
    line_table table = read_line_table(in, ".nv_debug_line_sass");
    const row **sorted = cuw_arena_alloc(&in->scratch, sources->row_count, sizeof(const row *));
    for (size_t i = 0; i < sources->row_count; i++)
        sorted[i] = &sources->rows[i];
    qsort(sorted, sources->row_count, sizeof(const row *), by_address);
    for (size_t i = 0; i < table.row_count; i++) {
        const row *at = &table.rows[i];
        const char *name = at->file ? table.files[at->file - 1].name : PTX_SECTION;
        ptx_unit *unit = bsearch(&name, units, count, sizeof *units, by_name);
        if (unit && at->line && at->line <= unit->line_count && !unit->lines[at->line - 1].source)
            unit->lines[at->line - 1].source = row_at(sorted, sources->row_count, at->address);
    }
}

void cuw_cubin_read_ptx(reader *in) {
    ptx_unit *units = NULL;
    size_t count = 0;
    for (const section *at = in->sections; at < in->sections + in->section_count; at++)
        if (cuw_starts_with(at->name, PTX_SECTION))
            *CUW_APPEND(&in->scratch, units, count) = read_unit(in, at);
    if (!count)
        return;
    qsort(units, count, sizeof *units, by_name);
    ptx_writer out = {in, read_line_table(in, ".debug_line")};
    out.names = copy_strings(&in->scratch, contents(in, section_named(in, ".debug_str")));
    out.named_in = cuw_arena_alloc(&in->scratch, out.names.bytes, sizeof *out.named_in);
    out.body.data = out.tail.data = cuw_arena_alloc(&in->scratch, 1, 1);
    find_sources(in, &out.sources, units, count);
    for (size_t i = 0; i < count; i++)
        *CUW_APPEND(in->kept, in->cubin->ptx, in->cubin->ptx_count) = write_unit(&out, &units[i]);
}
