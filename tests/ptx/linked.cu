// With -rdc, and built twice: once as the kernel's unit and once with -DCALLEE as its function's.
// The program hands the wrapper that nvcc registers to the library, and prints the kernel's twin.
static __device__ __noinline__ int own(int *p)
{
    return p[threadIdx.x];
}

#ifdef CALLEE
__device__ int counts[4];

__device__ int callee(int *p, int depth)
{
    return depth ? own(p) + counts[depth] : 1;
}
#else
#include <cstdio>
#include <cstdlib>

extern "C" {
#include "ptx/ptx.h"
}

extern __device__ int counts[4];
__device__ int callee(int *p, int depth);

extern "C" __global__ void caller(int *p, int depth)
{
    counts[0] = own(p) + callee(p, depth);
}

extern "C" void **__wrap___cudaRegisterFatBinary(void *wrapper)
{
    cw_ptx_failure failure;
    cw_ptx_image image = {wrapper, cuwarden_ptx.image_size(wrapper)};
    cw_ptx_request request = {"caller"};
    cw_ptx_module *module = cuwarden_ptx.open(&image, 1, 90, &failure);
    cw_ptx_twin *twin = module ? cuwarden_ptx.make_twin(module, &request, &failure) : nullptr;
    printf("// %u variables\n%s", twin ? twin->variable_count : 0,
           twin ? twin->text : failure.detail);
    fflush(stdout);
    _Exit(!twin);
}

int main()
{
    return 2;
}
#endif
