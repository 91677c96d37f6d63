/* The process's locks across a fork. The program's own fork handlers may call CUDA, and those that
 * were registered before cuwarden's run while it holds these locks. */
#pragma once

void cw_forks_start(void);

/* Before the model's lock is taken during a fork: the forking thread lets go of it. */
void cw_fork_give_way(void);

/* Over texts and ranges, which a forked worker goes on using. Take no other lock under it. */
void cw_lock_names(void);
void cw_unlock_names(void);
