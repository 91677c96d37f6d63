/* names.json: the functions and lines of a run's own binaries, as they were when it ran. */
#pragma once

#include "report/symbols.h"

#define CW_NAMES_FILE "names.json"

/* Neither can fail: without the file, the frames of a rebuilt binary show offsets and a note. */
void cw_names_file_write(const char *run_folder, const struct cw_symbols *symbols);
void cw_names_file_read(const char *run_folder, struct cw_symbols *symbols);
