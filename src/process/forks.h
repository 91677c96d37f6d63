/* The core's locks across a fork. The program's own fork handlers may call CUDA, and those that
 * were registered before cuwarden's run while it holds these locks. */
#pragma once

void cw_forks_register(void);

/* Before the forking thread takes a lock: it lets go of those that it holds for the fork. */
void cw_fork_give_way(void);
