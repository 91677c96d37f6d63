// Kernel launches. They are checked and ordered, and run nothing but a declared body.
#include "standin/driver/library.h"
#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

typedef CUDA_KERNEL_NODE_PARAMS_v3 launch_t;

static CUkernel kernel_of(const launch_t *launch)
{
    return launch->func ? (CUkernel)launch->func : launch->kern;
}

static bool is_within(unsigned size, CUdevice_attribute limit)
{
    return size && size <= (unsigned)cw_attribute(limit);
}

static char *packed_arguments(const launch_t *launch)
{
    for (void **extra = launch->extra; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            return extra[1];
    return NULL;
}

int cw_launch_check(const launch_t *launch)
{
    CUkernel kernel = kernel_of(launch);
    REQUIRE_HANDLE(kernel, CW_KERNEL);
    REQUIRE(is_within(launch->gridDimX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) &&
            is_within(launch->gridDimY, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y) &&
            is_within(launch->gridDimZ, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z));
    REQUIRE(is_within(launch->blockDimX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) &&
            is_within(launch->blockDimY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y) &&
            is_within(launch->blockDimZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
    REQUIRE(is_within(launch->blockDimX * launch->blockDimY * launch->blockDimZ,
                      CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    REQUIRE(launch->sharedMemBytes <=
            (unsigned)kernel->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]);
    REQUIRE(!launch->kernelParams || !launch->extra);
    REQUIRE(launch->kernelParams || packed_arguments(launch) ||
            !cw_declaration(kernel)->parameter_count);
    return CUDA_SUCCESS;
}

static void *argument(const launch_t *launch, const struct cuwarden_standin_kernel *declared,
                      size_t index)
{
    return launch->kernelParams ? launch->kernelParams[index]
                                : packed_arguments(launch) + declared->parameters[index].offset;
}

// The copy is one allocation: the pointers, and then the values in their declared layout.
int cw_launch_retain(launch_t *launch)
{
    CUkernel kernel = kernel_of(launch);
    REQUIRE_HANDLE(kernel, CW_KERNEL);
    const struct cuwarden_standin_kernel *declared = cw_declaration(kernel);
    size_t size = 0;
    for (size_t i = 0; i < declared->parameter_count; i++)
        if (size < declared->parameters[i].offset + declared->parameters[i].size)
            size = declared->parameters[i].offset + declared->parameters[i].size;
    void **pointers = calloc(1, COUNT(declared->parameters) * sizeof(void *) + size);
    ALLOCATED(pointers);
    char *values = (char *)(pointers + COUNT(declared->parameters));
    for (size_t i = 0; i < declared->parameter_count; i++) {
        const void *value = argument(launch, declared, i); // null if it was declared too late
        pointers[i] = values + declared->parameters[i].offset;
        if (value)
            memcpy(pointers[i], value, declared->parameters[i].size);
    }
    launch->func = (CUfunction)kernel;
    launch->kernelParams = pointers;
    launch->extra = NULL;
    return CUDA_SUCCESS;
}

int cw_launch_run(const launch_t *launch)
{
    REQUIRE_OR(cw_is(kernel_of(launch), CW_KERNEL), CUDA_ERROR_LAUNCH_FAILED);
    const struct cuwarden_standin_kernel *declared = cw_declaration(kernel_of(launch));
    if (!declared->body)
        return CUDA_SUCCESS;
    void *arguments[COUNT(declared->parameters)];
    for (size_t i = 0; i < declared->parameter_count; i++)
        arguments[i] = argument(launch, declared, i);
    return declared->body(arguments, cw_view);
}

static int submit(CUstream stream, launch_t launch)
{
    TRY(cw_stream_for_work(stream, &stream));
    launch.ctx = stream->object.context;
    return cw_submit(stream, &(cw_work){.type = CU_GRAPH_NODE_TYPE_KERNEL, .kernel = launch});
}

static int submit_configured(const CUlaunchConfig *config, CUfunction function, void **arguments,
                             void **extra)
{
    REQUIRE(config);
    return submit(config->hStream,
                  (launch_t){function, config->gridDimX, config->gridDimY, config->gridDimZ,
                             config->blockDimX, config->blockDimY, config->blockDimZ,
                             config->sharedMemBytes, arguments, extra, NULL, NULL});
}

#define SHAPE                                                                                 \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **arguments
#define SUBMIT(extra)                                                                              \
    submit(stream, (launch_t){function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, \
                              arguments, extra, NULL, NULL})

PTSZ(cuLaunchKernel, (SHAPE, void **extra), SUBMIT(extra))
PTSZ(cuLaunchCooperativeKernel, (SHAPE), SUBMIT(NULL))
PTSZ(cuLaunchKernelEx,
     (const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra),
     submit_configured(config, function, arguments, extra))
