/* What PyTorch tells of its caches and its backward passes. No lock may be held. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Under --tensors, finds its allocators if it is loaded by now. */
void cw_pytorch_search(void);

/* See struct cw_core. */
void cw_pytorch_used(uint64_t address, int64_t bytes, int device);
void cw_pytorch_refused(uint64_t bytes, int device);
void cw_backward_begins(void);
void cw_backward_ends(void);
void cw_backward_thread_starts(void);

/* At any level: the most tensors that were live at once, summed over the devices. */
uint64_t cw_pytorch_most_tensors(void);
/* Whether what is made with this stack is a workspace, which PyTorch keeps for itself. */
bool cw_pytorch_keeps(uint32_t stack);
