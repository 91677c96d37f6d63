#include "report/debuginfo/debuginfo.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/debuginfo/elf_file.h"

char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

enum {
    INLINED_MAX = 64,
    NESTING_MAX = 256
};

struct cw_binary {
    struct cw_elf_file file, debug, shared_debug;
    Dwarf *dwarf;
    struct cw_elf_function *functions;
    size_t function_count;
};

static void close_binary(struct cw_binary *binary)
{
    cw_elf_close(&binary->file);
    cw_elf_close(&binary->debug);
    cw_elf_close(&binary->shared_debug);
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

/* Clang writes no address index, so the units are asked in turn. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    for (Dwarf_CU *next = NULL; !dwarf_get_units(dwarf, next, &next, NULL, NULL, unit, NULL);)
        if (dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

struct chain {
    Dwarf_Die calls[INLINED_MAX]; /* the function, then what is inlined in it, outermost first */
    int count;
    bool thorough; /* also look for the function inside classes and other functions */
};

/* dwarf_getscopes misses functions that are defined inside namespaces, classes and functions. */
static bool descend(Dwarf_Die *parent, uint64_t address, struct chain *chain, int depth)
{
    Dwarf_Die child;
    if (depth == NESTING_MAX || dwarf_child(parent, &child))
        return false;
    do {
        int tag = dwarf_tag(&child);
        bool is_call = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (is_call && dwarf_haspc(&child, address) > 0) {
            if (chain->count < INLINED_MAX)
                chain->calls[chain->count++] = child;
            descend(&child, address, chain, depth + 1);
            return true;
        }
        bool may_hold_code =
            tag == DW_TAG_namespace || tag == DW_TAG_module ||
            (chain->thorough && (tag == DW_TAG_subprogram || tag == DW_TAG_structure_type ||
                                 tag == DW_TAG_class_type));
        if ((tag == DW_TAG_lexical_block || (may_hold_code && !chain->count)) &&
            descend(&child, address, chain, depth + 1))
            return true;
    } while (!dwarf_siblingof(&child, &child));
    return false;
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

static void report(const char *symbol, struct place place, cw_location_visitor *visit, void *data)
{
    /* The compiler's .cold, .isra.0 and the like differ between builds of the same source. */
    char *plain = symbol ? strndup(symbol, strcspn(symbol, ".@")) : NULL;
    int status;
    char *demangled =
        plain && !strncmp(plain, "_Z", 2) ? __cxa_demangle(plain, NULL, NULL, &status) : NULL;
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
    struct chain chain = {.count = 0};
    Dwarf_Die unit;
    if (binary->dwarf && find_unit(binary->dwarf, address, &unit)) {
        Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
        place.folder = text_attribute(&unit, DW_AT_comp_dir);
        if (row && !dwarf_lineno(row, &place.line))
            place.file = dwarf_linesrc(row, NULL, NULL);
        Dwarf_Files *files = NULL;
        dwarf_getsrcfiles(&unit, &files, NULL);
        chain.thorough = !descend(&unit, address, &chain, 0);
        if (chain.thorough)
            descend(&unit, address, &chain, 0);
        for (int i = chain.count - 1; i > 0; i--) {
            Dwarf_Die *call = &chain.calls[i];
            report(name_of(call), place, visit, data);
            place.file = dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
            place.line = (int)number_attribute(call, DW_AT_call_line);
        }
    }
    report(symbol || !chain.count ? symbol : name_of(&chain.calls[0]), place, visit, data);
}

const struct cw_debuginfo *cuwarden_debuginfo(void)
{
    static const struct cw_debuginfo table = {open_binary, locate, close_binary};
    return &table;
}
