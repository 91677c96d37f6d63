/* Where the two sides of a possible race really went, and how sure it is that they met. */
#pragma once

#include "checks/kernels/conflicts.h"

enum {
    CW_FOOTPRINTS_MAX = 64
};

/* The bytes that one site, or one call, is known to have reached: the first and the last for sure.
 */
struct cw_party_footprint {
    struct cw_span span;
    enum cw_action action;
    const struct cw_ptx_site *site;
    bool exact; /* it reached every byte of the span */
    bool dense; /* or made enough accesses to have done so */
    /* The share of the span that its accesses would cover; 0 for a call with gaps or a guess. */
    double density;
};

struct cw_party_footprints {
    unsigned count;
    struct cw_party_footprint list[2 * CW_FOOTPRINTS_MAX]; /* each may be split in two */
};

enum cw_certainty {
    CW_APART,
    CW_LIKELY,
    CW_CERTAIN
};

bool cw_are_hazard(const struct cw_span *a, enum cw_action a_action, const struct cw_span *b,
                   enum cw_action b_action);
/* From the records of a twin that has run. Call it with CW_LOCK_VERDICTS held. */
void cw_read_footprints(const struct cw_party *party, struct cw_party_footprints *found);
enum cw_certainty cw_compare_footprints(const struct cw_party_footprint *a,
                                        const struct cw_party_footprint *b);
