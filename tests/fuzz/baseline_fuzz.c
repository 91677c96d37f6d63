/* Any bytes as a baseline: refused with a cause, or sifting findings without losing one. */
#include "report/offline/baseline.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) baseline = cw_baseline_parse((const char *)data, size, "input", &error);
    if (!baseline == !error)
        abort();
    g_autoptr(json_t) findings =
        json_pack("[{ss si}{ss}]", "rule", "leak", "bytes", 100, "rule", "double-free");
    g_autoptr(json_t) known = json_array();
    json_decref(cw_baseline_sift(baseline, findings, known));
    if (json_array_size(findings) + json_array_size(known) != 2)
        abort();
    return 0;
}
