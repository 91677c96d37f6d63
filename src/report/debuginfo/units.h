/* Finds the function at an address in DWARF, and the calls that are inlined there. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    CW_INLINED_MAX = 64
};

struct cw_calls {
    Dwarf_Die unit;
    Dwarf_Die dies[CW_INLINED_MAX]; /* the function, then what is inlined in it, outermost first */
    int count;
};

/* An index of each unit that was asked about. NULL is an empty list. */
struct cw_unit;

/* False if no unit has the address. */
bool cw_find_calls(Dwarf *dwarf, struct cw_unit **units, uint64_t address, struct cw_calls *calls);
void cw_units_free(struct cw_unit *units);
