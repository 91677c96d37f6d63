/* The descriptors that LTTng and the unwinder keep open inside the program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Runs `open_pipe`, and takes the pipe that it opens under guard. */
void cw_descriptors_adopt_pipe(void (*open_pipe)(void));

bool cw_owns_descriptor(int descriptor);
size_t cw_list_descriptors(int *descriptors);

/* In a forked child, which would otherwise keep its parent's session waiting for it. */
void cw_descriptors_after_fork(void);
