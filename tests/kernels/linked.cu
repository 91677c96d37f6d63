// With linked_part.cu, under -rdc.
#include "kit.h"

extern __device__ int calls;
__device__ void store_counted(int *out, int index);

static __global__ void store_all(int *out)
{
    store_counted(out, rank());
}

SCENARIO(in_another_file)
{
    Array<int> out(32 - bug, 0);
    int counted;
    store_all<<<1, 32>>>(out);
    OK(cudaMemcpyFromSymbol(&counted, calls, sizeof counted));
    EXPECT(out.at(30) == 1 && counted == 32);
}
