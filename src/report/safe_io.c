#include "report/safe_io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 1000 /* with a full pipe that the program has made non-blocking */
};

static size_t write_all(int descriptor, const char *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t written = write(descriptor, bytes + done, size - done);
        struct pollfd ready = {descriptor, POLLOUT, 0};
        if (written > 0)
            done += (size_t)written;
        else if (!written ||
                 (errno != EINTR && (errno != EAGAIN || poll(&ready, 1, PATIENCE_MS) < 1)))
            break;
    }
    return done;
}

size_t cw_safe_write(int descriptor, const char *bytes, size_t size)
{
    sigset_t raised, before, pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    sigpending(&pending);

    size_t done = write_all(descriptor, bytes, size);
    int cause = errno, signal = cause == EPIPE ? SIGPIPE : cause == EFBIG ? SIGXFSZ : 0;
    if (done < size && signal && !sigismember(&pending, signal)) {
        sigemptyset(&raised);
        sigaddset(&raised, signal);
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return done;
}

size_t cw_safe_write_file(const char *path, int flags, const char *bytes, size_t size)
{
    int descriptor =
        open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags, 0666);
    if (descriptor < 0)
        return 0;
    size_t done = cw_safe_write(descriptor, bytes, size);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return done;
}

size_t cw_read_start(const char *path, char *text, size_t room)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, text, room - 1);
    if (descriptor >= 0)
        close(descriptor);
    size_t length = size > 0 ? (size_t)size : 0;
    text[length] = '\0';
    return length;
}

char *cw_absolute_path(const char *path)
{
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0), *joined;
    if (!folder)
        return strdup(path);
    if (asprintf(&joined, "%s/%s", folder, path) < 0)
        joined = NULL;
    free(folder);
    return joined;
}

struct cw_file_identity cw_file_identity(int descriptor)
{
    struct cw_file_identity identity = {"", false};
    struct stat file;
    if (!fstat(descriptor, &file)) {
        snprintf(identity.text, sizeof identity.text, "%ju:%ju", (uintmax_t)file.st_dev,
                 (uintmax_t)file.st_ino);
        identity.holds_data = S_ISREG(file.st_mode) || S_ISSOCK(file.st_mode);
    }
    return identity;
}
