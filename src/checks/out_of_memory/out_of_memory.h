/* An allocation that CUDA had no room for is a finding only if the program does not recover. */
#pragma once

#include "model/op.h"

void cw_out_of_memory(const struct cw_op *op, int status);
void cw_allocation_succeeded(const struct cw_op *op);
void cw_out_of_memory_conclude(int exit_status);
