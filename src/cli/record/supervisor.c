#include "cli/record/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/record/lttng_daemon.h"
#include "cli/record/lttng_session.h"
#include "cli/system.h"
#include "report/words.h"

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

struct supervisor {
    const struct cw_recording *recording;
    struct cw_daemon daemon;
    int link;  /* -1 once the command has gone, or has had its last answer */
    int relay; /* -1 if there is none */
    struct cw_buffers buffers;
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

static void answer(const struct supervisor *supervisor)
{
    struct cw_supervisor_answer answer = {0};
    g_strlcpy(answer.cause, supervisor->cause ? supervisor->cause : "", sizeof answer.cause);
    send(supervisor->link, &answer, sizeof answer, MSG_NOSIGNAL);
}

static void hang_up(struct supervisor *supervisor)
{
    close(supervisor->link);
    supervisor->link = -1;
}

static char *start(struct supervisor *supervisor, const char *home)
{
    const struct cw_recording *recording = supervisor->recording;
    if (chdir(recording->folder) != 0)
        return g_strdup_printf("cannot enter %s: %s", recording->folder, g_strerror(errno));
    supervisor->disk_reserve = MIN(cw_free_space(".") / 2, DISK_RESERVE);

    char *cause = NULL;
    g_autofree char *url = NULL;
    if (recording->relay)
        supervisor->relay = cw_relay_connect(recording->relay, recording->relay_path, &url, &cause);
    if (cause || (cause = cw_daemon_start(&supervisor->daemon, home)))
        return cause;

    watched_group = supervisor->daemon.pid;
    alarm(START_SECONDS);
    supervisor->buffers =
        cw_plan_buffers(cw_possible_cpus(), cw_free_space("/dev/shm"), recording->sharers);
    cause = cw_session_start(home, url, supervisor->buffers);
    alarm(0);
    cw_daemon_find_consumer(&supervisor->daemon);
    return cause;
}

static bool is_readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, milliseconds) > 0;
}

static char *find_death(const struct supervisor *supervisor)
{
    if (!cw_process_lives(supervisor->daemon.pid))
        return g_strdup("the LTTng session daemon died");
    if (supervisor->daemon.consumer && !cw_process_lives(supervisor->daemon.consumer))
        return g_strdup("the LTTng consumer daemon died");
    if (is_readable(supervisor->relay, 0))
        return g_strdup("the connection to the relay was lost");
    return NULL;
}

/* How many more bytes may be written. At 0 it sets the cause. */
static uint64_t measure_room(struct supervisor *supervisor)
{
    uint64_t limit = supervisor->recording->size_limit;
    if (supervisor->recording->relay)
        return UINT64_MAX;
    uint64_t disk = cw_free_space("."), size = limit ? cw_tree_size(".") : 0;
    if (disk <= supervisor->disk_reserve)
        supervisor->cause =
            g_strdup_printf("the disk was nearly full, with %s left", CW_SIZE(disk));
    else if (limit && size >= limit)
        supervisor->cause = g_strdup_printf(
            "the trace reached its limit of %s, which --trace-limit sets", CW_SIZE(limit));
    else
        return MIN(disk - supervisor->disk_reserve, limit ? limit - size : UINT64_MAX);
    return 0;
}

/* A program dies of SIGBUS when /dev/shm is full, so a job of very many processes loses its trace.
 */
static char *check_shared_memory(const struct supervisor *supervisor)
{
    uint64_t limit = supervisor->buffers.shared_memory_limit;
    if (supervisor->buffers.in_files ||
        cw_daemon_streams(&supervisor->daemon).shared_memory <= limit)
        return NULL;
    return g_strdup_printf("the job's processes took more than their %s of /dev/shm for buffers",
                           CW_SIZE(limit));
}

static void take_order(struct supervisor *supervisor)
{
    struct cw_supervisor_order order;
    if (recv(supervisor->link, &order, sizeof order, 0) != sizeof order) {
        hang_up(supervisor);
    } else if (order.kind == CW_ORDER_FOLLOW) {
        supervisor->program = order.program;
    } else {
        supervisor->survivors = order.kind == CW_ORDER_FINISH_SURVIVORS;
        supervisor->finishing = true;
    }
}

/* Waits for the consumer to let go of every stream, for as long as it makes progress. */
static bool drain(const struct supervisor *supervisor, int patience)
{
    unsigned fewest = UINT_MAX;
    int64_t deadline = 0;
    for (unsigned streams; (streams = cw_daemon_streams(&supervisor->daemon).count) > 0;) {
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

static void check_session(struct supervisor *supervisor)
{
    alarm(ANSWER_SECONDS);
    if (!cw_session_is_recording())
        supervisor->cause = g_strdup("the LTTng session daemon died or stopped answering");
    alarm(0);
}

/* Once the program has ended. False if survivors are still being recorded. */
static bool finish(struct supervisor *supervisor)
{
    bool drained = drain(supervisor, supervisor->survivors ? SHORT_PATIENCE : LONG_PATIENCE);
    if ((supervisor->cause = find_death(supervisor)))
        return true;
    if (drained)
        check_session(supervisor);
    else if (!supervisor->survivors)
        supervisor->cause = g_strdup_printf("LTTng had not written the last events after %d s",
                                            LONG_PATIENCE / 1000);
    return drained || supervisor->cause;
}

static bool is_needed(const struct supervisor *supervisor)
{
    return supervisor->link >= 0 || cw_process_lives(supervisor->program) ||
           cw_daemon_streams(&supervisor->daemon).count > 0;
}

static void watch(struct supervisor *supervisor)
{
    while (is_needed(supervisor) && !(supervisor->cause = find_death(supervisor))) {
        uint64_t room = measure_room(supervisor);
        if (room == 0 || (supervisor->cause = check_shared_memory(supervisor)))
            return;
        if (is_readable(supervisor->link,
                        (int)CLAMP(room / FASTEST_WRITING, SHORTEST_NAP, LONGEST_NAP)))
            take_order(supervisor);
        if (supervisor->finishing && supervisor->link >= 0) {
            if (finish(supervisor))
                return;
            answer(supervisor);
            hang_up(supervisor);
        }
    }
}

/* Gets what is still in the buffers, or on its way to the relay, into the trace. */
static void flush(struct supervisor *supervisor)
{
    g_autofree char *death = find_death(supervisor);
    if (death) {
        /* A consumer that has lost its daemon writes what it holds, and exits. */
        drain(supervisor, SHORT_PATIENCE);
        return;
    }
    alarm(ANSWER_SECONDS);
    if (cw_session_stop())
        while (cw_session_is_writing())
            poll(NULL, 0, DRAIN_NAP);
    if (alarm(0) == 0 && !supervisor->cause)
        supervisor->cause = g_strdup_printf(
            "the relay had not confirmed the last events after %d s", ANSWER_SECONDS);
}

/* Neither the terminal nor a signal to the whole job may stop it from cleaning up. */
static void detach(int link)
{
    setsid();
    /* Not "cuwarden", so that killing the command by name spares it. */
    prctl(PR_SET_NAME, "trace-recorder");
    cw_detach_descriptors(link);
    sigset_t all_but_alarm;
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = kill_hung_daemon}, NULL);
    signal(SIGCHLD, SIG_DFL);
}

void cw_supervisor_main(int link, const char *home, const struct cw_recording *recording)
{
    detach(link);
    struct supervisor supervisor = {.recording = recording, .link = link, .relay = -1};
    supervisor.cause = start(&supervisor, home);
    if (!supervisor.cause) {
        answer(&supervisor);
        watch(&supervisor);
        if (supervisor.cause ? !supervisor.finishing : recording->relay != NULL)
            flush(&supervisor);
    }
    cw_daemon_end(&supervisor.daemon);
    cw_tree_remove(home);
    answer(&supervisor);
    _exit(0);
}
