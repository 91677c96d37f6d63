/* What ties a written suppression to its one finding: hashes of the call and all the user's frames.
 * They are stored in users' files, so how they are made must never change. */
#pragma once

#include "report/json.h"

struct cw_place_hashes {
    uint64_t at;     /* with line numbers */
    uint64_t source; /* with the lines' text, which survives moved code; 0 if it cannot be read */
};

/* `sources` caches the files, and starts as an empty JSON object. */
struct cw_place_hashes cw_place_hashes_of(const json_t *finding, json_t *sources);
bool cw_is_same_place(struct cw_place_hashes a, struct cw_place_hashes b);

/* Whether its message tells it from other findings, where the stack cannot. */
bool cw_finding_goes_by_words(const json_t *finding);
