__device__ int calls;

__device__ void store_counted(int *out, int index)
{
    atomicAdd(&calls, 1);
    out[index] = 1; // at: in_another_file
}
