#include <cuda_runtime_api.h>

int main()
{
    void *block = nullptr;
    char host[64] = {};
    return cudaMalloc(&block, sizeof host) ||
           cudaMemcpy(block, host, sizeof host, cudaMemcpyHostToDevice) || cudaFree(block);
}
