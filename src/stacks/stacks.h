/* Call stacks, each kept once and known by a number. */
#pragma once

#include "model/stack.h"

enum {
    CW_STACKS_MAX = 1 << 18
};

/* The calling thread's stack, or 0 if it cannot be kept. Call it with no lock held. */
uint32_t cw_stack_capture(void);
/* The stack of one frame, from its return address; 0 for NULL. Call it with no lock held. */
uint32_t cw_stack_of_caller(void *address);
/* NULL for 0. */
const struct cw_stack *cw_stack_get(uint32_t id);

/* Warms up the unwinder, which opens a pipe on its first use. */
void cw_stacks_start(void);
/* A library may have been unloaded, and another may now take its addresses. */
void cw_stacks_forget_unloaded(void);
