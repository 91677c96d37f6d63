/* What each of the program's modules was loaded from. The modules themselves are never changed.
 * Call these with no lock held. */
#pragma once

#include <cuda.h>

#include "ptx/ptx.h"

struct cw_code;

void cw_modules_start(void);

/* The code of the module, with a reference taken; NULL if its load was not seen. */
struct cw_code *cw_code_of(CUmodule module);
void cw_code_release(struct cw_code *code);
/* One of NVIDIA's own libraries, whose kernels are not the program's to fix. */
bool cw_code_is_vendors(const struct cw_code *code);
/* Its kernels talk to other processes, and so order themselves. */
bool cw_code_communicates(const struct cw_code *code);
/* `target` is the virtual architecture of the running kernel. Twins are never freed. */
const struct cw_ptx_twin *cw_code_make_twin(struct cw_code *code, unsigned target,
                                            const struct cw_ptx_request *request,
                                            struct cw_ptx_failure *failure);

/* A launch takes a function or a library's kernel. This is the function in the current context, or
 * NULL. */
CUfunction cw_function_behind(CUfunction handle);
