// An ordinary program with varied kernels. For each it prints its name, its median time in
// microseconds, and a hash of its result. The one argument is the number of timed runs.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <functional>
#include <mma.h>
#include <string_view>
#include <vector>

static int runs = 21;
static cudaStream_t stream;
static std::vector<void *> blocks;

static void require(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

template <class T, class Make> static T *upload(size_t count, Make make)
{
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (T)make(i);
    T *block;
    require(cudaMalloc(&block, count * sizeof(T)));
    require(cudaMemcpy(block, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    blocks.push_back(block);
    return block;
}

static uint32_t scramble(size_t i)
{
    uint64_t x = (i + 1) * 0x9e3779b97f4a7c15;
    return (uint32_t)((x ^ x >> 29) * 0xbf58476d1ce4e5b9 >> 32);
}

template <class T = float> static T *noise(size_t count)
{
    return upload<T>(count, [](size_t i) { return (float)(scramble(i) % 2001) / 1000 - 1; });
}

template <class T = float> static T *zeros(size_t count)
{
    return upload<T>(count, [](size_t) { return 0; });
}

static size_t hash_of(const void *result, size_t bytes)
{
    std::vector<char> copy(bytes);
    require(cudaStreamSynchronize(stream));
    require(cudaMemcpy(copy.data(), result, bytes, cudaMemcpyDeviceToHost));
    return std::hash<std::string_view>()({copy.data(), bytes});
}

// Keeps the device busy while the host queues what is timed.
__global__ void delay()
{
    for (long long start = clock64(); clock64() - start < 400000;)
        ;
}

static float median_time(const std::function<void()> &launch)
{
    cudaEvent_t start, stop;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&stop));
    std::vector<float> times(runs);
    for (float &time : times) {
        delay<<<1, 1, 0, stream>>>();
        require(cudaEventRecord(start, stream));
        launch();
        require(cudaEventRecord(stop, stream));
        require(cudaEventSynchronize(stop));
        require(cudaEventElapsedTime(&time, start, stop));
    }
    require(cudaEventDestroy(start));
    require(cudaEventDestroy(stop));
    std::sort(times.begin(), times.end());
    return 1000 * times[runs / 2];
}

template <class T>
static void measure(const char *name, T *result, size_t count, const std::function<void()> &launch)
{
    require(cudaDeviceSynchronize());
    launch();
    require(cudaGetLastError());
    size_t hash = hash_of(result, count * sizeof(T));
    printf("%s %.1f %016zx\n", name, median_time(launch), hash);
    for (void *block : blocks)
        require(cudaFree(block));
    blocks.clear();
}

#include "kernels.cuh"

static void streaming()
{
    const int count = 1 << 24, side = 4096, grid = count / 256;
    float *x = noise(count), *y = noise(count);
    measure("saxpy", y, count, [=] { saxpy<<<grid, 256, 0, stream>>>(0.5f, x, y, count); });
    int *index = upload<int>(count, [](size_t i) { return scramble(i) % count; });
    x = noise(count), y = zeros(count);
    measure("gather", y, count, [=] { gather<<<grid, 256, 0, stream>>>(x, index, y, count); });
    x = noise(count), y = zeros(1024);
    measure("reduction", y, 1024, [=] { reduction<<<1024, 256, 1024, stream>>>(x, y, count); });
    x = noise(count), y = zeros(count);
    measure("transpose", y, count,
            [=] { transpose<<<dim3(side / 32, side / 32), dim3(32, 8), 0, stream>>>(x, y, side); });
    x = noise(count), y = zeros(count);
    measure("stencil", y, count,
            [=] { stencil<<<dim3(side / 32, side / 8), dim3(32, 8), 0, stream>>>(x, y, side); });
    unsigned *keys = upload<unsigned>(count, scramble), *bins = zeros<unsigned>(256);
    measure("histogram", bins, 256,
            [=] { histogram<<<1024, 256, 0, stream>>>(keys, bins, count); });
}

static void irregular()
{
    const int rows = 1 << 19, per_row = 16, lists = 256, length = 1 << 16;
    int *starts = upload<int>(rows + 1, [](size_t i) { return i * per_row; });
    int *columns = upload<int>(rows * per_row,
                               [](size_t i) { return (i / per_row + scramble(i) % 512) % rows; });
    float *values = noise(rows * per_row), *x = noise(rows), *y = zeros(rows);
    measure("sparse-matvec", y, rows,
            [=] { sparse_matvec<<<rows / 256, 256, 0, stream>>>(starts, columns, values, x, y); });
    std::vector<float *> pointers(lists);
    for (float *&pointer : pointers)
        pointer = noise(length);
    float **table = upload<float *>(lists, [&](size_t i) { return pointers[i]; });
    measure("pointer-table", pointers[7], length,
            [=] { scale_each<<<dim3(16, lists), 256, 0, stream>>>(table, length); });
}

static void arithmetic()
{
    const int n = 1024, large = 2048, bodies = 1 << 15;
    const dim3 grid(n / 16, n / 16), block(16, 16);
    float *a = noise(n * n), *b = noise(n * n), *c = zeros(n * n);
    measure("naive-matmul", c, n * n,
            [=] { naive_matmul<<<grid, block, 0, stream>>>(a, b, c, n); });
    a = noise(n * n), b = noise(n * n), c = zeros(n * n);
    measure("tiled-matmul", c, n * n,
            [=] { tiled_matmul<<<grid, block, 0, stream>>>(a, b, c, n); });
    half *p = noise<half>(large * large), *q = noise<half>(large * large);
    c = zeros(large * large);
    measure("wmma-matmul", c, large * large,
            [=] { wmma_matmul<<<dim3(large / 16, large / 64), 128, 0, stream>>>(p, q, c, large); });
    a = noise(4 * bodies), c = zeros(4 * bodies);
    measure("n-body", c, 4 * bodies,
            [=] { n_body<<<bodies / 256, 256, 0, stream>>>((float4 *)a, (float4 *)c, bodies); });
    a = noise(large * large), c = zeros(large * large);
    measure("convolution", c, large * large, [=] {
        convolution<<<dim3(large / 32, large / 8), dim3(32, 8), 0, stream>>>(a, c, large);
    });
}

template <class Call> static void measure_cub(const char *name, size_t results, Call call)
{
    const int count = 1 << 24;
    unsigned *in = upload<unsigned>(count, scramble), *out = zeros<unsigned>(count);
    size_t bytes = 0;
    require(call(nullptr, bytes, in, out, count));
    void *scratch = zeros<char>(bytes);
    measure(name, out, results, [&] { require(call(scratch, bytes, in, out, count)); });
}

struct Less {
    __device__ bool operator()(unsigned a, unsigned b) const
    {
        return a < b;
    }
};

static void library()
{
    measure_cub("cub-reduce", 1, [](void *scratch, size_t &bytes, auto in, auto out, int count) {
        return cub::DeviceReduce::Sum(scratch, bytes, in, out, count, stream);
    });
    measure_cub("cub-scan", 1 << 24,
                [](void *scratch, size_t &bytes, auto in, auto out, int count) {
                    return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count, stream);
                });
    measure_cub(
        "cub-sort", 1 << 24, [](void *scratch, size_t &bytes, auto in, auto out, int count) {
            return cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, count, 0, 32, stream);
        });
    measure_cub("cub-merge-sort", 1 << 24,
                [](void *scratch, size_t &bytes, auto in, auto out, int count) {
                    return cub::DeviceMergeSort::SortKeysCopy(scratch, bytes, in, out, count,
                                                              Less(), stream);
                });
}

int main(int argc, char **argv)
{
    if (argc > 1)
        runs = std::max(1, atoi(argv[1]));
    require(cudaStreamCreate(&stream));
    streaming();
    irregular();
    arithmetic();
    library();
    require(cudaStreamDestroy(stream));
}
