/* The text in a cubin has lost its .loc lines. Two DWARF line tables give them back: one leads from
 * the text to the machine code, and the other from there to the source. */
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>

#include "module.h"

struct row {
    uint64_t address;
    struct cw_ptx_frame frame; /* in the text's table, `file` is the name of its section */
    const struct row *caller;
    size_t order;
};

struct table {
    struct row *rows;
    size_t count;
};

struct cw_cubin_lines {
    struct table text, source;
};

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names;
    for (Elf_Scn *at = NULL; !elf_getshdrstrndx(elf, &names) && (at = elf_nextscn(elf, at));) {
        const char *name =
            gelf_getshdr(at, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && !strcmp(name, wanted))
            return at;
    }
    return NULL;
}

/* Every function starts at address 0 until it is relocated. Each is put 4 GiB times the place of
 * its first row in the source's table, so that libdw's sorting leaves that table's order alone. */
static void relocate(Elf *elf, Elf_Scn *table, uint32_t *places, size_t place_count)
{
    Elf_Data *lines = elf_rawdata(table, NULL), *data;
    GElf_Shdr header;
    for (Elf_Scn *at = NULL; lines && lines->d_buf && (at = elf_nextscn(elf, at));) {
        if (!gelf_getshdr(at, &header) || header.sh_info != elf_ndxscn(table) ||
            (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
            !(data = elf_getdata(at, NULL)))
            continue;
        GElf_Rela entry = {0};
        GElf_Rel plain;
        for (int i = 0; gelf_getrela(data, i, &entry) || gelf_getrel(data, i, &plain); i++) {
            if (header.sh_type == SHT_REL)
                entry = (GElf_Rela){plain.r_offset, plain.r_info, 0};
            size_t symbol = GELF_R_SYM(entry.r_info);
            uint64_t address;
            if (symbol >= place_count || lines->d_size < sizeof address ||
                entry.r_offset > lines->d_size - sizeof address)
                continue;
            if (!places[symbol])
                places[symbol] = (uint32_t)entry.r_offset;
            memcpy(&address, (char *)lines->d_buf + entry.r_offset, sizeof address);
            address += ((uint64_t)places[symbol] << 32) + (uint64_t)entry.r_addend;
            memcpy((char *)lines->d_buf + entry.r_offset, &address, sizeof address);
        }
    }
}

static const char *keep(struct cw_arena *arena, const char *text, const char *previous)
{
    if (text && previous && !strcmp(text, previous))
        return previous;
    return text ? cw_copy_text(arena, text, strlen(text)) : NULL;
}

/* ptxas keeps a path's escapes, but takes the last backslash in its name for the folder's end. */
static const char *restore_path(struct cw_arena *arena, const char *path)
{
    if (!path || !strchr(path, '\\'))
        return path;
    char *copy = cw_copy_text(arena, path, strlen(path)), *last = strrchr(copy, '/');
    if (last && last - copy >= 4 && last[-4] == '\\' && last[1] == '2' &&
        strspn(last + 2, "01234567") >= 2)
        *last = '\\';
    cw_unescape(copy);
    return copy;
}

static void read_rows(struct cw_arena *arena, Dwarf *dwarf, Dwarf_Lines *lines, size_t count,
                      struct table *table)
{
    struct row *rows = cw_allocate(arena, count, sizeof *rows);
    struct cw_ptx_frame last = {0};
    for (size_t i = 0, sequence = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i), *context = dwarf_linecontext(lines, line);
        int number = 0;
        bool ends = false;
        dwarf_lineaddr(line, &rows[i].address);
        dwarf_lineno(line, &number);
        dwarf_lineendsequence(line, &ends);
        last.file = keep(arena, restore_path(arena, dwarf_linesrc(line, NULL, NULL)), last.file);
        last.function = keep(arena, dwarf_linefunctionname(dwarf, line), last.function);
        last.line = ends ? 0 : (uint32_t)number;
        rows[i].frame = last;
        if (context) {
            /* libdw counts the caller's row from the table's start, and ptxas from the sequence's.
             */
            char *first = (char *)dwarf_onesrcline(lines, 0);
            size_t stride = (size_t)((char *)dwarf_onesrcline(lines, 1) - first);
            size_t caller = sequence + (size_t)((char *)context - first) / stride;
            rows[i].caller = caller < i ? &rows[caller] : NULL;
        }
        if (ends)
            sequence = i + 1;
        rows[i].order = table->count;
        *CW_APPEND(arena, table->rows, table->count) = rows[i];
    }
}

static void read_table(struct cw_arena *arena, Elf *elf, struct table *table)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    struct cw_escape *outer = arena->escape, inner = {.failure = outer->failure};
    arena->escape = &inner;
    /* Without memory there are fewer lines, and libdw is still closed. */
    if (!setjmp(inner.jump)) {
        Dwarf_CU *unit = NULL;
        Dwarf_Lines *lines;
        size_t count;
        for (Dwarf_Off at = 0;
             dwarf && !dwarf_next_lines(dwarf, at, &at, &unit, NULL, NULL, &lines, &count);)
            read_rows(arena, dwarf, lines, count, table);
    }
    arena->escape = outer;
    dwarf_end(dwarf);
}

static int by_address(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static int by_line(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->frame.line != b->frame.line)
        return a->frame.line < b->frame.line ? -1 : 1;
    return by_address(left, right);
}

static struct cw_cubin_lines *read_lines(struct cw_arena *arena, const struct cw_cubin *cubin)
{
    struct cw_cubin_lines *lines = CW_NEW(arena, struct cw_cubin_lines);
    size_t place_count = cubin->size / sizeof(Elf64_Sym);
    uint32_t *places = cw_allocate(arena, place_count, sizeof *places);
    Elf *elf = elf_memory((char *)cubin->bytes, cubin->size);
    GElf_Shdr source_header, text_header;
    Elf_Scn *source = find_section(elf, ".debug_line", &source_header);
    Elf_Scn *text = find_section(elf, ".nv_debug_line_sass", &text_header);
    if (source && text) {
        relocate(elf, source, places, place_count);
        relocate(elf, text, places, place_count);
        read_table(arena, elf, &lines->source);
        /* libdw reads a line table under one name only. */
        GElf_Word name = text_header.sh_name;
        text_header.sh_name = source_header.sh_name;
        source_header.sh_name = name;
        if (gelf_update_shdr(source, &source_header) && gelf_update_shdr(text, &text_header))
            read_table(arena, elf, &lines->text);
    }
    elf_end(elf);
    if (lines->source.count && lines->text.count) {
        qsort(lines->source.rows, lines->source.count, sizeof(struct row), by_address);
        qsort(lines->text.rows, lines->text.count, sizeof(struct row), by_line);
    }
    return lines;
}

/* The number of rows that come before the key. */
static size_t rank(const struct table *table, struct row key,
                   int (*compare)(const void *, const void *))
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(&table->rows[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t cw_cubin_frames(struct cw_ptx_module *module, struct cw_unit *unit, uint32_t first,
                         uint32_t last, struct cw_ptx_frame frames[CW_PTX_MAX_DEPTH])
{
    if (!unit->cubin->lines)
        unit->cubin->lines = read_lines(&module->arena, unit->cubin);
    const struct table *text = &unit->cubin->lines->text, *source = &unit->cubin->lines->source;
    for (size_t i = rank(text, (struct row){.frame.line = first}, by_line);
         i < text->count && text->rows[i].frame.line <= last; i++) {
        const struct row *code = &text->rows[i];
        if (code->frame.file && strcmp(basename(code->frame.file), unit->section) != 0 &&
            strchr(unit->section + 1, '.'))
            continue;
        size_t after = rank(source, (struct row){.address = code->address + 1}, by_address);
        const struct row *row = after ? &source->rows[after - 1] : NULL;
        if (!row || row->address >> 32 != code->address >> 32 || !row->frame.line)
            continue;
        uint32_t count = 0;
        for (; row && count < CW_PTX_MAX_DEPTH; row = row->caller)
            frames[count++] = row->frame;
        return count;
    }
    return 0;
}
