#include "cli/record/lttng_files.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "report/offline/bundled.h"

char *cw_sessiond_find(void)
{
    char *bundled = cw_bundled_file(CW_SESSIOND);
    return bundled ? bundled : g_find_program_in_path(CW_SESSIOND);
}

static bool anyone_can_execute(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !(file.st_mode & S_IXOTH))
        return false;
    g_autofree char *parent = g_path_get_dirname(path);
    return !strcmp(parent, path) || anyone_can_execute(parent);
}

static bool copy_file(const char *from, const char *to)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, NULL);
    return file &&
           g_file_set_contents_full(to, g_mapped_file_get_contents(file),
                                    (gssize)g_mapped_file_get_length(file),
                                    G_FILE_SET_CONTENTS_NONE, 0700, NULL) &&
           chmod(to, 0755) == 0;
}

/* Its own files only: the daemons need none of the folders in it. */
static bool copy_folder(const char *from, const char *to)
{
    g_autoptr(GDir) listing = g_dir_open(from, 0, NULL);
    bool copied = listing && mkdir(to, 0700) == 0 && chmod(to, 0755) == 0;
    for (const char *name; copied && (name = g_dir_read_name(listing));) {
        g_autofree char *source = g_build_filename(from, name, NULL);
        g_autofree char *target = g_build_filename(to, name, NULL);
        copied = g_file_test(source, G_FILE_TEST_IS_DIR) || copy_file(source, target);
    }
    return copied;
}

char *cw_sessiond_prepare(const char *home, bool as_stranger)
{
    g_autofree char *bundled = cw_bundled_file(CW_SESSIOND);
    if (!bundled)
        return g_strdup(CW_SESSIOND);
    g_autofree char *own_folder = g_path_get_dirname(bundled);
    g_autofree char *copy =
        as_stranger && !anyone_can_execute(bundled) ? g_build_filename(home, "bin", NULL) : NULL;
    if (copy && !copy_folder(own_folder, copy))
        return NULL;
    const char *folder = copy ? copy : own_folder;
    g_autofree char *consumer = g_build_filename(folder, "lttng-consumerd", NULL);
    setenv("LTTNG_CONSUMERD64_BIN", consumer, 1);
    setenv("LTTNG_SESSION_CONFIG_XSD_PATH", folder, 1);
    return g_build_filename(folder, CW_SESSIOND, NULL);
}
