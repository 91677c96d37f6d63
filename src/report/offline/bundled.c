#include "report/offline/bundled.h"

#include <dlfcn.h>
#include <glib.h>

/* It is all in one folder, from which the command has already loaded GLib. */
char *cw_bundled_file(const char *name)
{
    Dl_info glib;
    if (!dladdr(g_malloc, &glib))
        return NULL;
    g_autofree char *folder = g_path_get_dirname(glib.dli_fname);
    g_autofree char *path = g_canonicalize_filename(name, folder);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}
