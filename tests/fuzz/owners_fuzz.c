/* Any bytes as an owners file, and as the name of a function that is judged and printed. */
#include <glib.h>

#include "report/formats/formats.h"
#include "report/origins.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char error[256] = "";
    struct cw_policy policy = {0};
    if (!cw_patterns_parse(&policy.owners, (const char *)data, size, "input", "library", error,
                           sizeof error) &&
        !*error)
        abort();
    g_autofree char *name = g_strndup((const char *)data, size);
    struct cw_frame frame = {.function = name, .module = "/opt/libpool.so"};
    cw_frame_origin(&frame, &frame);
    cw_default_owner(&frame);
    g_autoptr(json_t) leak = json_pack("{s[o]}", "stack", cw_frame_json(&frame));
    const char *owner = cw_policy_owner(&policy, leak);
    if (owner && !g_ascii_strcasecmp(owner, "user"))
        abort();
    g_free(cw_frame_text(json_array_get(json_object_get(leak, "stack"), 0), NULL));
    cw_policy_clear(&policy);
    return 0;
}
