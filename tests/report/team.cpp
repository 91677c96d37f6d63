// A program with old leaks. The tests edit it where the capitals are.
#include <cuda_runtime_api.h>

static char host[4096];

// MOVE

static void *take(size_t bytes)
{
    void *block = nullptr;
    cudaMalloc(&block, bytes);
    return block;
}

static void upload(void *block)
{
    cudaMemcpy(block, host, 1000, cudaMemcpyHostToDevice);
}

int main()
{
    // MOVE
    void *weights = take(4096);
    // NEW
    void *biases = take(4096);
    upload(weights);
    upload(biases);
}
