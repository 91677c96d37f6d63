/* Where LTTng's daemons are: in the wheel, or else on the PATH. */
#pragma once

#include <stdbool.h>

#define CW_SESSIOND "lttng-sessiond"

/* The session daemon's path, or NULL. */
char *cw_sessiond_find(void);

/* Points the bundled session daemon at its other files, through this process's environment, and
 * returns the path to execute; or NULL with errno set. If it is to run `as_stranger` and is kept
 * where other users cannot reach it, as under /root, the path is that of a copy in `home`. */
char *cw_sessiond_prepare(const char *home, bool as_stranger);
