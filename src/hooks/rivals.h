/* Races between the parts of one call: a batch's items, or a graph's nodes. */
#pragma once

#include "process/pipeline.h"

/* Only the first so many items take part: one for each bit of a step's `beside`. */
enum {
    CW_RIVALS_MAX = 64
};

/* Gives a rival to the first step that shares bytes with one beside it, if either writes them. */
void cw_find_rivals(struct cw_step *steps, size_t count);
