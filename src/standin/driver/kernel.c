// What can be asked and told about a kernel.
#include "standin/driver/library.h"

struct declaration {
    struct cuwarden_standin_kernel kernel;
    UT_hash_handle hh;
    char name[];
};

static struct declaration *declarations;

int cuwarden_standin_declare_kernel(const struct cuwarden_standin_kernel *kernel)
{
    REQUIRE(kernel && kernel->name && kernel->parameter_count <= COUNT(kernel->parameters));
    size_t length = strlen(kernel->name);
    struct declaration *fresh = calloc(1, sizeof *fresh + length + 1), *known;
    ALLOCATED(fresh);
    fresh->kernel = *kernel;
    memcpy(fresh->name, kernel->name, length + 1);
    // This may come before cuInit, so it takes the lock itself.
    pthread_mutex_lock(&cw_lock);
    HASH_FIND_STR(declarations, kernel->name, known);
    if (!known)
        HASH_ADD_KEYPTR(hh, declarations, fresh->name, length, fresh);
    pthread_mutex_unlock(&cw_lock);
    if (known)
        free(fresh);
    return known ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
}

const struct cuwarden_standin_kernel *cw_declaration(CUkernel kernel)
{
    static const struct cuwarden_standin_kernel undeclared;
    struct declaration *found = NULL;
    if (declarations)
        HASH_FIND_STR(declarations, kernel->name, found);
    return found ? &found->kernel : &undeclared;
}

// An entry point that checks `handle`, and then yields an expression of it as `kernel`.
#define ABOUT_KERNEL(name, parameters, result) \
    ENTRY(name, UNPACK parameters)             \
    {                                          \
        ENTER(NEEDS_OWN_THREAD);               \
        CUkernel kernel = (CUkernel)handle;    \
        REQUIRE_HANDLE(kernel, CW_KERNEL);     \
        return result;                         \
    }

static int get_parameter(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    const struct cuwarden_standin_kernel *declared = cw_declaration(kernel);
    REQUIRE(index < declared->parameter_count);
    PUT(size, declared->parameters[index].size);
    return ANSWER(offset, declared->parameters[index].offset);
}

static int get_attribute(CUkernel kernel, CUfunction_attribute attribute, int *value)
{
    REQUIRE(attribute < CU_FUNC_ATTRIBUTE_MAX);
    return ANSWER(value, kernel->attributes[attribute]);
}

static int set_attribute(CUkernel kernel, CUfunction_attribute attribute, int value)
{
    REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
            attribute < CU_FUNC_ATTRIBUTE_MAX);
    REQUIRE(value <= cw_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
    kernel->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

static int count_blocks(int *blocks, int block_size, size_t shared)
{
    REQUIRE(block_size > 0);
    size_t by_threads =
        cw_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / block_size;
    size_t by_memory = cw_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) /
                       cw_at_least_one(shared);
    return ANSWER(blocks,
                  (int)cw_smaller(cw_smaller(by_threads, by_memory),
                                  cw_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)));
}

static int suggest_blocks(int *grid, int *block_size, size_t shared, int limit)
{
    TRY(ANSWER(block_size, limit > 0 && limit < 1024 ? limit : 1024));
    TRY(count_blocks(grid, *block_size, shared));
    *grid *= cw_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    return CUDA_SUCCESS;
}

ABOUT_KERNEL(cuKernelGetName, (const char **text, CUkernel handle), ANSWER(text, kernel->name))
ABOUT_KERNEL(cuFuncGetName, (const char **text, CUfunction handle), ANSWER(text, kernel->name))
ABOUT_KERNEL(cuKernelGetFunction, (CUfunction * function, CUkernel handle),
             ANSWER(function, (CUfunction)kernel))
ABOUT_KERNEL(cuKernelGetLibrary, (CUlibrary * library, CUkernel handle),
             ANSWER(library, kernel->library))
ABOUT_KERNEL(cuFuncGetModule, (CUmodule * module, CUfunction handle),
             ANSWER(module, (CUmodule)kernel->library))
ABOUT_KERNEL(cuKernelGetParamInfo, (CUkernel handle, size_t index, size_t *offset, size_t *size),
             get_parameter(kernel, index, offset, size))
ABOUT_KERNEL(cuFuncGetParamInfo, (CUfunction handle, size_t index, size_t *offset, size_t *size),
             get_parameter(kernel, index, offset, size))
ABOUT_KERNEL(cuKernelGetAttribute,
             (int *value, CUfunction_attribute attribute, CUkernel handle, UNUSED CUdevice device),
             get_attribute(kernel, attribute, value))
ABOUT_KERNEL(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction handle),
             get_attribute(kernel, attribute, value))
ABOUT_KERNEL(cuKernelSetAttribute,
             (CUfunction_attribute attribute, int value, CUkernel handle, UNUSED CUdevice device),
             set_attribute(kernel, attribute, value))
ABOUT_KERNEL(cuFuncSetAttribute, (CUfunction handle, CUfunction_attribute attribute, int value),
             set_attribute(kernel, attribute, value))
ABOUT_KERNEL(cuKernelSetCacheConfig,
             (CUkernel handle, UNUSED CUfunc_cache config, UNUSED CUdevice device), CUDA_SUCCESS)
ABOUT_KERNEL(cuFuncSetCacheConfig, (CUfunction handle, UNUSED CUfunc_cache config), CUDA_SUCCESS)
ABOUT_KERNEL(cuFuncLoad, (CUfunction handle), CUDA_SUCCESS)
ABOUT_KERNEL(cuFuncIsLoaded, (CUfunctionLoadingState * state, CUfunction handle),
             ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED))
ABOUT_KERNEL(cuOccupancyMaxActiveBlocksPerMultiprocessor,
             (int *blocks, CUfunction handle, int block_size, size_t shared),
             count_blocks(blocks, block_size, shared))
ABOUT_KERNEL(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
             (int *blocks, CUfunction handle, int block_size, size_t shared, UNUSED unsigned flags),
             count_blocks(blocks, block_size, shared))
ABOUT_KERNEL(cuOccupancyMaxPotentialBlockSize,
             (int *grid, int *block_size, CUfunction handle, UNUSED CUoccupancyB2DSize shared_for,
              size_t shared, int limit),
             suggest_blocks(grid, block_size, shared, limit))
