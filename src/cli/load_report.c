#include "cli/load_report.h"

json_t *cw_load_report(const char *const *paths, const struct cw_summary *summary,
                       struct cw_policy *policy, GError **error)
{
    g_autofree struct cw_process_facts *processes =
        g_new(struct cw_process_facts, summary->processes->len);
    for (guint i = 0; i < summary->processes->len; i++) {
        const struct cw_traced_process *traced = summary->processes->pdata[i];
        processes[i] = (struct cw_process_facts){traced->pid, traced->host, traced->ended,
                                                 traced->totals, traced->journal};
    }
    struct cw_trace_facts facts = {
        .traces = summary->traces,
        .process_count = summary->processes->len,
        .processes = processes,
        .lost_events = summary->lost_events,
        .gaps = summary->gaps,
        .notes = summary->notes,
        .advice = summary->advice,
    };
    return cw_report_load(paths, &facts, policy, error);
}
