/* cuwarden's one thread in the program. Once a second it rewrites the status file, and looks
 * whether any of the program's own threads is left. */
#pragma once

void cw_status_thread_start(void);
