/* Keeps an output from destroying a file that the user needs. */
#pragma once

#include "report/offline/files.h"

/* Checks that `path` can be written, and that it is no program, no part of a trace, and none of
 * the `count` files in `others`, which may be NULL. */
bool cw_may_write(const char *path, const char *const *others, size_t count, GError **error);
