#include "cli/launch/preload.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/system.h"

char *cw_library_folder(void)
{
    g_autofree char *command = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(command ? command : ".");
    g_autofree char *beside = g_build_filename(folder, CW_PRELOAD, NULL);
    if (g_file_test(beside, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&folder);
    return g_canonicalize_filename(CUWARDEN_LIBDIR_FROM_BINDIR, folder);
}

/* LD_PRELOAD has no quoting, so an awkward path is reached through a link. The link stays, since
 * the program's children may start at any time, and later runs use it again. */
static char *plain_path_to(const char *folder)
{
    if (!strpbrk(folder, " \t\n:;$"))
        return g_strdup(folder);
    g_autofree char *links = g_strdup_printf("%s/cuwarden-links-%u", cw_scratch_root(), geteuid());
    struct stat made;
    mkdir(links, 0755);
    if (lstat(links, &made) != 0 || !S_ISDIR(made.st_mode) || made.st_uid != geteuid() ||
        (made.st_mode & (S_IWGRP | S_IWOTH))) {
        cw_say("%s cannot be preloaded by that name, and %s is not yours alone to hold a link",
               folder, links);
        return NULL;
    }
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);
    g_autofree char *link = g_strdup_printf("%s/%.24s", links, name);
    if (symlink(folder, link) != 0 && errno != EEXIST) {
        cw_say("cannot create %s: %s", link, g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&link);
}

enum end {
    FRONT,
    BACK
};

static void extend(char ***environment, const char *name, enum end end, const char *item)
{
    const char *old = g_environ_getenv(*environment, name);
    g_autofree char *list = !old || !*old  ? g_strdup(item)
                            : end == FRONT ? g_strjoin(":", item, old, NULL)
                                           : g_strjoin(":", old, item, NULL);
    *environment = g_environ_setenv(*environment, name, list, TRUE);
}

static bool preload(char ***environment, enum end end, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (access(path, R_OK) != 0) {
        cw_say("this build or installation is incomplete: %s: %s", path, g_strerror(errno));
        return false;
    }
    extend(environment, "LD_PRELOAD", end, path);
    return true;
}

/* The search path alone would lose to a program's RPATH; a library already loaded does not. */
static bool preload_standin(char ***environment, const char *libraries)
{
    g_autofree char *folder = g_build_filename(libraries, CW_STANDIN_FOLDER, NULL);
    extend(environment, "LD_LIBRARY_PATH", FRONT, folder);
    return preload(environment, BACK, folder, "libcuda.so.1") &&
           preload(environment, BACK, folder, "libcudart.so.13") &&
           preload(environment, BACK, folder, "libcudart.so.12");
}

bool cw_preload_libraries(char ***environment, const struct cw_options *options, bool standin)
{
    g_autofree char *real_folder = cw_library_folder();
    g_autofree char *folder = plain_path_to(real_folder);
    /* Otherwise a program built with AddressSanitizer aborts under any preload. */
    extend(environment, "ASAN_OPTIONS", FRONT, "verify_asan_link_order=0");
    return folder && (!options->strict || preload(environment, FRONT, folder, CW_HEAP_PRELOAD)) &&
           (!options->kernels || preload(environment, FRONT, folder, CW_PAGES_PRELOAD)) &&
           preload(environment, FRONT, folder, CW_PRELOAD) &&
           (!standin || preload_standin(environment, folder));
}

void cw_preload_nvtx(char ***environment)
{
    g_autofree char *folder = cw_library_folder();
    g_autofree char *path = g_build_filename(folder, CW_PRELOAD, NULL);
    *environment = g_environ_setenv(*environment, "NVTX_INJECTION64_PATH", path, FALSE);
}

void cw_preload_option(char ***environment, const char *name, const char *value)
{
    g_autoptr(GString) option = g_string_new(name);
    g_string_append_c(option, '=');
    for (const char *at = value; *at; at++) {
        if (g_ascii_isspace(*at) || strchr(":'\"\\\v#", *at))
            g_string_append_c(option, '\\');
        g_string_append_c(option, *at);
    }
    extend(environment, "CUWARDEN_OPTIONS", BACK, option->str);
}

void cw_preload_session(char ***environment, const char *home)
{
    *environment = g_environ_setenv(*environment, "LTTNG_HOME", home, TRUE);
    *environment = g_environ_setenv(*environment, "LTTNG_UST_ALLOW_BLOCKING", "1", TRUE);
    /* After LTTng's usual 3 s, a process on a busy machine would go on untraced. */
    *environment = g_environ_setenv(*environment, "LTTNG_UST_REGISTER_TIMEOUT", "30000", FALSE);
}
