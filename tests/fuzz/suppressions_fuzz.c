/* Any bytes as a suppressions file: refused with a cause, or applied to a finding. */
#include <stdlib.h>

#include "report/filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char error[256] = "";
    struct cw_filter filter = {0};
    if (!cw_patterns_parse(&filter.suppressions, (const char *)data, size, "input", "rule", error,
                           sizeof error) &&
        !*error)
        abort();
    json_t *finding = json_pack("{ss s[{ss ss}]}", "rule", "leak", "stack", "function",
                                "Pool::grow(int)", "file", "/src/pool.cu");
    cw_filter_apply(&filter, finding);
    bool used = false;
    for (size_t i = 0; i < filter.suppressions.count; i++)
        used |= filter.suppressions.items[i].used;
    if (used != cw_finding_is_muted(finding))
        abort();
    if (filter.suppressions.count)
        cw_filter_set_severities(&filter, filter.suppressions.items[0].text, error, sizeof error);
    json_decref(finding);
    cw_filter_clear(&filter);
    return 0;
}
