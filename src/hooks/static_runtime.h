/* A statically linked runtime has no names to preload, but it tells CUPTI of each call. Without
 * that its driver calls are still checked; only the mistakes that it refuses by itself are missed.
 */
#pragma once

/* `caller` has just initialised the driver through a pointer that it looked up, as runtimes do. */
void cw_static_runtime_watch(const void *caller);

/* CUPTI serves one subscriber, and the program comes first. */
void cw_static_runtime_give_way(void);
