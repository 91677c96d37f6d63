/* Small questions and chores about processes and folders. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "report/offline/processes.h"

/* Keeps the numbers of closed standard descriptors from being reused. A child finds them closed. */
void cw_reserve_standard_descriptors(void);

/* For a helper process: closes every descriptor but `keep`, with /dev/null for the standard three,
 * so that it holds none of the user's pipes open. */
void cw_detach_descriptors(int keep);

/* Bytes that an ordinary user may still write, or 0 if the path cannot be reached. */
uint64_t cw_free_space(const char *path);

/* None of these follows a symbolic link. */
uint64_t cw_tree_size(const char *path);
void cw_tree_remove(const char *path);
void cw_tree_take(const char *path);

/* Where to keep sockets and links: a short path without spaces that every user can reach. */
const char *cw_scratch_root(void);
/* A new private folder there, or NULL with errno set. */
char *cw_make_scratch_folder(void);

/* LTTng allocates for every CPU that the machine could have. */
unsigned cw_possible_cpus(void);

/* Milliseconds on the monotonic clock. */
int64_t cw_milliseconds(void);

/* Until the end of the block, a reader that has gone, as in `| head -1`, does not end the command:
 * its files are written first. */
#define CW_HOLD_SIGPIPE \
    __attribute__((cleanup(cw_restore_signals), unused)) sigset_t held_mask = cw_hold_sigpipe()
sigset_t cw_hold_sigpipe(void);
void cw_restore_signals(const sigset_t *mask);
