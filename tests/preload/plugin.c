/* A library that is opened RTLD_LOCAL and brings its own runtime, as a Python extension does. */
#include <cuda_runtime_api.h>
#include <stdio.h>

void overrun(void)
{
    void *block;
    int version;
    cudaRuntimeGetVersion(&version);
    cudaMalloc(&block, 100);
    cudaMemset(block, 0, 101);
    /* Each runtime has its own last error, so this tells whether the right one was called. */
    printf("runtime %d: %d\n", version / 1000, cudaGetLastError());
    cudaFree(block);
}
