/* How a framework's cache is filled. */
#pragma once

#include "model/model.h"

/* With the model's lock. */
void cw_describe_cache(struct cw_model *model, int device, struct cw_cache_facts *cache);
