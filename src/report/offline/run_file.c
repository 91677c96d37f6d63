#include "report/offline/run_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "report/journal.h"
#include "report/offline/processes.h"

enum {
    VERSION = 1
};

static json_t *texts(char *const *list)
{
    json_t *array = json_array();
    for (; list && *list; list++)
        json_array_append_new(array, cw_json_text(*list));
    return array;
}

static json_t *number_if(bool known, int number)
{
    return known ? json_integer(number) : json_null();
}

static bool prepare_journals(const char *folder, GError **error)
{
    g_autofree char *journals = g_build_filename(folder, CW_JOURNAL_FOLDER, NULL);
    g_autofree char *intact = g_build_filename(folder, CW_INTACT_FILE, NULL);
    if (mkdir(journals, 0700) && errno == EEXIST)
        return true;
    return g_file_set_contents_full(intact, "", 0, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

bool cw_run_file_write(const char *folder, const struct cw_run_file *run, GError **error)
{
    static const char *const states[] = {"running", "exited", "signalled"};
    if (run->state == CW_RUN_RUNNING && !prepare_journals(folder, error))
        return false;
    g_autoptr(json_t) json = json_pack(
        "{si so ss so so sb sb sb}", "version", VERSION, "command", texts(run->command), "state",
        states[run->state], "exit_status", number_if(run->state == CW_RUN_EXITED, run->code),
        "signal", number_if(run->state == CW_RUN_SIGNALLED, run->code), "standin", run->standin,
        "traced", run->traced, "allow_no_cuda", run->allow_no_cuda);
    cw_set_text(json, "level", run->level ? run->level : "default");
    cw_set_text(json, "host", g_get_host_name());
    cw_set_text(json, "relay", run->relay);
    json_object_set_new(json, "rank", number_if(run->rank >= 0, run->rank));
    json_object_set_new(json, "ranks", number_if(run->ranks > 0, run->ranks));
    if (run->state == CW_RUN_RUNNING)
        json_object_set_new(json, "pids", json_pack("[ii]", getpid(), run->program));
    json_object_set_new(json, "gaps", texts(run->gaps));
    if (json_array_size(run->failed_budgets))
        json_object_set_new(json, "failed_budgets", json_deep_copy(run->failed_budgets));

    g_autofree char *path = g_build_filename(folder, CW_RUN_FILE, NULL);
    g_autofree char *text = json_dumps(json, JSON_INDENT(1));
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600,
        error);
}

static bool is_over(const json_t *run)
{
    bool lives = false;
    CW_EACH (pid, json_object_get(run, "pids"))
        lives |= cw_process_lives((pid_t)json_integer_value(pid));
    return json_object_get(run, "pids") && !lives && cw_text_is(run, "host", g_get_host_name());
}

json_t *cw_run_file_read(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, CW_RUN_FILE, NULL);
    json_t *run = cw_read_versioned(path, "run file", VERSION, error);
    if (is_over(run))
        cw_set_text(run, "state", "ended");
    json_object_del(run, "pids");
    json_object_del(run, "version");
    cw_set_text(run, "path", folder);
    return run;
}
