/* What /proc says of other processes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* False for a zombie too: a container's first process may never reap it. */
bool cw_process_lives(pid_t process);
/* The process's children that have not ended, as pid_t. */
GArray *cw_children_of(pid_t parent);
