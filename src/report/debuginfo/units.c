/* dwarf_getscopes misses functions inside namespaces and classes, and reads a whole unit each time.
 */
#include "report/debuginfo/units.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    BLOCK_NESTING_MAX = 256
};

struct unit_range {
    Dwarf_Addr first, end;
    Dwarf_Die function;
};

struct cw_unit {
    Dwarf_Off offset;
    struct unit_range *ranges;
    size_t count, capacity;
    struct cw_unit *next;
};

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

static int add_ranges(Dwarf_Die *function, void *data)
{
    struct cw_unit *unit = data;
    Dwarf_Addr base, first, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &first, &end)) > 0;) {
        if (unit->count == unit->capacity) {
            struct unit_range *grown =
                reallocarray(unit->ranges, 2 * unit->count + 16, sizeof *grown);
            if (!grown)
                return DWARF_CB_ABORT;
            unit->ranges = grown;
            unit->capacity = 2 * unit->count + 16;
        }
        /* The linker leaves functions that it dropped at address 0. */
        if (first)
            unit->ranges[unit->count++] = (struct unit_range){first, end, *function};
    }
    return DWARF_CB_OK;
}

static int by_start(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static int against_range(const void *key, const void *element)
{
    const uint64_t *address = key;
    const struct unit_range *range = element;
    return *address < range->first ? -1 : *address >= range->end;
}

static const struct cw_unit *index_of(struct cw_unit **units, Dwarf_Die *die)
{
    struct cw_unit *unit = *units;
    while (unit && unit->offset != dwarf_dieoffset(die))
        unit = unit->next;
    if (unit || !(unit = malloc(sizeof *unit)))
        return unit;
    *unit = (struct cw_unit){.offset = dwarf_dieoffset(die), .next = *units};
    dwarf_getfuncs(die, add_ranges, unit, 0);
    if (unit->count)
        qsort(unit->ranges, unit->count, sizeof *unit->ranges, by_start);
    return *units = unit;
}

static bool find_inlined(Dwarf_Die *parent, uint64_t address, Dwarf_Die *found, int depth)
{
    Dwarf_Die child;
    if (depth == BLOCK_NESTING_MAX || dwarf_child(parent, &child))
        return false;
    do {
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
        if (dwarf_tag(&child) == DW_TAG_lexical_block &&
            find_inlined(&child, address, found, depth + 1))
            return true;
    } while (!dwarf_siblingof(&child, &child));
    return false;
}

bool cw_find_calls(Dwarf *dwarf, struct cw_unit **units, uint64_t address, struct cw_calls *calls)
{
    calls->count = 0;
    if (!find_unit(dwarf, address, &calls->unit))
        return false;
    const struct cw_unit *unit = index_of(units, &calls->unit);
    const struct unit_range *range =
        unit && unit->count
            ? bsearch(&address, unit->ranges, unit->count, sizeof *range, against_range)
            : NULL;
    if (range)
        calls->dies[calls->count++] = range->function;
    while (calls->count && calls->count < CW_INLINED_MAX &&
           find_inlined(&calls->dies[calls->count - 1], address, &calls->dies[calls->count], 0))
        calls->count++;
    return true;
}

void cw_units_free(struct cw_unit *units)
{
    for (struct cw_unit *next; units; units = next) {
        next = units->next;
        free(units->ranges);
        free(units);
    }
}
