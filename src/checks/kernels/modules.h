/* What each of the program's modules was loaded from. The modules themselves are never changed.
 * Call these with no lock held. */
#pragma once

#include <cuda.h>

#include "checks/kernels/code.h"

void cw_modules_start(void);

/* The code of the module, with a reference taken; NULL if its load was not seen. */
struct cw_code *cw_code_of(CUmodule module);
/* 0 if its load was not seen. */
uint64_t cw_context_of_module(CUmodule module);

/* A launch takes a function or a library's kernel. This is the function in the current context, or
 * NULL. */
CUfunction cw_function_behind(CUfunction handle);
