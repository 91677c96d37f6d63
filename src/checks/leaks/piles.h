/* From the sites whose tensors pile up to one finding for each leak. */
#pragma once

#include "model/model.h"

enum {
    CW_PILES_MAX = 4
};

/* With the model's lock. Returns how many findings it wrote. */
size_t cw_find_piles(const struct cw_model *model, bool at_end,
                     struct cw_finding findings[CW_PILES_MAX]);
