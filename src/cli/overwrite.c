#include "cli/overwrite.h"

#include <elf.h>
#include <string.h>

#include "analyzers/read/traces.h"
#include "report/journal.h"
#include "report/offline/draft.h"
#include "report/offline/names_file.h"
#include "report/offline/run_file.h"

static bool starts_with(const char *path, const void *magic)
{
    char start[4];
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool same = fread(start, sizeof start, 1, file) == 1 && !memcmp(start, magic, sizeof start);
    fclose(file);
    return same;
}

static bool is_run_folder(const char *folder)
{
    g_autofree char *journals = g_build_filename(folder, CW_JOURNAL_FOLDER, NULL);
    g_autofree char *run_file = g_build_filename(folder, CW_RUN_FILE, NULL);
    return g_file_test(journals, G_FILE_TEST_IS_DIR) && g_file_test(run_file, G_FILE_TEST_EXISTS);
}

/* A report may be kept beside a run's files, but not among them. */
static bool is_part_of_trace(const char *path)
{
    static const char *const parts[] = {CW_RUN_FILE, CW_NAMES_FILE, CW_JOURNAL_FOLDER, "ctf", NULL};
    g_autofree char *folder = cw_resolve_path(path);
    bool found =
        g_str_has_suffix(folder, CW_JOURNAL_SUFFIX) && strstr(folder, "/" CW_JOURNAL_FOLDER "/");
    for (char *slash; !found && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_autofree char *metadata = g_strconcat(folder, "/metadata", NULL);
        found = (g_strv_contains(parts, slash + 1) && is_run_folder(folder)) ||
                starts_with(metadata, &(guint32){CW_METADATA_MAGIC});
    }
    return found;
}

bool cw_may_write(const char *path, const char *const *others, size_t count, GError **error)
{
    if (!cw_can_create(path, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (cw_is_same_file(path, others[i]))
            return cw_refuse(error, "%s is given to two options, and one would overwrite it", path);
    if (g_str_equal(path, "-") || cw_names_descriptor(path))
        return true;
    if (starts_with(path, ELFMAG))
        return cw_refuse(error, "%s is a program or a library, and is not overwritten", path);
    return !is_part_of_trace(path) ||
           cw_refuse(error, "%s lies inside a trace, which is never overwritten", path);
}
