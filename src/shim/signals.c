/* Logs the signals with which a job ends its own processes, so that the report can tell a worker
 * that was dismissed from one that crashed. All here may run inside a signal handler. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "shim/internal.h"

static char log_path[PATH_MAX];

void cw_find_signal_calls(void)
{
    const char *path = getenv("CUWARDEN_SIGNAL_LOG");
    if (path && strlen(path) < sizeof log_path)
        memcpy(log_path, path, strlen(path) + 1);
    kill(getpid(), 0); /* looks the real one up, which a handler could not do */
}

/* Writes backwards from `end`, and returns the start. */
static char *prepend_number(char *end, long number)
{
    long rest = labs(number);
    do
        *--end = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--end = '-';
    return end;
}

/* Plain system calls, since a thread must not be cancelled inside `kill`. */
static bool is_zombie(pid_t process)
{
    char digits[24] = "", path[48], text[64] = "";
    stpcpy(stpcpy(stpcpy(path, "/proc/"), prepend_number(digits + sizeof digits - 1, process)),
           "/stat");
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        syscall(SYS_read, file, text, sizeof text - 1);
        syscall(SYS_close, file);
    }
    return strstr(text, ") Z ");
}

static bool dismisses(pid_t target, int number)
{
    if (number != SIGTERM && number != SIGKILL && number != SIGINT && number != SIGHUP)
        return false;
    if (target < -1)
        return -target != getpgrp();
    return target > 0 && target != getpid() && target != getppid() && !is_zombie(target);
}

static void log_signal(pid_t target)
{
    char line[48], *end = line + sizeof line - 1;
    *end = '\n';
    char *start = prepend_number(end, time(NULL));
    *--start = ' ';
    start = prepend_number(start, target);
    long file = syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file >= 0) {
        syscall(SYS_write, file, start, end + 1 - start);
        syscall(SYS_close, file);
    }
}

CW_EXPORT int kill(pid_t target, int number)
{
    int saved_errno = errno;
    bool logged = *log_path && dismisses(target, number);
    if (CW_NEXT(kill)(target, number))
        return -1;
    if (logged)
        log_signal(target);
    errno = saved_errno;
    return 0;
}

CW_EXPORT int killpg(pid_t group, int number)
{
    return group < 0 ? CW_NEXT(killpg)(group, number) : kill(-group, number);
}
