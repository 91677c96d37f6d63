#include "report/offline/terminations.h"

#include <stdlib.h>
#include <string.h>

#include "report/journal.h"
#include "report/offline/journals.h"

/* A process that was still at work this long after a signal did not end of it. */
enum {
    GRACE_SECONDS = 5
};

/* Each line has the target, as `kill` takes it, and the time. Returns the latest for each target.
 */
static json_t *read_log(const char *run_folder)
{
    g_autofree char *path = g_build_filename(run_folder, CW_JOURNAL_FOLDER, CW_SIGNAL_LOG, NULL);
    g_autofree char *text = cw_read_file(path, NULL, NULL);
    json_t *times = json_object();
    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\n");
        const char *target = strsep(&line, " ");
        if (line)
            cw_set_number(times, target, strtoull(line, NULL, 10));
    }
    return times;
}

static uint64_t time_of(const json_t *times, const char *sign, uint64_t id)
{
    g_autofree char *target = g_strdup_printf("%s%" G_GUINT64_FORMAT, sign, id);
    return cw_number_at(times, target);
}

void cw_terminations_mark(json_t *journals, const char *run_folder)
{
    g_autoptr(json_t) times = read_log(run_folder);
    const char *id;
    json_t *journal;
    json_object_foreach (journals, id, journal) {
        const json_t *begin = cw_journal_first_line(journal);
        uint64_t sent = MAX(time_of(times, "", cw_number_at(begin, "pid")),
                            time_of(times, "-", cw_number_at(begin, "group")));
        /* A journal's id starts with the time at which it began. */
        if (sent && sent >= strtoull(id, NULL, 10) &&
            sent + GRACE_SECONDS >= cw_number_at(json_object_get(journal, "status"), "time"))
            json_object_set_new(journal, "terminated", json_true());
    }
}
