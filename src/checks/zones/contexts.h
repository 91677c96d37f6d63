/* The last checks of a context, and of the process. */
#pragma once

/* CUDA takes its contexts down in exit handlers of its own. Called once it is running, this puts
 * the last check ahead of them. */
void cw_check_at_exit(void);
