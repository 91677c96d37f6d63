// Libraries and modules. Their code is not read: any kernel name is found, and the only variables
// are those that the stand-in's runtime lists.
#include <unistd.h>

#include "standin/driver/library.h"
#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

// A variable's memory in one life of one context.
struct instance {
    const struct cw_image_variable *variable;
    uint64_t context, block;
    CUdeviceptr address;
    struct instance *next;
};

struct CUlib_st {
    struct cw_object object;
    const struct cw_image *image; // null unless it came from the stand-in's runtime
    CUkernel kernels;
    struct instance *instances;
};

static struct cw_standin_block *block_of(const struct instance *instance)
{
    struct cw_standin_block *block = cw_live_block_from(instance->address);
    return block && block->id == instance->block ? block : NULL;
}

static void destroy_library(void *object)
{
    CUlibrary library = object;
    CUkernel kernel = library->kernels;
    HASH_CLEAR(hh, library->kernels);
    while (kernel) {
        CUkernel next = kernel->hh.next;
        free(kernel->name);
        cw_object_delete(kernel);
        kernel = next;
    }
    while (library->instances) {
        struct instance *instance = library->instances;
        library->instances = instance->next;
        if (block_of(instance))
            cw_block_free(block_of(instance));
        free(instance);
    }
    cw_object_delete(library);
}

static int load(void *handle, const char *code, bool in_context)
{
    ENTER(in_context ? NEEDS_CONTEXT : NEEDS_OWN_THREAD);
    REQUIRE(handle && code);
    CUlibrary library = cw_object_new(sizeof *library, CW_LIBRARY,
                                      in_context ? cw_thread.context : NULL, destroy_library);
    ALLOCATED(library);
    if (!strncmp(code, CW_IMAGE_MAGIC, sizeof CW_IMAGE_MAGIC))
        library->image = (const void *)code;
    memcpy(handle, &library, sizeof(CUlibrary));
    return CUDA_SUCCESS;
}

static int load_file(void *handle, const char *path, bool in_context)
{
    REQUIRE(path);
    REQUIRE_OR(!access(path, R_OK), CUDA_ERROR_FILE_NOT_FOUND);
    return load(handle, "", in_context);
}

#define JIT_OPTIONS                                                                \
    UNUSED CUjit_option *jit, UNUSED void **jit_values, UNUSED unsigned jit_count, \
        UNUSED CUlibraryOption *options, UNUSED void **values, UNUSED unsigned count

ENTRY(cuLibraryLoadData, CUlibrary *library, const void *code, JIT_OPTIONS)
{
    return load(library, code, false);
}

ENTRY(cuLibraryLoadFromFile, CUlibrary *library, const char *path, JIT_OPTIONS)
{
    return load_file(library, path, false);
}

ENTRY(cuModuleLoad, CUmodule *module, const char *path)
{
    return load_file(module, path, true);
}

ENTRY(cuModuleLoadData, CUmodule *module, const void *code)
{
    return load(module, code, true);
}

ENTRY(cuModuleLoadFatBinary, CUmodule *module, const void *code)
{
    return load(module, code, true);
}

ENTRY(cuModuleLoadDataEx, CUmodule *module, const void *code, UNUSED unsigned count,
      UNUSED CUjit_option *options, UNUSED void **values)
{
    return load(module, code, true);
}

ENTRY(cuLibraryUnload, CUlibrary library)
{
    ENTER(NEEDS_OWN_THREAD);
    cw_wait_for_context(cw_thread.context);
    REQUIRE_HANDLE(library, CW_LIBRARY);
    destroy_library(library);
    return CUDA_SUCCESS;
}

ENTRY(cuModuleUnload, CUmodule module)
{
    return cuLibraryUnload((CUlibrary)module);
}

ENTRY(cuLibraryGetModule, CUmodule *module, CUlibrary library)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_HANDLE(library, CW_LIBRARY);
    return ANSWER(module, (CUmodule)library);
}

ENTRY(cuModuleGetLoadingMode, CUmoduleLoadingMode *mode)
{
    return ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

static CUkernel new_kernel(CUlibrary library, const char *name)
{
    static const int attributes[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = 32,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = 90,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = 90,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 49152,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = -1,
    };
    char *own_name = strdup(name);
    CUkernel kernel = own_name ? cw_object_new(sizeof *kernel, CW_KERNEL, NULL, NULL) : NULL;
    if (!kernel) {
        free(own_name);
        return NULL;
    }
    kernel->library = library;
    kernel->name = own_name;
    memcpy(kernel->attributes, attributes, sizeof attributes);
    HASH_ADD_KEYPTR(hh, library->kernels, own_name, strlen(own_name), kernel);
    return kernel;
}

ENTRY(cuLibraryGetKernel, CUkernel *kernel, CUlibrary library, const char *name)
{
    ENTER(NEEDS_OWN_THREAD);
    REQUIRE(kernel && name);
    REQUIRE_HANDLE(library, CW_LIBRARY);
    HASH_FIND_STR(library->kernels, name, *kernel);
    if (!*kernel)
        *kernel = new_kernel(library, name);
    ALLOCATED(*kernel);
    return CUDA_SUCCESS;
}

ENTRY(cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name)
{
    CUkernel kernel;
    TRY(cuLibraryGetKernel(&kernel, (CUlibrary)module, name));
    return ANSWER(function, (CUfunction)kernel);
}

static int place_variable(CUlibrary library, const struct cw_image_variable *variable,
                          CUdeviceptr *address)
{
    // A managed variable is the same for every context, and outlives them.
    CUdevice device = cw_thread.context->device;
    CUcontext context = variable->managed ? NULL : cw_thread.context;
    uint64_t life = context ? context->id : 0;
    for (const struct instance *instance = library->instances; instance;
         instance = instance->next) {
        if (instance->variable == variable && instance->context == life) {
            PUT(address, instance->address);
            return CUDA_SUCCESS;
        }
    }
    struct cw_standin_block *block;
    struct instance *instance = malloc(sizeof *instance);
    if (!instance || cw_block_new(context ? CW_VARIABLE : CW_MANAGED_VARIABLE, device, context,
                                  cw_at_least_one(variable->size), &block)) {
        free(instance);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (block->size <= CW_GRANULE) // a larger block is always fresh
        memset(cw_view((void *)block->base), 0, block->size);
    *instance = (struct instance){variable, life, block->id, block->base, library->instances};
    library->instances = instance;
    PUT(address, block->base);
    return CUDA_SUCCESS;
}

ENTRY(cuLibraryGetGlobal, CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(name && (address || size));
    REQUIRE_HANDLE(library, CW_LIBRARY);
    if (!library->image)
        return LACKING("the variables of a module that is loaded at run time");
    const struct cw_image_variable *variable = library->image->variables;
    while (variable && strcmp(variable->name, name) != 0)
        variable = variable->next;
    REQUIRE_OR(variable, CUDA_ERROR_NOT_FOUND);
    PUT(size, variable->size);
    return place_variable(library, variable, address);
}

ENTRY(cuLibraryGetManaged, CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    return cuLibraryGetGlobal(address, size, library, name);
}

ENTRY(cuModuleGetGlobal_v2, CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    return cuLibraryGetGlobal(address, size, (CUlibrary)module, name);
}
