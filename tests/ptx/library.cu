// Kernels of Thrust and CUB.
#include <cub/device/device_scan.cuh>
#include <thrust/device_ptr.h>
#include <thrust/transform.h>

void use(thrust::device_ptr<float> data, void *scratch, size_t bytes, int count)
{
    thrust::transform(data, data + count, data, [] __device__(float x) { return x * x; });
    cub::DeviceScan::InclusiveSum(scratch, bytes, data.get(), data.get(), count);
}
