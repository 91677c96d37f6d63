/* Kernels' names and parameters, asked of the driver once. Call these with no lock held. */
#pragma once

#include <cuda.h>

#include "model/op.h"

struct cw_parameter {
    uint32_t offset, size;
    uint32_t index;
};

/* Never freed. */
struct cw_kernel {
    const char *symbol;
    unsigned count;
    struct cw_parameter parameters[]; /* only those that are large enough for a pointer */
};

/* Never NULL. */
const struct cw_kernel *cw_kernel_of(CUfunction handle);
/* Handles may now be given to other kernels. */
void cw_kernels_forget(void);

enum {
    CW_POINTERS_MAX = 512 /* as many as the classic 4 KiB of parameters can hold */
};

/* `values` and `extra` are as cuLaunchKernel takes them. Returns how many were found. */
unsigned cw_kernel_pointers(const struct cw_kernel *kernel, void **values, void **extra,
                            struct cw_pointer *pointers);
