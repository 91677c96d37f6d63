#include "report/lines.h"

json_t *cw_finding_by_line(const json_t *finding)
{
    json_t *findings = json_array();
    CW_EACH (line, json_object_get(finding, "lines")) {
        json_t *copy = json_copy((json_t *)finding);
        json_object_del(copy, "lines");
        json_object_update(copy, line);
        json_array_append_new(findings, copy);
    }
    if (!json_array_size(findings))
        json_array_append(findings, (json_t *)finding);
    return findings;
}

void cw_finding_accept_line(json_t *finding, size_t index, const char *key, json_t *value)
{
    json_object_set_new(json_array_get(json_object_get(finding, "lines"), index), key, value);
}

static bool is_accepted(const json_t *line)
{
    return json_object_get(line, "suppressed_by") || json_object_get(line, "baselined");
}

/* A detail without a stack is about the line that the finding was at. */
static json_t *details_that_remain(const json_t *finding, const json_t *first)
{
    json_t *details = json_array();
    CW_EACH (detail, json_object_get(finding, "details")) {
        bool remains = json_object_get(detail, "stack") ? !cw_agree_on(detail, first, "stack")
                                                        : cw_agree_on(finding, first, "stack");
        CW_EACH (line, json_object_get(finding, "lines"))
            remains &= !is_accepted(line) || !cw_agree_on(detail, line, "stack");
        if (remains)
            json_array_append(details, detail);
    }
    return details;
}

bool cw_finding_narrow(json_t *finding)
{
    json_t *first = NULL;
    uint64_t bytes = 0, blocks = 0;
    bool narrower = false;
    CW_EACH (line, json_object_get(finding, "lines")) {
        narrower |= is_accepted(line);
        if (is_accepted(line))
            continue;
        first = first ? first : line;
        bytes += cw_number_at(line, "bytes");
        blocks += cw_number_at(line, "blocks");
    }
    if (!first || !narrower)
        return first;
    json_object_set_new(finding, "details", details_that_remain(finding, first));
    json_object_update(finding, first);
    cw_set_number(finding, "bytes", bytes);
    cw_set_number(finding, "blocks", blocks);
    return true;
}
