/* Finds cuwarden's libraries, and builds the environment that loads them into a program. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "process/options.h"

#define CW_PRELOAD "libcuwarden.so"
#define CW_HEAP_PRELOAD "libcuwarden-heap.so"
#define CW_PAGES_PRELOAD "libcuwarden-pages.so"
#define CW_STANDIN_FOLDER "cuwarden-standin"

/* The folder of the libraries: beside the command in a build tree, else the installation's. */
char *cw_library_folder(void);

/* Adds the libraries to LD_PRELOAD and keeps what is there. Says why and returns false if one is
 * missing. */
bool cw_preload_libraries(char ***environment, const struct cw_options *options, bool standin);

/* Makes cuwarden NVTX's tool, unless the environment names another. */
void cw_preload_nvtx(char ***environment);

/* Appends an option to CUWARDEN_OPTIONS, where it overrides an earlier one. */
void cw_preload_option(char ***environment, const char *name, const char *value);

/* Sends the program's events to the daemon under `home`. */
void cw_preload_session(char ***environment, const char *home);
