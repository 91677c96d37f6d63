/* The pinned targets of asynchronous downloads, which the CPU may not touch until it has waited for
 * them. Their pages are protected meanwhile, so the touch itself is seen, with its line. */
#pragma once

#include "process/checker.h"

/* With no lock held. */
void cw_downloads_before(const struct cw_op *op);
void cw_downloads_after(const struct cw_op *call);
void cw_downloads_report(void);
/* Before these bytes are freed or unmapped. */
void cw_downloads_forget(uint64_t first, uint64_t end);
/* With the lock held, for any op that has just been applied. */
void cw_downloads_see(struct cw_op *op);
