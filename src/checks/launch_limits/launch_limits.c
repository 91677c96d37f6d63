/* A launch that CUDA refuses. The <<<>>> syntax has no status to check, so it often goes unseen. */
#include <inttypes.h>
#include <stdio.h>

#include "device/kernels.h"
#include "driver/driver.h"
#include "driver/queries.h"
#include "model/words.h"
#include "process/checker.h"
#include "process/findings.h"

/* A limit that the driver will not tell is 0, and is taken to hold. */
static uint64_t device_limit(CUdevice_attribute attribute)
{
    int limit;
    return cw_driver.cuDeviceGetAttribute(&limit, attribute, cw_current_device()) ? 0
                                                                                  : (uint64_t)limit;
}

static uint64_t kernel_limit(CUfunction function, CUfunction_attribute attribute)
{
    int limit;
    return cw_driver.cuFuncGetAttribute(&limit, attribute, function) ? 0 : (uint64_t)limit;
}

/* A launch takes a CUkernel too, but the questions about limits do not. */
static CUfunction function_of(uint64_t handle)
{
    CUfunction function = (CUfunction)handle;
    if (!kernel_limit(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) &&
        cw_driver.cuKernelGetFunction)
        cw_driver.cuKernelGetFunction(&function, (CUkernel)handle);
    return function;
}

static uint64_t volume(const uint32_t *size)
{
    return (uint64_t)size[0] * size[1] * size[2];
}

struct refusal {
    struct cw_finding *finding;
    const struct cw_launch_op *launch;
    const char *kernel;
    CUfunction function;
};

static bool breaks(const struct refusal *refusal, const char *amount, const char *whose,
                   uint64_t limit)
{
    cw_finding_set(refusal->finding, CW_RULE_INVALID_LAUNCH,
                   "kernel %s is launched with %s, and %s allows %s", refusal->kernel, amount,
                   whose, CW_NUMBER(limit));
    return true;
}

static bool breaks_dimension(const struct refusal *refusal, const uint32_t *size, const char *shape,
                             const char *unit, CUdevice_attribute limit_in_x)
{
    for (int i = 0; i < 3; i++) {
        uint64_t limit = device_limit(limit_in_x + i);
        char amount[CW_TEXT_MAX];
        snprintf(amount, sizeof amount, "a %s of %s in %c", shape, CW_COUNT(size[i], unit),
                 "xyz"[i]);
        if (limit && size[i] > limit)
            return breaks(refusal, amount, "the device", limit);
    }
    return false;
}

static bool breaks_threads(const struct refusal *refusal)
{
    uint64_t threads = volume(refusal->launch->block);
    uint64_t on_device = device_limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    uint64_t in_kernel = kernel_limit(refusal->function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    char amount[CW_TEXT_MAX];
    snprintf(amount, sizeof amount, "%s in a block", CW_COUNT(threads, "thread"));
    if (on_device && threads > on_device)
        return breaks(refusal, amount, "the device", on_device);
    if (!in_kernel || threads <= in_kernel)
        return false;
    breaks(refusal, amount, "the kernel", in_kernel);
    cw_finding_add(
        refusal->finding, 0,
        "That limit comes from its __launch_bounds__, or from the %s that each thread uses.",
        CW_COUNT(kernel_limit(refusal->function, CU_FUNC_ATTRIBUTE_NUM_REGS), "register"));
    return true;
}

static bool breaks_shared_memory(const struct refusal *refusal)
{
    int limit;
    if (cw_driver.cuFuncGetAttribute(&limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     refusal->function) ||
        refusal->launch->shared_bytes <= (unsigned)limit)
        return false;
    char amount[CW_TEXT_MAX];
    snprintf(amount, sizeof amount, "%s of dynamic shared memory",
             CW_BYTES(refusal->launch->shared_bytes));
    breaks(refusal, amount, "the kernel", (uint64_t)limit);
    cw_finding_add(refusal->finding, 0,
                   "cudaFuncAttributeMaxDynamicSharedMemorySize raises that limit. The device "
                   "allows a block %s, of which the kernel's own variables take %s.",
                   CW_BYTES(device_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
                   CW_NUMBER(kernel_limit(refusal->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)));
    return true;
}

static bool breaks_cluster(const struct refusal *refusal)
{
    const struct cw_launch_op *launch = refusal->launch;
    for (int i = 0; i < 3; i++) {
        if (!launch->cluster[i] || launch->grid[i] % launch->cluster[i] == 0)
            continue;
        cw_finding_set(
            refusal->finding, CW_RULE_INVALID_LAUNCH,
            "kernel %s is launched with a grid of %s in %c, which its clusters of %s do not divide",
            refusal->kernel, CW_COUNT(launch->grid[i], "block"), "xyz"[i],
            CW_NUMBER(launch->cluster[i]));
        return true;
    }
    return false;
}

static bool breaks_residency(const struct refusal *refusal)
{
    const struct cw_launch_op *launch = refusal->launch;
    int each;
    if (!launch->cooperative ||
        cw_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &each, refusal->function, (int)volume(launch->block), launch->shared_bytes))
        return false;
    uint64_t limit = (uint64_t)each * device_limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    char amount[CW_TEXT_MAX];
    snprintf(amount, sizeof amount, "%s that must all run at once",
             CW_COUNT(volume(launch->grid), "cooperative block"));
    return volume(launch->grid) > limit && breaks(refusal, amount, "the device", limit);
}

static bool breaks_a_limit(const struct refusal *refusal)
{
    const struct cw_launch_op *launch = refusal->launch;
    return breaks_threads(refusal) ||
           breaks_dimension(refusal, launch->block, "block", "thread",
                            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) ||
           breaks_dimension(refusal, launch->grid, "grid", "block",
                            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) ||
           breaks_shared_memory(refusal) || breaks_cluster(refusal) || breaks_residency(refusal);
}

static void explain(const struct cw_op *op, struct cw_finding *finding)
{
    const struct cw_launch_op *launch = &op->launch;
    struct cw_kernel_name name = cw_kernel_name(cw_kernel_of((CUfunction)launch->function));
    bool empty = !volume(launch->grid) || !volume(launch->block);
    if (empty) {
        cw_finding_set(finding, CW_RULE_INVALID_LAUNCH,
                       "kernel %s is launched with no %s, and CUDA needs at least 1", name.text,
                       volume(launch->grid) ? "threads" : "blocks");
        cw_finding_add(finding, 0,
                       "If there is no work, this only leaves an error for the next check to find. "
                       "Otherwise a division was rounded down.");
    } else if (!breaks_a_limit(
                   &(struct refusal){finding, launch, name.text, function_of(launch->function)})) {
        cw_finding_set(finding, CW_RULE_INVALID_LAUNCH, "CUDA refused to launch kernel %s, with %s",
                       name.text, op->refusal.status_name);
        if (op->refusal.hint)
            cw_finding_add(finding, 0, "%s", op->refusal.hint);
    }
    cw_finding_add(finding, 0,
                   "The grid is (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ") and the block (%" PRIu32
                   ", %" PRIu32 ", %" PRIu32 "). The kernel did not run.",
                   launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0],
                   launch->block[1], launch->block[2]);
}

static void refused(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    if (op->kind != CW_OP_LAUNCH || !op->launch.function || op->outcome == CW_UNLOADING)
        return;
    struct cw_finding finding = {.call = op->call, .stack = op->stack};
    explain(op, &finding);
    cw_convict(steps, &finding);
}

static uint32_t start(void)
{
    return CW_OP_BIT(NONE);
}

const struct cw_checker cw_launch_limits_checker = {.start = start, .refused = refused};
