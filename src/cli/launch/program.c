#include "cli/launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/system.h"

enum {
    /* In milliseconds. */
    WITNESS_WAIT = 20,
    WITNESS_PATIENCE = 1000
};

/* Stopping and continuing are left to the terminal, which does both to the whole group. */
static sigset_t handled_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGABRT, SIGXCPU, SIGURG,  SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&set, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

/* A signal to the process group reaches the program by itself and must not arrive twice, but
 * nothing in a signal says how it was addressed. So an idle member of the group is asked whether it
 * got the signal too. */
G_GNUC_NORETURN static void be_witness(int link)
{
    prctl(PR_SET_NAME, "signal-witness");
    cw_detach_descriptors(link);
    int number;
    while (recv(link, &number, sizeof number, 0) == sizeof number) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool seen =
            sigtimedwait(&asked, NULL, &(struct timespec){.tv_nsec = WITNESS_WAIT * 1000000L}) > 0;
        send(link, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void start_witness(struct cw_program *program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    program->witness_link = ends[0];
    program->witness = fork();
    if (program->witness == 0)
        be_witness(ends[1]);
    close(ends[1]);
}

static bool group_got(const struct cw_program *program, int number)
{
    bool seen = false;
    struct pollfd reply = {.fd = program->witness_link, .events = POLLIN};
    return send(reply.fd, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           poll(&reply, 1, WITNESS_PATIENCE) > 0 && recv(reply.fd, &seen, sizeof seen, 0) > 0 &&
           seen;
}

static int spawn(struct cw_program *program, char **command, char **environment)
{
    int failures[2];
    if (pipe2(failures, O_CLOEXEC) != 0)
        return errno;
    sighandler_t callers_choice = signal(SIGCHLD, SIG_DFL);
    program->pid = fork();
    if (program->pid == 0) {
        signal(SIGCHLD, callers_choice);
        sigprocmask(SIG_SETMASK, &program->callers_mask, NULL);
        execvpe(command[0], command, environment);
        int failure = errno;
        _exit(write(failures[1], &failure, sizeof failure) < 0 ? 2 : 1);
    }
    int failure = program->pid < 0 ? errno : 0;
    close(failures[1]);
    if (read(failures[0], &failure, sizeof failure) > 0)
        waitpid(program->pid, NULL, 0);
    close(failures[0]);
    return failure;
}

int cw_program_start(struct cw_program *program, char **command, char **environment)
{
    *program = (struct cw_program){.witness_link = -1};
    sigset_t handled = handled_signals();
    sigprocmask(SIG_BLOCK, &handled, &program->callers_mask);
    program->signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    if (program->signals < 0)
        return errno;
    /* The program's orphans become cuwarden's children, so that it can wait for them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int failure = spawn(program, command, environment);
    /* Afterwards: a signal that came before the program existed has to be passed on. */
    if (!failure)
        start_witness(program);
    return failure;
}

static void reap(struct cw_program *program)
{
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child == program->pid && !program->ended) {
            program->ended = true;
            program->status = status;
        }
    }
}

static void pass_on(const struct cw_program *program, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    bool has_it = group_got(program, number) && getpgid(program->pid) == getpgrp();
    if (!has_it && (pid_t)signal->ssi_pid != program->pid)
        kill(program->pid, number);
}

void cw_program_wait(struct cw_program *program, int wake)
{
    struct pollfd sources[] = {{program->signals, POLLIN, 0}, {wake, POLLIN, 0}};
    while (!program->ended && !sources[1].revents) {
        poll(sources, G_N_ELEMENTS(sources), -1);
        for (struct signalfd_siginfo signal; read(program->signals, &signal, sizeof signal) > 0;) {
            if (signal.ssi_signo == SIGCHLD)
                reap(program);
            else if (!program->ended)
                pass_on(program, &signal);
        }
    }
}

static unsigned count_survivors(struct cw_program *program, pid_t helper)
{
    reap(program);
    g_autoptr(GArray) children = cw_children_of(getpid());
    unsigned count = 0;
    for (unsigned i = 0; i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);
        count += child != helper && child != program->witness;
    }
    return count;
}

static bool is_asked_to_stop(const struct cw_program *program, int milliseconds)
{
    struct signalfd_siginfo signal;
    poll(&(struct pollfd){program->signals, POLLIN, 0}, 1, milliseconds);
    return read(program->signals, &signal, sizeof signal) > 0 &&
           (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGTERM ||
            signal.ssi_signo == SIGHUP || signal.ssi_signo == SIGQUIT);
}

unsigned cw_program_wait_for_children(struct cw_program *program, pid_t helper, double seconds)
{
    int64_t deadline = cw_milliseconds() + (int64_t)(seconds * 1000);
    for (;;) {
        /* Twice, since a child that ends during the count hands its own children over. */
        unsigned survivors = count_survivors(program, helper);
        survivors = survivors ? survivors : count_survivors(program, helper);
        int64_t left = deadline - cw_milliseconds();
        if (survivors == 0 || left <= 0 || is_asked_to_stop(program, (int)MIN(left, G_MAXINT)))
            return survivors;
    }
}

void cw_program_close(struct cw_program *program)
{
    close(program->witness_link);
    if (program->witness > 0)
        waitpid(program->witness, NULL, 0);
    /* What is still pending was meant for the program. */
    for (struct signalfd_siginfo signal; read(program->signals, &signal, sizeof signal) > 0;)
        continue;
    close(program->signals);
    sigset_t mask = program->callers_mask;
    sigaddset(&mask, SIGTERM);
    sigaddset(&mask, SIGPIPE);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}
