#include "report/debuginfo/debuginfo.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/debuginfo/elf_file.h"
#include "report/debuginfo/units.h"

char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

struct cw_binary {
    struct cw_elf_file file, debug, shared_debug;
    Dwarf *dwarf;
    struct cw_unit *units;
    struct cw_elf_function *functions;
    size_t function_count;
};

static void close_binary(struct cw_binary *binary)
{
    cw_elf_close(&binary->file);
    cw_elf_close(&binary->debug);
    cw_elf_close(&binary->shared_debug);
    cw_units_free(binary->units);
    free(binary->functions);
    free(binary);
}

static struct cw_binary *open_binary(const char *path, const char *build_id, bool *changed)
{
    *changed = false;
    struct cw_binary *binary = calloc(1, sizeof *binary);
    if (!binary)
        return NULL;
    if (!cw_elf_open(&binary->file, path) || !cw_elf_has_build_id(&binary->file, build_id)) {
        *changed = binary->file.elf;
        close_binary(binary);
        return NULL;
    }
    const struct cw_elf_file *best = &binary->file;
    if (!best->dwarf && cw_elf_open_debug(&binary->debug, best, path, build_id))
        best = &binary->debug;
    if (best->dwarf && cw_elf_open_shared_debug(&binary->shared_debug, best->dwarf))
        binary->dwarf = best->dwarf;
    binary->functions = cw_elf_functions(best, &binary->function_count);
    return binary;
}

static int against_function(const void *key, const void *element)
{
    const uint64_t *address = key;
    const struct cw_elf_function *function = element;
    return *address < function->first ? -1 : *address >= function->end;
}

static const char *symbol_at(const struct cw_binary *binary, uint64_t address)
{
    if (!binary->function_count)
        return NULL;
    const struct cw_elf_function *function = bsearch(
        &address, binary->functions, binary->function_count, sizeof *function, against_function);
    return function ? function->name : NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static const char *name_of(Dwarf_Die *die)
{
    const char *name = text_attribute(die, DW_AT_linkage_name);
    return name ? name : text_attribute(die, DW_AT_name);
}

struct place {
    const char *folder, *file;
    int line;
};

/* Under -rdc, nvcc puts "__nv_static_N_", N characters that name the file, and "_" in front of a
 * static kernel's symbol. */
static const char *without_file_prefix(const char *symbol)
{
    static const char start[] = "__nv_static_";
    if (strncmp(symbol, start, sizeof start - 1) != 0)
        return symbol;
    char *rest;
    size_t count = strtoul(symbol + sizeof start - 1, &rest, 10), length = strlen(rest);
    return count < length && length - count > 2 ? rest + count + 2 : symbol;
}

static char *demangle(const char *symbol)
{
    symbol = symbol ? without_file_prefix(symbol) : NULL;
    return symbol && !strncmp(symbol, "_Z", 2) ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
}

static void report(const char *symbol, struct place place, cw_location_visitor *visit, void *data)
{
    /* The compiler's .cold, .isra.0 and the like differ between builds of the same source. */
    char *plain = symbol ? strndup(symbol, strcspn(symbol, ".@")) : NULL;
    char *demangled = demangle(plain);
    char *joined = NULL;
    bool has_line = place.file && place.line > 0;
    if (has_line && place.file[0] != '/' && place.folder && place.folder[0] == '/' &&
        asprintf(&joined, "%s/%s", place.folder, place.file) < 0)
        joined = NULL;
    const char *file = joined ? joined : place.file;
    visit(data, demangled ? demangled : plain, has_line ? file : NULL, has_line ? place.line : 0);
    free(joined);
    free(demangled);
    free(plain);
}

static void locate(struct cw_binary *binary, uint64_t address, cw_location_visitor *visit,
                   void *data)
{
    const char *symbol = symbol_at(binary, address);
    struct place place = {0};
    struct cw_calls calls = {.count = 0};
    if (binary->dwarf && cw_find_calls(binary->dwarf, &binary->units, address, &calls)) {
        Dwarf_Line *row = dwarf_getsrc_die(&calls.unit, address);
        place.folder = text_attribute(&calls.unit, DW_AT_comp_dir);
        if (row && !dwarf_lineno(row, &place.line))
            place.file = dwarf_linesrc(row, NULL, NULL);
        Dwarf_Files *files = NULL;
        dwarf_getsrcfiles(&calls.unit, &files, NULL);
        for (int i = calls.count - 1; i > 0; i--) {
            Dwarf_Die *call = &calls.dies[i];
            report(name_of(call), place, visit, data);
            place.file = dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
            place.line = (int)number_attribute(call, DW_AT_call_line);
        }
    }
    report(symbol || !calls.count ? symbol : name_of(&calls.dies[0]), place, visit, data);
}

const struct cw_debuginfo *cuwarden_debuginfo(void)
{
    static const struct cw_debuginfo table = {open_binary, locate, close_binary, demangle};
    return &table;
}
