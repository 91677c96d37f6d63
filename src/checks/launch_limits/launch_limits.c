/* A launch that CUDA refuses. The <<<>>> syntax has no status to check, so it often goes unseen. */
#include <string.h>

#include "device/kernels.h"
#include "driver/driver.h"
#include "driver/queries.h"
#include "process/checker.h"
#include "process/findings.h"

/* For a limit that the driver will not tell. */
#define NO_LIMIT UINT64_MAX

static uint64_t device_limit(CUdevice_attribute attribute)
{
    int limit;
    return cw_driver.cuDeviceGetAttribute(&limit, attribute, cw_current_device()) ? NO_LIMIT
                                                                                  : (uint64_t)limit;
}

static uint64_t kernel_limit(CUfunction function, CUfunction_attribute attribute)
{
    int limit;
    return cw_driver.cuFuncGetAttribute(&limit, attribute, function) ? NO_LIMIT : (uint64_t)limit;
}

/* A launch takes a CUkernel too, but the questions about limits do not. */
static CUfunction function_of(uint64_t handle)
{
    CUfunction function = (CUfunction)handle;
    if (kernel_limit(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == NO_LIMIT &&
        cw_driver.cuKernelGetFunction)
        cw_driver.cuKernelGetFunction(&function, (CUkernel)handle);
    return function;
}

static bool breaks(struct cw_mistake_refused_launch *found, enum cw_launch_limit which,
                   uint64_t amount, uint64_t limit)
{
    if (amount <= limit)
        return false;
    found->broken = which;
    found->amount = amount;
    found->limit = limit;
    return true;
}

static bool breaks_dimension(struct cw_mistake_refused_launch *found, enum cw_launch_limit which,
                             const uint32_t *size, CUdevice_attribute limit_in_x)
{
    for (found->dimension = 0; found->dimension < 3; found->dimension++) {
        if (breaks(found, which, size[found->dimension],
                   device_limit(limit_in_x + found->dimension)))
            return true;
    }
    return false;
}

static bool breaks_cluster(struct cw_mistake_refused_launch *found,
                           const struct cw_launch_op *launch)
{
    for (int i = 0; i < 3; i++) {
        if (!launch->cluster[i] || launch->grid[i] % launch->cluster[i] == 0)
            continue;
        found->broken = CW_LIMIT_CLUSTER;
        found->dimension = i;
        found->amount = launch->grid[i];
        found->limit = launch->cluster[i];
        return true;
    }
    return false;
}

static uint64_t resident_blocks(CUfunction function, const struct cw_launch_op *launch)
{
    int each;
    uint64_t multiprocessors = device_limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    if (!launch->cooperative || multiprocessors == NO_LIMIT ||
        cw_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &each, function, (int)cw_volume(launch->block), launch->shared_bytes))
        return NO_LIMIT;
    return (uint64_t)each * multiprocessors;
}

static bool breaks_a_limit(struct cw_mistake_refused_launch *found,
                           const struct cw_launch_op *launch)
{
    CUfunction function = function_of(launch->function);
    uint64_t threads = cw_volume(launch->block);
    found->registers = kernel_limit(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    found->static_shared_bytes = kernel_limit(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    found->device_shared_bytes =
        device_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    return breaks(found, CW_LIMIT_DEVICE_THREADS, threads,
                  device_limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) ||
           breaks(found, CW_LIMIT_KERNEL_THREADS, threads,
                  kernel_limit(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) ||
           breaks_dimension(found, CW_LIMIT_BLOCK_DIMENSION, launch->block,
                            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) ||
           breaks_dimension(found, CW_LIMIT_GRID_DIMENSION, launch->grid,
                            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) ||
           breaks(found, CW_LIMIT_SHARED_MEMORY, launch->shared_bytes,
                  kernel_limit(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) ||
           breaks_cluster(found, launch) ||
           breaks(found, CW_LIMIT_RESIDENCY, cw_volume(launch->grid),
                  resident_blocks(function, launch));
}

static void refused(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    const struct cw_launch_op *launch = &op->launch;
    if (op->kind != CW_OP_LAUNCH || !launch->function || op->outcome == CW_UNLOADING)
        return;
    struct cw_finding finding = {.call = op->call, .stack = op->stack};
    struct cw_mistake_refused_launch *found = &finding.refused_launch;
    CW_FOUND(&finding, refused_launch, .status = op->refusal.status_name, .hint = op->refusal.hint);
    finding.kernel = cw_kernel_of((CUfunction)launch->function)->symbol;
    memcpy(found->grid, launch->grid, sizeof found->grid);
    memcpy(found->block, launch->block, sizeof found->block);
    if (!cw_volume(launch->grid) || !cw_volume(launch->block))
        found->broken = cw_volume(launch->grid) ? CW_LIMIT_NO_THREADS : CW_LIMIT_NO_BLOCKS;
    else if (!breaks_a_limit(found, launch))
        found->broken = CW_LIMIT_UNKNOWN;
    cw_convict(steps, &finding);
}

static uint32_t start(void)
{
    return CW_OP_BIT(NONE);
}

const struct cw_checker cw_launch_limits_checker = {.start = start, .refused = refused};
