/* Whether a twin's miss is a mistake. A miss only says that an address was not where its origin is.
 */
#pragma once

#include "checks/kernels/runs.h"

struct cw_evidence {
    struct cw_run *run;
    const struct cw_site_record *records; /* of all its sites; NULL if they are lost */
    const struct cw_miss_report *report;
    bool faulted; /* an illegal address ended the context before the launch finished */
};

/* Without the model's lock. */
bool cw_judge_miss(const struct cw_evidence *evidence, struct cw_finding *finding);
/* Whether two sites are the same access in the source. */
bool cw_sites_are_alike(const struct cw_ptx_site *a, const struct cw_ptx_site *b);
bool cw_sites_share_origin(const struct cw_ptx_site *a, const struct cw_ptx_site *b);
