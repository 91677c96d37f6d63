/* Opening the core, and telling it of the process's end. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/internal.h"

_Atomic(const struct cw_core *) cw_core;

static char folder[PATH_MAX];
static pid_t loaded_in;
static void (*next_exit)(int), (*next_abrupt_exit)(int);

/* LD_PRELOAD may hold a relative path or a link, and the program may change its folder later. */
static void find_folder(void)
{
    Dl_info info;
    if (*folder || !dladdr(cw_spare_trampolines, &info) || !realpath(info.dli_fname, folder))
        return;
    *basename(folder) = '\0';
}

static void beside(const char *name, char *path, size_t size)
{
    find_folder();
    snprintf(path, size, "%s%s", folder, name);
}

static bool is_forked(void)
{
    return loaded_in && loaded_in != getpid();
}

/* No lock: dlopen has one, and a second would deadlock with a constructor that calls CUDA. */
const struct cw_core *cw_open_core(void)
{
    static const struct cw_shim shim = {cw_shim_thread_offset, cw_wrap, cw_libc_dlsym, beside,
                                        is_forked};
    static atomic_bool failed;
    if (failed)
        return NULL;
    int saved_errno = errno;
    char path[PATH_MAX + NAME_MAX];
    beside("libcuwarden-core.so", path, sizeof path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(cuwarden_attach) *attach =
        library ? (__typeof__(cuwarden_attach) *)cw_libc_dlsym(library, "cuwarden_attach") : NULL;
    if (attach)
        cw_core = attach(&shim);
    else if (!atomic_exchange(&failed, true))
        dprintf(STDERR_FILENO, "cuwarden: nothing is checked: %s\n", dlerror());
    dlerror();
    errno = saved_errno;
    return cw_core;
}

static void after_destructors(int status, void *unused)
{
    (void)unused;
    const struct cw_core *core = cw_core;
    int wanted = core ? core->exited(status) : status;
    if (wanted != status)
        exit(wanted); /* NOLINT(cert-env32-c): glibc goes on with the handlers that remain */
}

/* The loader runs this before libc registers the handler that runs the libraries' destructors,
 * and on_exit, unlike atexit, is not tied to this library: so the handler comes after them all. */
__attribute__((constructor)) static void at_load(void)
{
    int saved_errno = errno;
    find_folder();
    loaded_in = getpid();
    on_exit(after_destructors, NULL);
    /* These may next be needed in a signal handler or a vfork, where dlsym is not safe. */
    next_exit = CW_NEXT(exit);
    next_abrupt_exit = CW_NEXT(_exit);
    cw_find_descriptor_calls();
    cw_find_signal_calls();
    errno = saved_errno;
}

CW_EXPORT void exit(int status)
{
    const struct cw_core *core = cw_core;
    if (core)
        core->exit_called();
    (next_exit ? next_exit : CW_NEXT(exit))(status);
    __builtin_unreachable();
}

CW_EXPORT void _exit(int status)
{
    const struct cw_core *core = cw_core;
    if (core)
        core->exited_abruptly(status);
    (next_abrupt_exit ? next_abrupt_exit : CW_NEXT(_exit))(status);
    __builtin_unreachable();
}

CW_EXPORT int dlclose(void *library)
{
    int result = CW_NEXT(dlclose)(library);
    const struct cw_core *core = cw_core;
    if (core)
        core->library_closed();
    return result;
}
