/* Kernels' names and parameters, asked of the driver once. Call these with no lock held. */
#pragma once

#include <cuda.h>

#include "model/op.h"

/* Smaller numbers are sizes and strides, and no process has larger addresses. */
#define CW_LOWEST_ADDRESS (UINT64_C(1) << 20)
#define CW_HIGHEST_ADDRESS (UINT64_C(1) << 57)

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
/* Where launches are not listed, only each kernel's latest is noted, in case of a fault. */
void cw_kernel_launched(CUfunction handle, struct cw_moment moment);
/* With the lock held. Adds the kernels whose latest launch, on one of these devices, the host does
 * not know to be finished. */
void cw_kernels_in_flight(uint64_t devices, struct cw_candidates *candidates);
/* Handles may now be given to other kernels. */
void cw_kernels_forget(void);

enum {
    CW_POINTERS_MAX = 512 /* as many as the classic 4 KiB of parameters can hold */
};

/* `values` and `extra` are as cuLaunchKernel takes them. NULL if they lack this parameter. */
void *cw_kernel_argument(void **values, void **extra, struct cw_parameter parameter);

enum cw_when_used {
    CW_USED_NOW,
    CW_USED_LATER /* by a graph, perhaps when there are other blocks */
};

/* Returns how many were found. */
unsigned cw_kernel_pointers(const struct cw_kernel *kernel, void **values, void **extra,
                            enum cw_when_used when, struct cw_pointer *pointers);
