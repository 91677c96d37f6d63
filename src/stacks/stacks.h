/* Call stacks, each kept once and known by a number. */
#pragma once

#include <stdbool.h>

#include "model/stack.h"

enum {
    CW_STACKS_MAX = 1 << 18
};

/* The calling thread's stack, or 0 if it cannot be kept. Call it with no lock held. */
uint32_t cw_stack_capture(void);
/* Only its innermost `most` script frames, which costs less; 0 if it has none. */
uint32_t cw_stack_capture_script(size_t most);
/* The stack of one frame, from its return address; 0 for NULL. Call it with no lock held. */
uint32_t cw_stack_of_caller(void *address);
/* In a handler of SIGSEGV: the stack from the instruction that faulted. */
uint32_t cw_stack_at_fault(uint64_t instruction);
/* The stack `launch` with these frames of a kernel on top. Their texts must be kept ones. */
uint32_t cw_stack_in_kernel(const struct cw_script_frame *frames, size_t count, uint32_t launch);
/* The stack of these frames alone, which must be some other stack's. Call it with no lock held. */
uint32_t cw_stack_of_script(const struct cw_script_frame *frames, size_t count);
/* The script frames that wait for a backward pass, or 0. They end the stacks of autograd's threads.
 */
extern _Atomic uint32_t cw_backward_caller;

/* NULL for 0. */
const struct cw_stack *cw_stack_get(uint32_t id);

/* Whether any of its native frames is in a module that passes the test. */
bool cw_stack_has_module(uint32_t id, bool (*test)(const struct cw_module *));

/* A library may have been unloaded, and another may now take its addresses. */
void cw_stacks_forget_unloaded(void);
