#include "report/offline/processes.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static long status_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtol(line + strlen(label), NULL, 10) : 0;
}

/* False if the process has ended. */
static bool read_parent(pid_t process, pid_t *parent)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", process);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return false;
    *parent = (pid_t)status_number(status, "\nPPid:");
    /* A process whose first thread has ended shows as a zombie while the others go on. */
    return !strstr(status, "\nState:\tZ") || status_number(status, "\nThreads:") > 1;
}

/* By looking at every process, since not every kernel has /proc/PID/task/TID/children. */
GArray *cw_children_of(pid_t parent)
{
    GArray *children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t process = (pid_t)strtol(name, NULL, 10), its_parent;
        if (process > 0 && read_parent(process, &its_parent) && its_parent == parent)
            g_array_append_val(children, process);
    }
    return children;
}

static bool is_listed(pid_t process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", process);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool cw_process_lives(pid_t process)
{
    pid_t parent;
    /* /proc may hide the processes of other users. */
    return process > 0 && (read_parent(process, &parent) ||
                           (kill(process, 0) && errno == EPERM && !is_listed(process)));
}
