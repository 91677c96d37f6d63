#include "cli/launch/spare_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/system.h"
#include "report/journal.h"

char *cw_spare_folder_create(void)
{
    g_autofree char *outer = geteuid() == 0 ? cw_make_scratch_folder() : NULL;
    if (!outer)
        return NULL;
    g_autofree char *secret = g_uuid_string_random();
    g_autofree char *spare = g_build_filename(outer, secret, NULL);
    g_autofree char *journals = g_build_filename(spare, CW_JOURNAL_FOLDER, NULL);
    /* Others may pass through and add files, but list nothing. */
    if (!g_mkdir_with_parents(journals, 0700) && !chmod(journals, 01733) && !chmod(spare, 0711) &&
        !chmod(outer, 0711))
        return g_steal_pointer(&spare);
    cw_tree_remove(outer);
    return NULL;
}

/* Another user made the file, so root must not follow it to one of its own. */
static bool copy_file(const char *from, const char *to)
{
    struct stat about;
    int in = open(from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool good = in >= 0 && !fstat(in, &about) && S_ISREG(about.st_mode) && about.st_nlink == 1;
    int out = good ? open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    for (off_t done = 0; good && done < about.st_size;)
        good = sendfile(out, in, &done, (size_t)(about.st_size - done)) > 0;
    close(in);
    close(out);
    return good;
}

char *cw_spare_folder_gather(const char *spare, const char *run_folder)
{
    g_autofree char *journals = g_build_filename(spare, CW_JOURNAL_FOLDER, NULL);
    g_autoptr(GDir) listing = g_dir_open(journals, 0, NULL);
    bool whole = listing;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        bool is_log = g_str_equal(name, CW_SIGNAL_LOG);
        g_autofree char *from = g_build_filename(journals, name, NULL);
        /* A journal may have begun in the run's folder, under the same name. */
        g_autofree char *to =
            g_strconcat(run_folder, "/" CW_JOURNAL_FOLDER "/", is_log ? "" : "spare-", name, NULL);
        if (is_log || g_str_has_suffix(name, CW_JOURNAL_SUFFIX) ||
            g_str_has_suffix(name, CW_STATUS_SUFFIX))
            whole &= copy_file(from, to);
    }
    g_autofree char *outer = g_path_get_dirname(spare);
    cw_tree_remove(outer);
    return whole ? NULL : g_strdup("The journal of a process that ran as another user was lost.");
}
