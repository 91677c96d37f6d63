#include "cli/launch/run_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/system.h"
#include "report/offline/run_file.h"

#define DEFAULT_NAME "cuwarden-trace-"

static bool is_empty_folder(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    return folder && !g_dir_read_name(folder);
}

/* Returns 0 or an errno. Making the run file decides between two runs that want one empty folder.
 */
static int claim(struct cw_run_folder *folder, const char *path)
{
    folder->was_there = mkdir(path, 0700) != 0;
    if (folder->was_there && errno != EEXIST)
        return errno;
    if (folder->was_there && !is_empty_folder(path))
        return EEXIST;
    g_autofree char *run_file = g_build_filename(path, CW_RUN_FILE, NULL);
    int file = open(run_file, O_CREAT | O_EXCL | O_WRONLY, 0600);
    if (file < 0)
        return errno;
    close(file);
    /* Someone else's folder, such as a mounted volume, keeps its mode; its contents are private. */
    chmod(path, 0700);
    folder->path = realpath(path, NULL);
    return folder->path ? 0 : errno;
}

static int claim_for_rank(struct cw_run_folder *folder, const char *top, const struct cw_rank *rank)
{
    g_free(folder->shown);
    folder->shown = g_strdup(top);
    g_autofree char *whole = g_canonicalize_filename(top, NULL);
    g_autofree char *parent = g_path_get_dirname(whole);
    if (!g_file_test(top, G_FILE_TEST_EXISTS) && g_mkdir_with_parents(parent, 0777) != 0)
        return errno;
    if (rank->number < 0)
        return claim(folder, top);

    g_autofree char *lone_run = g_build_filename(top, CW_RUN_FILE, NULL);
    if (g_file_test(lone_run, G_FILE_TEST_EXISTS))
        return EEXIST;
    if (mkdir(top, 0700) != 0 && errno != EEXIST)
        return errno;
    g_free(folder->shown);
    folder->shown = g_strdup_printf("%s/rank-%d", top, rank->number);
    return claim(folder, folder->shown);
}

/* Above every number in use, so that the highest is always the latest. */
static unsigned next_number(void)
{
    guint64 highest = 0, number;
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_prefix(name, DEFAULT_NAME) &&
            g_ascii_string_to_unsigned(name + strlen(DEFAULT_NAME), 10, 0, G_MAXINT, &number, NULL))
            highest = MAX(highest, number);
    return (unsigned)highest + 1;
}

/* Ranks cannot ask each other, so each takes the first folder of its job that lacks that rank. */
static int claim_default(struct cw_run_folder *folder, const struct cw_rank *rank)
{
    int failure = EEXIST;
    for (unsigned number = rank->number < 0 ? next_number() : 1; failure == EEXIST; number++) {
        g_autofree char *name = rank->number < 0
                                    ? g_strdup_printf(DEFAULT_NAME "%u", number)
                                    : g_strdup_printf(DEFAULT_NAME "%s-%u", rank->job, number);
        failure = claim_for_rank(folder, name, rank);
    }
    return failure;
}

bool cw_run_folder_create(struct cw_run_folder *folder, const char *requested,
                          const struct cw_rank *rank)
{
    *folder = (struct cw_run_folder){0};
    int failure = requested ? claim_for_rank(folder, requested, rank) : claim_default(folder, rank);
    if (failure == EEXIST)
        cw_say("%s already exists, and a trace is never overwritten: remove it or change -o",
               folder->shown);
    else if (failure)
        cw_say("cannot create the trace folder %s: %s%s", folder->shown, g_strerror(failure),
               requested ? "" : "; choose another place with -o");
    return !failure;
}

bool cw_run_folder_create_temporary(struct cw_run_folder *folder)
{
    *folder = (struct cw_run_folder){.path = cw_make_scratch_folder(), .temporary = true};
    if (!folder->path)
        cw_say("cannot create a folder in %s: %s", cw_scratch_root(), g_strerror(errno));
    folder->shown = g_strdup(folder->path);
    return folder->path;
}

void cw_run_folder_discard(const struct cw_run_folder *folder)
{
    g_autoptr(GDir) contents = g_dir_open(folder->path, 0, NULL);
    for (const char *name; contents && (name = g_dir_read_name(contents));) {
        g_autofree char *path = g_build_filename(folder->path, name, NULL);
        cw_tree_remove(path);
    }
    if (!folder->was_there)
        rmdir(folder->path);
}

void cw_run_folder_clear(struct cw_run_folder *folder)
{
    if (folder->temporary && folder->path)
        cw_tree_remove(folder->path);
    g_clear_pointer(&folder->shown, g_free);
    g_clear_pointer(&folder->path, g_free);
}
