/* Chooses and creates the private folder that a run writes into. */
#pragma once

#include <stdbool.h>

#include "cli/launch/rank.h"

struct cw_run_folder {
    char *shown;    /* as the user would type it */
    char *path;     /* absolute */
    bool was_there; /* the user had made it, empty */
    bool temporary;
};

/* `requested` may be NULL. Says why and returns false if the folder is in use or cannot be made. */
bool cw_run_folder_create(struct cw_run_folder *folder, const char *requested,
                          const struct cw_rank *rank);

/* The same for a folder that cw_run_folder_clear removes. */
bool cw_run_folder_create_temporary(struct cw_run_folder *folder);

/* Undoes the creation, for a program that could not be started. */
void cw_run_folder_discard(const struct cw_run_folder *folder);

void cw_run_folder_clear(struct cw_run_folder *folder);
