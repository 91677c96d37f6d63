/* cuwarden's one thread in the program. Once a second it flushes the trace, updates the status
 * file, and looks whether any of the program's own threads is left. */
#pragma once

void cw_status_thread_start(void);
