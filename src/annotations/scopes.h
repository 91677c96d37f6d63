/* The scopes of <cuwarden/cuwarden.h>. Call these with no lock held, except where it says so. */
#pragma once

#include <stdatomic.h>

#include "model/model.h"

uint64_t cw_scope_begin(const char *name, unsigned flags);
void cw_scope_expect(uint64_t handle, const char *rule);
int cw_scope_end(uint64_t handle);

extern atomic_uint cw_scopes_open;

/* With the model's lock, for each op that has been applied and each block that ends otherwise. */
void cw_scopes_see(const struct cw_op *op, const struct cw_effect *effect);
void cw_scopes_see_end(uint64_t serial);

/* Whether a scope was waiting for a finding of this rule, which is then not to be reported. */
bool cw_scopes_take(enum cw_rule rule);
/* Tells of the scopes that were never ended. */
void cw_scopes_finish(void);
