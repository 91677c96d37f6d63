/* Where the processes of root's run keep their journals once they have become another user. The
 * run's own folder stays closed to other users; this one is open to whoever knows its secret name.
 */
#pragma once

/* Returns the path, or NULL if the user is not root, or it cannot be made. */
char *cw_spare_folder_create(void);

/* Moves the journals into the run's folder, and removes the spare one. Returns NULL, or a sentence
 * that says what was lost. */
char *cw_spare_folder_gather(const char *spare, const char *run_folder);
