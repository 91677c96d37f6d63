/* Finds the few patterns that may match a text, so that thousands need not be tried in turn. Each
 * is filed under the rarest four characters that it needs, or under its place. */
#pragma once

#include "report/patterns.h"

struct cw_pattern_index;

/* NULL if memory ran out. */
struct cw_pattern_index *cw_pattern_index_new(const struct cw_patterns *patterns);
void cw_pattern_index_free(struct cw_pattern_index *index);

/* Visits, once each and in no order, the number of every pattern that may match the finding. */
void cw_pattern_index_search(struct cw_pattern_index *index, const json_t *finding,
                             struct cw_place_hashes place,
                             void (*visit)(size_t pattern, void *data), void *data);
