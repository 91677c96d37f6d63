/* The stack of a launch, for a fraction of what unwinding costs. */
#pragma once

#include <stdint.h>

/* As cw_stack_capture. `frame` is a variable of the hook, and so lies below all of the program's
 * frames; `kernel` only helps to tell places apart. */
uint32_t cw_launch_stack(const void *frame, const void *kernel);
