#include "cli/record/lttng_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <lttng/lttng.h>
#include <netinet/in.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/record/lttng_files.h"
#include "cli/system.h"

enum {
    /* Debian reserves these ids, and a rootless container still maps them. */
    FIRST_SPARE_ID = 65100,
    LAST_SPARE_ID = 65500,
    START_SECONDS = 60,
    FILES_PER_CPU = 1024
};

static bool write_setting(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool written = write(file, text, strlen(text)) > 0;
    close(file);
    return written;
}

/* In a user namespace the process goes by `id`, and by none of its groups. */
static bool rename_user(uid_t id)
{
    g_autofree char *users = g_strdup_printf("%u %u 1", id, geteuid());
    g_autofree char *groups = g_strdup_printf("%u %u 1", id, getegid());
    return unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/uid_map", users) &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/gid_map", groups);
}

/* Root's daemon ignores LTTNG_HOME and serves the whole machine, so root takes an id that nobody
 * has. It keeps 0 as its saved id, which the daemon loses at exec. */
static bool leave_root(struct cw_daemon *daemon, const char *home)
{
    uid_t id = FIRST_SPARE_ID;
    while (id < LAST_SPARE_ID && (getpwuid(id) || getgrgid(id)))
        id++;
    daemon->borrowed_id = id;
    /* Root may be the only id there is, as under `unshare -r`, or be nobody to NFS. */
    if (chown(".", id, id) != 0)
        return rename_user(id);
    return chown(home, id, id) == 0 && setgroups(0, NULL) == 0 &&
           setresgid(id, id, getgid()) == 0 && setresuid(id, id, 0) == 0;
}

/* Asked in a child: once liblttng-ctl has found the machine's daemon, it keeps going back to it. */
static bool is_sent_to_other_daemon(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(lttng_session_daemon_alive() > 0);
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status != 0;
}

static void return_to_root(uid_t borrowed_id)
{
    /* Every daemon leaves this page behind, and nothing else waits on a spare id's. */
    g_autofree char *page = g_strdup_printf("/lttng-ust-wait-8-%u", borrowed_id);
    shm_unlink(page);
    gid_t real, effective, saved;
    if (setresuid(0, 0, 0) == 0 && getresgid(&real, &effective, &saved) == 0 && setgid(saved) == 0)
        cw_tree_take(".");
}

/* The daemon listens for Java and Python agents on a TCP port that any user can reach, unless that
 * port is taken. So this takes one, and keeps it. */
static int occupy_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder < 0 || bind(holder, (struct sockaddr *)&address, size) != 0 ||
        getsockname(holder, (struct sockaddr *)&address, &size) != 0)
        return 1;
    return ntohs(address.sin_port);
}

G_GNUC_NORETURN static void become_daemon(const char *program, const char *home, const char *log,
                                          const char *port)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int output = open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    dup2(output, STDERR_FILENO);

    /* Each traced process costs it several descriptors for each CPU. But it starts by closing every
     * number up to its limit, which in some containers is a billion. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = MIN(files.rlim_max, (rlim_t)FILES_PER_CPU * MAX(cw_possible_cpus(), 16));
        setrlimit(RLIMIT_NOFILE, &files);
    }
    unsetenv("LD_PRELOAD");
    /* An empty folder to load from, in place of the machine's saved sessions. */
    execlp(program, CW_SESSIOND, "--no-kernel", "--sig-parent", "--load", home, "--agent-tcp-port",
           port, NULL);
    fprintf(stderr, "%s\n", strerror(errno));
    _exit(1);
}

static char *last_words(const char *log)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(log, &text, NULL, NULL) || !*g_strchomp(text))
        return g_strdup(CW_SESSIOND " ended as it started");
    const char *line = strrchr(text, '\n');
    return g_strdup_printf(CW_SESSIOND " did not start: %s", line ? line + 1 : text);
}

char *cw_daemon_start(struct cw_daemon *daemon, const char *home)
{
    g_autofree char *program = cw_sessiond_prepare(home, getuid() == 0);
    if (!program)
        return g_strdup_printf("cannot copy " CW_SESSIOND " to %s: %s", home, g_strerror(errno));
    if (getuid() == 0 && !leave_root(daemon, home))
        return g_strdup_printf("root cannot take a spare user id for " CW_SESSIOND ": %s",
                               g_strerror(errno));
    setenv("LTTNG_HOME", home, 1);
    /* LTTng sends a member of its group to the machine's daemon, and starts no other for them. */
    if (is_sent_to_other_daemon() && !rename_user(geteuid()))
        return g_strdup("LTTng gives a member of the `tracing` group no private daemon while the "
                        "machine's own is running");
    lttng_set_tracing_group("cuwarden-no-group");
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGUSR1);
    sigaddset(&news, SIGCHLD);
    sigprocmask(SIG_BLOCK, &news, NULL);
    g_autofree char *log = g_build_filename(home, "log", NULL);
    g_autofree char *port = g_strdup_printf("%d", occupy_port());
    pid_t pid = fork();
    if (pid < 0)
        return g_strdup_printf("cannot start " CW_SESSIOND ": %s", g_strerror(errno));
    if (pid == 0)
        become_daemon(program, home, log, port);
    setpgid(pid, pid);
    daemon->pid = pid;

    int heard;
    do
        heard = sigtimedwait(&news, NULL, &(struct timespec){.tv_sec = START_SECONDS});
    while (heard < 0 ? errno == EINTR : heard == SIGCHLD && cw_process_lives(pid));
    if (heard < 0)
        return g_strdup_printf(CW_SESSIOND " was not ready after %d s", START_SECONDS);
    return heard == SIGUSR1 ? NULL : last_words(log);
}

void cw_daemon_find_consumer(struct cw_daemon *daemon)
{
    g_autoptr(GArray) children = cw_children_of(daemon->pid);
    for (unsigned i = 0; i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);
        g_autofree char *path = g_strdup_printf("/proc/%d/comm", child);
        g_autofree char *name = NULL;
        if (g_file_get_contents(path, &name, NULL, NULL) && strstr(name, "consumerd"))
            daemon->consumer = child;
    }
}

struct cw_streams cw_daemon_streams(const struct cw_daemon *daemon)
{
    struct cw_streams streams = {0};
    g_autofree char *descriptors = g_strdup_printf("/proc/%d/fd", daemon->consumer);
    g_autoptr(GDir) folder = g_dir_open(descriptors, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(descriptors, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        struct stat file;
        /* Past its log and the daemon's lock, its only plain files are buffers and the trace's. */
        if (strtol(name, NULL, 10) <= STDERR_FILENO || !target || target[0] != '/' ||
            g_str_has_suffix(target, ".lck") || stat(path, &file) || !S_ISREG(file.st_mode))
            continue;
        streams.count++;
        if (g_str_has_prefix(target, "/dev/shm/") && !file.st_nlink)
            streams.shared_memory += (uint64_t)file.st_size;
    }
    return streams;
}

void cw_daemon_end(struct cw_daemon *daemon)
{
    /* An orderly exit would only add LTTng's fixed waits: there is nothing left to flush. */
    if (daemon->pid > 0) {
        kill(-daemon->pid, SIGKILL);
        while (waitpid(-daemon->pid, NULL, 0) > 0 || errno == EINTR)
            continue;
    }
    if (daemon->borrowed_id)
        return_to_root(daemon->borrowed_id);
    *daemon = (struct cw_daemon){0};
}
