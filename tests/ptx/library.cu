// Kernels of Thrust and CUB.
#include <cub/device/device_radix_sort.cuh>
#include <thrust/device_ptr.h>
#include <thrust/transform.h>

void use(thrust::device_ptr<float> data, void *scratch, size_t bytes, int count)
{
    thrust::transform(data, data + count, data, [] __device__(float x) { return x * x; });
    unsigned *keys = (unsigned *)data.get();
    cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, keys + count, count);
}
