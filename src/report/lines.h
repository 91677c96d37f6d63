/* One leak of tensors may pile up on several lines, and two leaks that grow side by side look just
 * the same. So such a finding lists its "lines", and each must be accepted on its own. */
#pragma once

#include "report/json.h"

/* A new array with a shallow copy of the finding for each line, or else just the finding. */
json_t *cw_finding_by_line(const json_t *finding);

/* Sets a member of one of those lines: "suppressed_by" or "baselined". Takes the value over. */
void cw_finding_accept_line(json_t *finding, size_t index, const char *key, json_t *value);

/* Makes the finding about the lines that are not accepted. Returns false, and changes nothing, if
 * there are none. */
bool cw_finding_narrow(json_t *finding);
