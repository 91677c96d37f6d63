// Prints how CUDA starts. With an argument, also makes a call that the stand-in lacks, twice.
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    (void)argv;
    printf("%s\n", cudaGetErrorName(cudaFree(NULL)));
    for (int i = 0; argc > 1 && i < 2; i++)
        printf("%s\n", cudaGetErrorName(cudaDestroyExternalMemory(NULL)));
    return 0;
}
