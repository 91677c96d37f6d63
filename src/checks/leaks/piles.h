/* From the sites whose tensors pile up to one finding for each leak. */
#pragma once

#include "model/model.h"

enum {
    CW_PILES_MAX = 4
};

struct cw_piles {
    struct cw_finding findings[CW_PILES_MAX];
    size_t count;
    struct cw_kept_line *lines; /* which the findings point into; the caller frees it */
};

/* With the model's lock. `found` starts as all zero. */
void cw_find_piles(const struct cw_model *model, bool at_end, struct cw_piles *found);
