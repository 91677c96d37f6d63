#include "cli/record/recorder.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/record/lttng_files.h"
#include "cli/record/supervisor.h"
#include "cli/system.h"

bool cw_recorder_is_installed(void)
{
    g_autofree char *daemon = cw_sessiond_find();
    return daemon != NULL;
}

static char *await_answer(const struct cw_recorder *recorder)
{
    struct cw_supervisor_answer answer;
    ssize_t size;
    /* A supervisor that left an order unread resets the link, which hides its answer once. */
    do
        size = recv(recorder->link, &answer, sizeof answer, 0);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size == sizeof answer)
        return answer.cause[0] ? g_strdup(answer.cause) : NULL;
    cw_tree_remove(recorder->home);
    cw_tree_take(recorder->folder);
    return g_strdup("cuwarden's recording process was killed");
}

static void order(const struct cw_recorder *recorder, struct cw_supervisor_order order)
{
    send(recorder->link, &order, sizeof order, MSG_NOSIGNAL);
}

static void forget(struct cw_recorder *recorder, bool supervisor_ends)
{
    if (supervisor_ends && recorder->supervisor > 0)
        waitpid(recorder->supervisor, NULL, 0);
    close(recorder->link);
    recorder->link = -1;
    g_clear_pointer(&recorder->home, g_free);
    g_clear_pointer(&recorder->folder, g_free);
}

static bool start_supervisor(struct cw_recorder *recorder, const struct cw_recording *recording)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    recorder->link = ends[0];
    recorder->supervisor = fork();
    if (recorder->supervisor == 0)
        cw_supervisor_main(ends[1], recorder->home, recording);
    close(ends[1]);
    return recorder->supervisor > 0;
}

char *cw_recorder_start(struct cw_recorder *recorder, const struct cw_recording *recording)
{
    *recorder = (struct cw_recorder){.link = -1};
    if (mkdir(recording->folder, 0700) != 0)
        return g_strdup_printf("cannot create %s: %s", recording->folder, g_strerror(errno));
    recorder->folder = g_strdup(recording->folder);
    recorder->home = cw_make_scratch_folder();
    char *cause;
    if (!recorder->home) {
        cause = g_strdup_printf("cannot create a folder in %s: %s", cw_scratch_root(),
                                g_strerror(errno));
    } else if (!start_supervisor(recorder, recording)) {
        cause = g_strdup_printf("cannot start a process: %s", g_strerror(errno));
        rmdir(recorder->home);
    } else {
        cause = await_answer(recorder);
    }
    if (cause) {
        cw_tree_remove(recording->folder);
        forget(recorder, true);
    }
    return cause;
}

void cw_recorder_follow(const struct cw_recorder *recorder, pid_t program)
{
    order(recorder, (struct cw_supervisor_order){CW_ORDER_FOLLOW, program});
}

char *cw_recorder_finish(struct cw_recorder *recorder, bool survivors)
{
    order(recorder, (struct cw_supervisor_order){.kind = survivors ? CW_ORDER_FINISH_SURVIVORS
                                                                   : CW_ORDER_FINISH});
    char *cause = await_answer(recorder);
    forget(recorder, !survivors);
    return cause;
}
