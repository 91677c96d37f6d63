#include "cli/record/keeper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/record/lttng_daemon.h"
#include "cli/record/lttng_session.h"
#include "cli/system.h"
#include "model/words.h"

enum {
    /* In milliseconds. */
    DRAIN_NAP = 5,
    SHORTEST_NAP = 10,
    LONGEST_NAP = 500,
    SHORT_PATIENCE = 500,
    LONG_PATIENCE = 20000,

    START_SECONDS = 90,
    ANSWER_SECONDS = 20,
    FASTEST_WRITING = 1 << 20, /* bytes a millisecond */
    DISK_RESERVE = 256 << 20   /* for the program's own files, and the journals */
};

struct keeper {
    const struct cw_recording *recording;
    struct cw_daemon daemon;
    int link;  /* -1 once the command has gone, or has had its last answer */
    int relay; /* -1 if there is none */
    uint64_t disk_reserve;
    pid_t program;
    bool finishing, survivors;
    char *cause; /* why the recording ends early */
};

static volatile sig_atomic_t watched_group;

/* liblttng-ctl waits for ever on a daemon that hangs, but not on a dead one. */
static void kill_hung_daemon(G_GNUC_UNUSED int number)
{
    kill(-watched_group, SIGKILL);
}

static void answer(const struct keeper *keeper)
{
    struct cw_keeper_answer answer = {0};
    g_strlcpy(answer.cause, keeper->cause ? keeper->cause : "", sizeof answer.cause);
    send(keeper->link, &answer, sizeof answer, MSG_NOSIGNAL);
}

static void hang_up(struct keeper *keeper)
{
    close(keeper->link);
    keeper->link = -1;
}

static char *start(struct keeper *keeper, const char *home)
{
    const struct cw_recording *recording = keeper->recording;
    if (chdir(recording->folder) != 0)
        return g_strdup_printf("cannot enter %s: %s", recording->folder, g_strerror(errno));
    keeper->disk_reserve = MIN(cw_free_space(".") / 2, DISK_RESERVE);

    char *cause = NULL;
    g_autofree char *url = NULL;
    if (recording->relay)
        keeper->relay = cw_relay_connect(recording->relay, recording->relay_path, &url, &cause);
    if (cause || (cause = cw_daemon_start(&keeper->daemon, home)))
        return cause;

    watched_group = keeper->daemon.pid;
    alarm(START_SECONDS);
    cause = cw_session_start(
        home, url,
        cw_plan_buffers(cw_possible_cpus(), cw_free_space("/dev/shm"), recording->sharers));
    alarm(0);
    cw_daemon_find_consumer(&keeper->daemon);
    return cause;
}

static bool is_readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, milliseconds) > 0;
}

static char *find_death(const struct keeper *keeper)
{
    if (!cw_process_lives(keeper->daemon.pid))
        return g_strdup("the LTTng session daemon died");
    if (keeper->daemon.consumer && !cw_process_lives(keeper->daemon.consumer))
        return g_strdup("the LTTng consumer daemon died");
    if (is_readable(keeper->relay, 0))
        return g_strdup("the connection to the relay was lost");
    return NULL;
}

/* How many more bytes may be written. At 0 it sets the cause. */
static uint64_t measure_room(struct keeper *keeper)
{
    uint64_t limit = keeper->recording->size_limit;
    if (keeper->recording->relay)
        return UINT64_MAX;
    uint64_t disk = cw_free_space("."), size = limit ? cw_tree_size(".") : 0;
    if (disk <= keeper->disk_reserve)
        keeper->cause = g_strdup_printf("the disk was nearly full, with %s left", CW_SIZE(disk));
    else if (limit && size >= limit)
        keeper->cause = g_strdup_printf(
            "the trace reached its limit of %s, which --trace-limit sets", CW_SIZE(limit));
    else
        return MIN(disk - keeper->disk_reserve, limit ? limit - size : UINT64_MAX);
    return 0;
}

static void take_order(struct keeper *keeper)
{
    struct cw_keeper_order order;
    if (recv(keeper->link, &order, sizeof order, 0) != sizeof order) {
        hang_up(keeper);
    } else if (order.kind == CW_ORDER_FOLLOW) {
        keeper->program = order.program;
    } else {
        keeper->survivors = order.kind == CW_ORDER_FINISH_SURVIVORS;
        keeper->finishing = true;
    }
}

/* Waits for the consumer to let go of every stream, for as long as it makes progress. */
static bool drain(const struct keeper *keeper, int patience)
{
    unsigned fewest = UINT_MAX;
    int64_t deadline = 0;
    for (unsigned streams; (streams = cw_daemon_streams(&keeper->daemon)) > 0;) {
        if (streams < fewest) {
            fewest = streams;
            deadline = cw_milliseconds() + patience;
        }
        if (cw_milliseconds() > deadline)
            return false;
        poll(NULL, 0, DRAIN_NAP);
    }
    return true;
}

static void check_session(struct keeper *keeper)
{
    alarm(ANSWER_SECONDS);
    if (!cw_session_is_recording())
        keeper->cause = g_strdup("the LTTng session daemon died or stopped answering");
    alarm(0);
}

/* Once the program has ended. False if survivors are still being recorded. */
static bool finish(struct keeper *keeper)
{
    bool drained = drain(keeper, keeper->survivors ? SHORT_PATIENCE : LONG_PATIENCE);
    if ((keeper->cause = find_death(keeper)))
        return true;
    if (drained)
        check_session(keeper);
    else if (!keeper->survivors)
        keeper->cause = g_strdup_printf("LTTng had not written the last events after %d s",
                                        LONG_PATIENCE / 1000);
    return drained || keeper->cause;
}

static bool is_needed(const struct keeper *keeper)
{
    return keeper->link >= 0 || cw_process_lives(keeper->program) ||
           cw_daemon_streams(&keeper->daemon) > 0;
}

static void watch(struct keeper *keeper)
{
    while (is_needed(keeper) && !(keeper->cause = find_death(keeper))) {
        uint64_t room = measure_room(keeper);
        if (room == 0)
            return;
        if (is_readable(keeper->link,
                        (int)CLAMP(room / FASTEST_WRITING, SHORTEST_NAP, LONGEST_NAP)))
            take_order(keeper);
        if (keeper->finishing && keeper->link >= 0) {
            if (finish(keeper))
                return;
            answer(keeper);
            hang_up(keeper);
        }
    }
}

/* Gets what is still in the buffers, or on its way to the relay, into the trace. */
static void flush(struct keeper *keeper)
{
    g_autofree char *death = find_death(keeper);
    if (death) {
        /* A consumer that has lost its daemon writes what it holds, and exits. */
        drain(keeper, SHORT_PATIENCE);
        return;
    }
    alarm(ANSWER_SECONDS);
    if (cw_session_stop())
        while (cw_session_is_writing())
            poll(NULL, 0, DRAIN_NAP);
    if (alarm(0) == 0 && !keeper->cause)
        keeper->cause = g_strdup_printf("the relay had not confirmed the last events after %d s",
                                        ANSWER_SECONDS);
}

/* Neither the terminal nor a signal to the whole job may stop it from cleaning up. */
static void detach(int link)
{
    setsid();
    /* Not "cuwarden", so that killing the command by name spares it. */
    prctl(PR_SET_NAME, "trace-keeper");
    cw_detach_descriptors(link);
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = kill_hung_daemon}, NULL);
    signal(SIGCHLD, SIG_DFL);
}

void cw_keeper_main(int link, const char *home, const struct cw_recording *recording)
{
    detach(link);
    struct keeper keeper = {.recording = recording, .link = link, .relay = -1};
    keeper.cause = start(&keeper, home);
    if (!keeper.cause) {
        answer(&keeper);
        watch(&keeper);
        if (keeper.cause ? !keeper.finishing : recording->relay != NULL)
            flush(&keeper);
    }
    cw_daemon_end(&keeper.daemon);
    cw_tree_remove(home);
    answer(&keeper);
    _exit(0);
}
