/* How a framework's cache is filled. */
#pragma once

#include "model/model.h"

/* For the tensor that found no room. With the model's lock. */
void cw_describe_cache(struct cw_model *model, const struct cw_op *op,
                       struct cw_cache_facts *cache);
