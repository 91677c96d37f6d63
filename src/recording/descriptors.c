#include "recording/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/process.h"
#include "recording/tracing.h"
#include "report/safe_io.h"

static atomic_int pipe_ends[2] = {-1, -1};

static bool is_quiet_pipe(int descriptor, ino_t *inode)
{
    struct stat status;
    if (fstat(descriptor, &status) || !S_ISFIFO(status.st_mode))
        return false;
    *inode = status.st_ino;
    return fcntl(descriptor, F_GETFL) & O_NONBLOCK;
}

/* libunwind does not say which descriptors it took, but a new pipe gets the lowest two. */
void cw_descriptors_adopt_pipe(void (*open_pipe)(void))
{
    int next[2];
    bool probed = !pipe2(next, O_CLOEXEC);
    if (probed) {
        close(next[0]);
        close(next[1]);
    }
    open_pipe();
    ino_t read_end, write_end;
    if (probed && is_quiet_pipe(next[0], &read_end) && is_quiet_pipe(next[1], &write_end) &&
        read_end == write_end) {
        pipe_ends[0] = next[0];
        pipe_ends[1] = next[1];
    }
}

/* The child of a vfork shares this memory, and is about to exec. */
static bool is_guarded(void)
{
    return cw_process.pid == getpid();
}

static bool owns(int descriptor)
{
    const struct cw_tracer *tracer = cw_tracer_loaded();
    return descriptor == pipe_ends[0] || descriptor == pipe_ends[1] ||
           (tracer && tracer->owns_descriptor(descriptor));
}

bool cw_owns_descriptor(int descriptor)
{
    int saved_errno = errno;
    bool owned = descriptor >= 0 && is_guarded() && owns(descriptor);
    errno = saved_errno;
    return owned;
}

size_t cw_list_descriptors(int *descriptors)
{
    size_t count = 0;
    DIR *open_ones = is_guarded() ? opendir(CW_PROC "fd") : NULL;
    if (!open_ones)
        return 0;
    for (const struct dirent *entry; count < CW_DESCRIPTORS_MAX && (entry = readdir(open_ones));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && owns(descriptor))
            descriptors[count++] = descriptor;
    }
    closedir(open_ones);
    return count;
}

/* The numbers stay taken, since LTTng's destructor will close them. */
void cw_descriptors_after_fork(void)
{
    int descriptors[CW_DESCRIPTORS_MAX];
    size_t count = cw_tracer_loaded() ? cw_list_descriptors(descriptors) : 0;
    int nothing = count ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (nothing < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (descriptors[i] != pipe_ends[0] && descriptors[i] != pipe_ends[1])
            dup3(nothing, descriptors[i], O_CLOEXEC);
    }
    close(nothing);
}
