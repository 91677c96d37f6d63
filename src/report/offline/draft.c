#include "report/offline/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const char *path, int cause, GError **error)
{
    return cw_refuse(error, "cannot write %s: %s", path, g_strerror(cause));
}

bool cw_can_create(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, "/"))
        return cannot_write(path, EISDIR, error);
    if (!strcmp(path, "-") || !access(path, W_OK) ||
        (*path && errno == ENOENT && !access(folder, W_OK | X_OK)))
        return true;
    return cannot_write(path, errno, error);
}

bool cw_is_stream(const char *path)
{
    struct stat file;
    return cw_names_descriptor(path) || (!stat(path, &file) && !S_ISREG(file.st_mode)) ||
           cw_is_same_file(path, g_getenv("GITHUB_STEP_SUMMARY"));
}

static FILE *open_temporary(struct cw_draft *draft)
{
    g_autofree char *folder = g_path_get_dirname(draft->target);
    draft->temporary = g_build_filename(folder, ".cuwarden-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(draft->temporary, O_RDWR | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        return fdopen(descriptor, "w+");
    g_clear_pointer(&draft->temporary, g_free);
    return errno == EACCES || errno == EROFS || errno == EPERM ? tmpfile() : NULL;
}

bool cw_draft_open(struct cw_draft *draft, const char *path, GError **error)
{
    *draft = (struct cw_draft){.path = path};
    /* Past `ulimit -f`, a write then fails and does not end the command. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &draft->size_signal);
    if (!strcmp(path, "-")) {
        draft->out = stdout;
    } else if (cw_is_stream(path)) {
        draft->out = fopen(path, "ae");
    } else {
        draft->target = cw_resolve_path(path);
        draft->out = open_temporary(draft);
    }
    if (draft->out)
        return true;
    cannot_write(path, errno, error);
    cw_draft_discard(draft);
    return false;
}

/* A rename must not change the file's owner or mode, or part it from its other names. */
static bool rename_over(const struct cw_draft *draft)
{
    struct stat old;
    int descriptor = fileno(draft->out);
    if (!stat(draft->target, &old) &&
        (old.st_nlink > 1 || fchown(descriptor, old.st_uid, old.st_gid) ||
         fchmod(descriptor, old.st_mode & ALLPERMS)))
        return false;
    return !rename(draft->temporary, draft->target);
}

/* For a file that cannot be renamed over, such as a container's mount. The space is claimed first,
 * so a full disk still leaves the old contents. */
static bool copy_over(const struct cw_draft *draft)
{
    off_t size = ftello(draft->out), done = 0;
    int target = open(draft->target, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (target < 0)
        return false;
    bool good = !size || !fallocate(target, FALLOC_FL_KEEP_SIZE, 0, size) || errno == EOPNOTSUPP;
    while (good && done < size)
        good = sendfile(target, fileno(draft->out), &done, (size_t)(size - done)) > 0;
    good = good && !ftruncate(target, size);
    return !close(target) && good;
}

bool cw_draft_commit(struct cw_draft *draft, GError **error)
{
    bool good = !fflush(draft->out) && !ferror(draft->out);
    /* A network file system tells of a full disk only when a descriptor is closed. */
    good = good && (!draft->target || !close(dup(fileno(draft->out))));
    if (good && draft->target && draft->temporary && rename_over(draft))
        g_clear_pointer(&draft->temporary, g_free);
    else if (good && draft->target)
        good = copy_over(draft);
    if (!good)
        cannot_write(draft->path, errno, error);
    cw_draft_discard(draft);
    return good;
}

void cw_draft_discard(struct cw_draft *draft)
{
    if (draft->out && draft->out != stdout)
        fclose(draft->out);
    if (draft->temporary)
        unlink(draft->temporary);
    g_free(draft->temporary);
    g_free(draft->target);
    sigaction(SIGXFSZ, &draft->size_signal, NULL);
}

bool cw_write_json(const char *path, const json_t *json, GError **error)
{
    struct cw_draft draft;
    if (!cw_draft_open(&draft, path, error))
        return false;
    json_dumpf(json, draft.out, JSON_INDENT(1));
    fputc('\n', draft.out);
    return cw_draft_commit(&draft, error);
}
