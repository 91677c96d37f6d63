/* What the script's frames say about a place that makes tensors. */
#pragma once

#include "model/sites.h"

/* Sets `line`, `model_call`, `sets_up` and `in_graph_pool`. No lock may be held. */
void cw_tensor_site_learn(struct cw_site *site);

/* Whether the call is torch.compile's own handling of graphs. It keeps their inputs in a private
 * pool, and checks the other pointers itself before each replay. */
bool cw_stack_manages_graphs(uint32_t stack);
