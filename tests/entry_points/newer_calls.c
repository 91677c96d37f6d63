/* Orders its work and writes its block through newer_driver.c; with an argument, it does neither.
 */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <semaphore.h>

CUresult host_function(CUstream stream, CUhostFn function, void *data,
                       unsigned mode) __asm__("cuLaunchHostFunc_v2");
CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes,
              CUstream stream) __asm__("cuMemcpyWithAttributesAsync");

static void post(void *semaphore)
{
    sem_post(semaphore);
}

int main(int argc, char **argv)
{
    (void)argv;
    static char host[4096];
    void *block;
    cudaStream_t first, second;
    sem_t done;
    sem_init(&done, 0, 0);
    cudaMalloc(&block, sizeof host);
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    if (argc == 1)
        copy((CUdeviceptr)block, (CUdeviceptr)host, sizeof host, &attributes, first);
    cudaMemcpyAsync(host, block, sizeof host, cudaMemcpyDefault, first);
    cudaMemsetAsync(block, 0, sizeof host, first);
    if (argc == 1 && !host_function(first, post, &done, 0))
        sem_wait(&done);
    cudaMemsetAsync(block, 1, sizeof host, second);
    return cudaFree(block);
}
