/* The scopes of <cuwarden/cuwarden.h>. Call these with no lock held. */
#pragma once

#include "model/finding.h"

uint64_t cw_scope_begin(const char *name, unsigned flags);
void cw_scope_expect(uint64_t handle, const char *rule);
/* The open scopes of this name need not earn what they expect. */
void cw_scopes_excuse(const char *name);
int cw_scope_end(uint64_t handle);

/* Whether a scope was waiting for a finding of this rule, which is then not to be reported. */
bool cw_scopes_take(enum cw_rule rule);
