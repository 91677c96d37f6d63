/* What ties a written suppression to its one finding: hashes of the call, the user's frames and
 * the mistake. They are stored in users' files, so how they are made must never change. */
#pragma once

#include "report/json.h"

struct cw_place_hashes {
    uint64_t at;     /* with line numbers */
    uint64_t source; /* with the lines' text, which survives moved code; 0 if it cannot be read */
};

/* `sources` caches the files, and starts as an empty JSON object. */
struct cw_place_hashes cw_place_hashes_of(const json_t *finding, json_t *sources);
bool cw_is_same_place(struct cw_place_hashes a, struct cw_place_hashes b);

/* Tells apart the findings at one place: by the kind of mistake, a race's other side, and the
 * severity before any --severity. It has no line numbers. 0 if the journal names no mistake. */
uint64_t cw_mistake_hash(const json_t *finding);
/* Whether a stored hash accepts the finding. That of an error also accepts the same mistake as a
 * warning. Where either has no hash, the place alone decides. */
bool cw_mistake_hash_covers(uint64_t stored, const json_t *finding);

/* Of a race, the side that is not the finding's own call; or NULL. */
const json_t *cw_finding_other_side(const json_t *finding);

/* Whether its message tells it from other findings, where the stack cannot. */
bool cw_finding_goes_by_words(const json_t *finding);
