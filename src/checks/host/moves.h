/* What strict mode checks of a copy, fill or use before it is made. */
#pragma once

#include "process/checker.h"

/* With no lock held. Returns whether the call is to be refused. */
bool cw_move_before(struct cw_step *step, bool captured);
