// Kernels and libraries.
#include "standin/runtime/runtime.h"

// The arguments of one <<<>>> launch may themselves launch kernels.
static _Thread_local struct {
    cudaLaunchConfig_t configs[16];
    size_t depth;
} pending;

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                            cudaStream_t stream)
{
    if (pending.depth == COUNT(pending.configs))
        return cw_finish(cudaErrorMemoryAllocation);
    pending.configs[pending.depth++] = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
    return 0;
}

EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                              cudaStream_t *stream)
{
    if (!pending.depth)
        return cw_finish(cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *config = &pending.configs[--pending.depth];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

// Finds the kernel for `function`, and then yields an expression of it.
#define WITH_KERNEL(result)                             \
    __extension__({                                     \
        CUkernel kernel = NULL;                         \
        int status = cw_find_kernel(function, &kernel); \
        status ? status : (int)(result);                \
    })
#define SHAPE(grid, block, shared)                                 \
    (grid).x, (grid).y, (grid).z, (block).x, (block).y, (block).z, \
        (unsigned)cw_smaller(shared, UINT32_MAX)
#define LAUNCH_PARAMETERS \
    dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream

static int launch(CUkernel kernel, LAUNCH_PARAMETERS)
{
    return DRIVER(cuLaunchKernel)((CUfunction)kernel, SHAPE(grid, block, shared), stream, arguments,
                                  NULL);
}

static int launch_configured(const cudaLaunchConfig_t *config, CUkernel kernel, void **arguments)
{
    REQUIRE(config);
    CUlaunchConfig own = {SHAPE(config->gridDim, config->blockDim, config->dynamicSmemBytes),
                          config->stream, AS(CUlaunchAttribute, config->attrs), config->numAttrs};
    return DRIVER(cuLaunchKernelEx)(&own, (CUfunction)kernel, arguments, NULL);
}

PTSZ(__cudaLaunchKernel, (cudaKernel_t kernel, LAUNCH_PARAMETERS),
     launch(kernel, grid, block, arguments, shared, stream))
PTSZ(cudaLaunchKernel, (const void *function, LAUNCH_PARAMETERS),
     WITH_KERNEL(launch(kernel, grid, block, arguments, shared, stream)))
PTSZ(cudaLaunchCooperativeKernel, (const void *function, LAUNCH_PARAMETERS),
     WITH_KERNEL(DRIVER(cuLaunchCooperativeKernel)((CUfunction)kernel, SHAPE(grid, block, shared),
                                                   stream, arguments)))
PTSZ(cudaLaunchKernelExC,
     (const cudaLaunchConfig_t *config, const void *function, void **arguments),
     WITH_KERNEL(launch_configured(config, kernel, arguments)))

static int get_attributes(struct cudaFuncAttributes *attributes, CUkernel kernel)
{
    int values[CU_FUNC_ATTRIBUTE_MAX];
    for (int i = 0; i < CU_FUNC_ATTRIBUTE_MAX; i++)
        TRY(DRIVER(cuFuncGetAttribute)(&values[i], (CUfunction_attribute)i, (CUfunction)kernel));
#define VALUE(name) values[CU_FUNC_ATTRIBUTE_##name]
    return ANSWER(attributes,
                  ((struct cudaFuncAttributes){
                      .maxThreadsPerBlock = VALUE(MAX_THREADS_PER_BLOCK),
                      .numRegs = VALUE(NUM_REGS),
                      .ptxVersion = VALUE(PTX_VERSION),
                      .binaryVersion = VALUE(BINARY_VERSION),
                      .maxDynamicSharedSizeBytes = VALUE(MAX_DYNAMIC_SHARED_SIZE_BYTES),
                      .preferredShmemCarveout = VALUE(PREFERRED_SHARED_MEMORY_CARVEOUT)}));
}

CALL_WITHOUT_CONTEXT(__cudaGetKernel, (cudaKernel_t * kernel, const void *function),
                     cw_find_kernel(function, kernel))
CALL(cudaGetKernel, (cudaKernel_t * kernel, const void *function), cw_find_kernel(function, kernel))
CALL(cudaGetFuncBySymbol, (cudaFunction_t * handle, const void *function),
     WITH_KERNEL(DRIVER(cuKernelGetFunction)(handle, kernel)))
CALL(cudaFuncGetAttributes, (struct cudaFuncAttributes * attributes, const void *function),
     WITH_KERNEL(get_attributes(attributes, kernel)))
CALL(cudaFuncSetAttribute, (const void *function, enum cudaFuncAttribute attribute, int value),
     WITH_KERNEL(DRIVER(cuFuncSetAttribute)((CUfunction)kernel, (CUfunction_attribute)attribute,
                                            value)))
CALL(cudaFuncSetCacheConfig, (const void *function, enum cudaFuncCache config),
     WITH_KERNEL(DRIVER(cuFuncSetCacheConfig)((CUfunction)kernel, (CUfunc_cache)config)))
CALL(cudaFuncGetName, (const char **name, const void *function),
     WITH_KERNEL(DRIVER(cuKernelGetName)(name, kernel)))
CALL(cudaFuncGetParamInfo, (const void *function, size_t index, size_t *offset, size_t *size),
     WITH_KERNEL(DRIVER(cuKernelGetParamInfo)(kernel, index, offset, size)))
CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
     (int *blocks, const void *function, int block_size, size_t shared, unsigned flags),
     WITH_KERNEL(DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)(
         blocks, (CUfunction)kernel, block_size, shared, flags)))
CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
     (int *blocks, const void *function, int block_size, size_t shared),
     cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, block_size, shared,
                                                            0))

#define JIT_PARAMETERS                                              \
    enum cudaJitOption *jit, void **jit_values, unsigned jit_count, \
        enum cudaLibraryOption *options, void **values, unsigned count
#define JIT_ARGUMENTS \
    AS(CUjit_option, jit), jit_values, jit_count, AS(CUlibraryOption, options), values, count
CALL(cudaLibraryLoadData, (cudaLibrary_t * library, const void *code, JIT_PARAMETERS),
     DRIVER(cuLibraryLoadData)(library, code, JIT_ARGUMENTS))
CALL(cudaLibraryLoadFromFile, (cudaLibrary_t * library, const char *path, JIT_PARAMETERS),
     DRIVER(cuLibraryLoadFromFile)(library, path, JIT_ARGUMENTS))
CALL(cudaLibraryUnload, (cudaLibrary_t library), DRIVER(cuLibraryUnload)(library))
CALL(cudaLibraryGetKernel, (cudaKernel_t * kernel, cudaLibrary_t library, const char *name),
     DRIVER(cuLibraryGetKernel)(kernel, library, name))
CALL(cudaLibraryGetGlobal, (void **address, size_t *size, cudaLibrary_t library, const char *name),
     DRIVER(cuLibraryGetGlobal)(AS(CUdeviceptr, address), size, library, name))
CALL(cudaKernelSetAttributeForDevice,
     (cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value, int device),
     DRIVER(cuKernelSetAttribute)((CUfunction_attribute)attribute, value, kernel, device))
