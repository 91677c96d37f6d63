/* The end of the process, in the order in which it comes. */
#pragma once

/* Puts the exit handler ahead of all that are registered so far. CUDA takes its contexts down in
 * handlers of its own, so this is done once more when the program first gives the device work. */
void cw_exit_register(void);

/* The program calls exit, perhaps from a signal handler that has interrupted cuwarden. */
void cw_exit_called(void);
/* After every destructor. Returns the status to exit with. */
int cw_exit_completed(int status);
/* At _exit, which may be inside a signal handler or a vfork. */
void cw_exit_abruptly(int status);
