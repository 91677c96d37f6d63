/* The driver's three ways to launch a kernel. */
#include "checks/host/sources.h"
#include "checks/zones/zones.h"
#include "device/launches.h"
#include "stacks/launch_stacks.h"

/* The thread's launch, between the driver's answer and the model's. */
static _Thread_local struct {
    uint64_t number;
    bool reaches_host;
} latest;

void cw_strict_launched(int lane)
{
    cw_launches_queued(latest.number, latest.number, lane);
    if (!latest.number)
        cw_strict_unseen_work(lane);
    else if (latest.reaches_host)
        cw_sources_look_away(lane);
    latest.number = 0;
}

/* One kernel launch, around the driver's call. */
struct attempt {
    struct cw_handed handed;
    CUstream stream;
    unsigned count;
    struct cw_pointer pointers[CW_POINTERS_MAX];
};

static void begin(struct attempt *attempt, CUfunction kernel, CUstream stream, void **values,
                  void **extra)
{
    attempt->stream = cw_explicit_stream(stream);
    attempt->handed.launch = latest.number = 0;
    if (!cw_process.watching || cw_is_capturing((uint64_t)attempt->stream))
        return;
    attempt->handed = (struct cw_handed){cw_kernel_of(kernel), 0, cw_launch_stack(cw_above, kernel),
                                         cw_thread.named ? cw_thread.named : cw_above->call};
    attempt->count = cw_kernel_pointers(attempt->handed.kernel, values, extra, attempt->pointers);
    latest.reaches_host = cw_launch_begin(&attempt->handed, attempt->pointers, attempt->count);
    latest.number = attempt->handed.launch;
    cw_zones_let_dry();
}

static CUresult end(const struct attempt *attempt, CUresult status)
{
    uint64_t number = attempt->handed.launch;
    if (!number)
        return status;
    cw_launches_end(number, number, attempt->stream, status);
    for (unsigned i = 0; cw_process.options.check_each_launch && !status && i < attempt->count; i++)
        cw_zones_check_launch(attempt->pointers[i].address, &attempt->handed, attempt->stream);
    if (status)
        latest.number = 0;
    return status;
}

#define SHAPE                                                                              \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
        unsigned block_z, unsigned shared_bytes
#define THE_SHAPE grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes

static CUresult plain(CUfunction kernel, SHAPE, CUstream stream, void **values, void **extra)
{
    struct attempt attempt;
    begin(&attempt, kernel, stream, values, extra);
    return end(&attempt, CW_REAL(plain)(kernel, THE_SHAPE, stream, values, extra));
}

static CUresult cooperative(CUfunction kernel, SHAPE, CUstream stream, void **values)
{
    struct attempt attempt;
    begin(&attempt, kernel, stream, values, NULL);
    return end(&attempt, CW_REAL(cooperative)(kernel, THE_SHAPE, stream, values));
}

static CUresult configured(const CUlaunchConfig *config, CUfunction kernel, void **values,
                           void **extra)
{
    struct attempt attempt;
    begin(&attempt, kernel, config ? config->hStream : NULL, values, extra);
    return end(&attempt, CW_REAL(configured)(config, kernel, values, extra));
}

static CUresult unload(void *module)
{
    cw_kernels_forget();
    CUresult status = CW_REAL(unload)(module);
    cw_kernels_forget();
    return status;
}

void cw_stand_beneath_launches(void)
{
    CW_STAND_BENEATH(cuLaunchKernel, plain);
    CW_STAND_BENEATH(cuLaunchCooperativeKernel, cooperative);
    CW_STAND_BENEATH(cuLaunchKernelEx, configured);
    CW_STAND_BENEATH(cuModuleUnload, unload);
    CW_STAND_BENEATH(cuLibraryUnload, unload);
}
