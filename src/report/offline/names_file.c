#include "report/offline/names_file.h"

#include "report/offline/draft.h"
#include "report/offline/files.h"

enum {
    VERSION = 1
};

void cw_names_file_write(const char *run_folder, const struct cw_symbols *symbols)
{
    g_autofree char *path = g_build_filename(run_folder, CW_NAMES_FILE, NULL);
    g_autoptr(json_t) file =
        json_pack("{si so}", "version", VERSION, "builds", cw_symbols_names(symbols));
    if (json_object_size(json_object_get(file, "builds")))
        cw_write_json(path, file, NULL);
}

void cw_names_file_read(const char *run_folder, struct cw_symbols *symbols)
{
    g_autofree char *path = g_build_filename(run_folder, CW_NAMES_FILE, NULL);
    g_autoptr(json_t) file = cw_read_versioned(path, "file of names", VERSION, NULL);
    cw_symbols_recall(symbols, json_object_get(file, "builds"));
}
