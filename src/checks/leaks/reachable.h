/* Tells the leaked blocks that the program still points to from those that it has lost, as
 * LeakSanitizer does: any aligned word that lies in a block counts as a pointer to it. */
#pragma once

#include <stddef.h>

struct cw_root;

/* The globals of every module. */
struct cw_roots {
    struct cw_root *list;
    size_t count;
};

/* With no lock held, since it takes the loader's. Empty if no block is leaking. */
struct cw_roots cw_roots_if_leaking(void);
/* With the model's lock. Marks the blocks in the model, and frees the roots. */
void cw_find_reachable(struct cw_roots *roots);
