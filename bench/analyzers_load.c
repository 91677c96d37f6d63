/* Makes about the given number of memory calls, with 1,000 blocks of changing sizes live. */
#include <cuda_runtime_api.h>
#include <stdlib.h>

enum {
    BLOCKS = 1000,
    CALLS_A_STEP = 5
};

int main(int argc, char **argv)
{
    static void *blocks[BLOCKS];
    static char host[256];
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) / CALLS_A_STEP : 0;
    unsigned dice = 1;
    int failed = 0;
    for (long step = 0; step < steps && !failed; step++) {
        void **block = &blocks[rand_r(&dice) % BLOCKS];
        failed = cudaFree(*block) || cudaMalloc(block, sizeof host + rand_r(&dice) % 4096) ||
                 cudaMemset(*block, 0, sizeof host) ||
                 cudaMemcpyAsync(*block, host, sizeof host, cudaMemcpyHostToDevice, 0) ||
                 cudaMemcpy(host, *block, sizeof host, cudaMemcpyDeviceToHost);
    }
    for (int i = 0; i < BLOCKS; i++)
        failed |= (int)cudaFree(blocks[i]);
    return failed;
}
