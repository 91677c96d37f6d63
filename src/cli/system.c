#include "cli/system.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    OPEN_FOLDERS = 16
};

void cw_reserve_standard_descriptors(void)
{
    int null;
    do
        null = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (null >= 0 && null <= STDERR_FILENO);
    close(null);
}

void cw_detach_descriptors(int keep)
{
    int null = open("/dev/null", O_RDWR);
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        dup2(null, standard);
    for (int below = STDERR_FILENO + 1; below < keep; below++)
        close(below);
    closefrom(keep + 1);
}

uint64_t cw_free_space(const char *path)
{
    struct statvfs space;
    if (statvfs(path, &space) != 0)
        return 0;
    /* A file system without a set size counts no blocks at all. */
    return space.f_blocks ? (uint64_t)space.f_bavail * space.f_frsize : UINT64_MAX;
}

static uint64_t walked_bytes; /* nftw passes its callback nothing of the caller's */

static int add_size(G_GNUC_UNUSED const char *path, const struct stat *file, int type,
                    G_GNUC_UNUSED struct FTW *place)
{
    if (type == FTW_F)
        walked_bytes += (uint64_t)file->st_size;
    return 0;
}

uint64_t cw_tree_size(const char *path)
{
    walked_bytes = 0;
    nftw(path, add_size, OPEN_FOLDERS, FTW_PHYS);
    return walked_bytes;
}

static int remove_one(const char *path, G_GNUC_UNUSED const struct stat *file,
                      G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void cw_tree_remove(const char *path)
{
    nftw(path, remove_one, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH | FTW_MOUNT);
}

static int take_one(const char *path, const struct stat *file, G_GNUC_UNUSED int type,
                    G_GNUC_UNUSED struct FTW *place)
{
    return file->st_uid == geteuid() ? 0 : lchown(path, geteuid(), getegid());
}

void cw_tree_take(const char *path)
{
    nftw(path, take_one, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT);
}

const char *cw_scratch_root(void)
{
    static const char *const usual[] = {"/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (access(usual[i], W_OK | X_OK) == 0)
            return usual[i];
    return g_get_tmp_dir();
}

char *cw_make_scratch_folder(void)
{
    g_autofree char *path = g_build_filename(cw_scratch_root(), "cuwarden-XXXXXX", NULL);
    return g_mkdtemp(path) ? g_steal_pointer(&path) : NULL;
}

unsigned cw_possible_cpus(void)
{
    long cpus = sysconf(_SC_NPROCESSORS_CONF);
    g_autofree char *list = NULL;
    if (g_file_get_contents("/sys/devices/system/cpu/possible", &list, NULL, NULL)) {
        const char *last = MAX(strrchr(list, '-'), strrchr(list, ','));
        cpus = MAX(cpus, strtol(last ? last + 1 : list, NULL, 10) + 1);
    }
    return (unsigned)MAX(cpus, 1);
}

int64_t cw_milliseconds(void)
{
    return g_get_monotonic_time() / 1000;
}

sigset_t cw_hold_sigpipe(void)
{
    sigset_t held, before;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigprocmask(SIG_BLOCK, &held, &before);
    return before;
}

void cw_restore_signals(const sigset_t *mask)
{
    sigprocmask(SIG_SETMASK, mask, NULL);
}
