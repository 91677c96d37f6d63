#include "cli/filters.h"

#include <math.h>

#include "analyzers/questions/values.h"
#include "report/offline/files.h"

static bool parse_id(const char *option, const char *text, guint64 least, int *id, GError **error)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, least, G_MAXINT, &number, NULL))
        return cw_refuse(error, "%s takes %s, not '%s'", option,
                         least ? "a process id" : "a device's number", text);
    *id = (int)number;
    return true;
}

bool cw_parse_time(const char *option, const char *text, uint64_t *nanoseconds, GError **error)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", 1e9},   {"s", 1e9}, {"ms", 1e6},   {"us", 1e3},
                 {"µs", 1e3}, {"ns", 1},  {"min", 60e9}, {"h", 3600e9}};
    char *end;
    double number = g_ascii_strtod(text, &end);
    g_autofree char *unit = g_strstrip(g_strdup(end));
    for (size_t i = 0; end != text && number >= 0 && i < G_N_ELEMENTS(units); i++) {
        double exact = number * units[i].nanoseconds;
        if (g_str_equal(unit, units[i].name) && exact < 1e18) {
            *nanoseconds = (uint64_t)llround(exact);
            return true;
        }
    }
    return cw_refuse(error, "%s takes a time such as 1.5s, 20ms or 3min, not '%s'", option, text);
}

static gboolean take_option(const char *option, const char *text, void *data, GError **error)
{
    struct cw_trace_filter *filter = data;
    if (g_str_has_suffix(option, "process"))
        return parse_id(option, text, 1, &filter->pid, error);
    if (g_str_has_suffix(option, "device")) {
        filter->one_device = true;
        return parse_id(option, text, 0, &filter->device, error);
    }
    if (g_str_has_suffix(option, "range")) {
        filter->range = g_intern_string(text);
        return true;
    }
    bool is_end = g_str_has_suffix(option, "until");
    if (!cw_parse_time(option, text, is_end ? &filter->until : &filter->from, error))
        return false;
    return (!is_end && !filter->until) || filter->until > filter->from ||
           cw_refuse(error, "--until must be later than --from, which is 0 if not given");
}

GOptionGroup *cw_filters_group(struct cw_trace_filter *filter)
{
    const int flags = G_OPTION_FLAG_IN_MAIN | G_OPTION_FLAG_FILENAME;
    const GOptionArg call = G_OPTION_ARG_CALLBACK;
    const GOptionEntry entries[] = {
        {"process", 0, flags, call, take_option, "Only the process with this id", "PID"},
        {"device", 0, flags, call, take_option, "Only this device", "N"},
        {"from", 0, flags, call, take_option, "Only from this long after a process's first call",
         "TIME"},
        {"until", 0, flags, call, take_option, "Only until then, such as 1.5s or 20ms", "TIME"},
        {"range", 0, flags, call, take_option,
         "Only calls inside this NVTX range; * matches any text", "NAME"},
        {0},
    };
    GOptionGroup *group =
        g_option_group_new("filters", "Filters:", "Show only the filters", filter, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

json_t *cw_filters_json(const struct cw_trace_filter *filter)
{
    return json_pack("{so* so* so* so* so*}", "process",
                     filter->pid ? json_integer(filter->pid) : NULL, "device",
                     filter->one_device ? json_integer(filter->device) : NULL, "from_seconds",
                     filter->from ? cw_json_seconds(filter->from) : NULL, "until_seconds",
                     filter->until ? cw_json_seconds(filter->until) : NULL, "range",
                     filter->range ? cw_json_text(filter->range) : NULL);
}
