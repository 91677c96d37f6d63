/* Entry points of CUDA 13.2, made of the stand-in's older ones, which it reaches past the hooks. */
#include <cuda.h>
#include <dlfcn.h>

static void *unhooked(const char *symbol)
{
    void *(*look_up)(void *, const char *) =
        dlvsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym", "GLIBC_2.2.5");
    return look_up(dlopen("libcuda.so.1", RTLD_LAZY), symbol);
}

CUresult host_function(CUstream stream, CUhostFn function, void *data,
                       unsigned mode) __asm__("cuLaunchHostFunc_v2");
CUresult host_function(CUstream stream, CUhostFn function, void *data, unsigned mode)
{
    (void)mode;
    return ((__typeof__(cuLaunchHostFunc) *)unhooked("cuLaunchHostFunc"))(stream, function, data);
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes,
              CUstream stream) __asm__("cuMemcpyWithAttributesAsync");
CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes,
              CUstream stream)
{
    (void)attributes;
    return ((__typeof__(cuMemcpyAsync) *)unhooked("cuMemcpyAsync"))(to, from, bytes, stream);
}
