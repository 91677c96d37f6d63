// Correct programs that look wrong to a checker of accesses.
#include "kit.h"

#include <cooperative_groups.h>
#include <cuda/atomic>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

__global__ void set_at(int *base, long offset)
{
    base[offset + rank()] = 1;
}

SCENARIO(offset_to_another_block)
{
    Array<int> first(64, 0), second(64, 0);
    for (int turn = 0; turn < 3; turn++) {
        set_at<<<1, 64>>>(first, turn % 2 ? 0 : second.data - first.data);
        EXPECT(second.at(63) == 1);
    }
}

SCENARIO(biased_and_end_pointers)
{
    Array<int> block(64, 0);
    set_at<<<1, 64>>>(block.data - 100000, 100000);
    set_at<<<1, 64>>>(block.data + 64, -64);
    EXPECT(block.at(63) == 1);
}

__global__ void set_through(int **pointers)
{
    pointers[blockIdx.x][threadIdx.x] = 1;
}

SCENARIO(mapped_and_managed)
{
    int *managed, *mapped = (int *)pinned(256);
    OK(cudaMallocManaged(&managed, 256));
    OK(cudaHostRegister(host, 8192, cudaHostRegisterMapped));
    int *registered;
    OK(cudaHostGetDevicePointer((void **)&registered, host, 0));
    Array<int *> pointers({managed, mapped, registered});
    set_through<<<3, 64>>>(pointers);
    for (int *block : {managed, mapped, registered})
        set_at<<<1, 64>>>(block, 0);
    OK(cudaDeviceSynchronize());
    EXPECT(managed[63] == 1 && mapped[63] == 1 && ((int *)host)[63] == 1);
    OK(cudaHostUnregister(host));
    OK(cudaFree(managed));
    OK(cudaFreeHost(mapped));
}

SCENARIO(adjacent_mappings)
{
    OK(cudaFree(nullptr));
    CUdeviceptr base;
    CUmemAllocationProp where = {CU_MEM_ALLOCATION_TYPE_PINNED};
    where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    OK(cuMemAddressReserve(&base, 4 * MiB, 0, 0, 0));
    for (size_t at = 0; at < 4 * MiB; at += 2 * MiB) {
        CUmemGenericAllocationHandle memory;
        OK(cuMemCreate(&memory, 2 * MiB, &where, 0));
        OK(cuMemMap(base + at, 2 * MiB, 0, memory, 0));
        OK(cuMemRelease(memory));
    }
    OK(cuMemSetAccess(base, 4 * MiB, &access, 1));
    set_at<<<1024, 1024>>>((int *)base, 0);
    OK(cudaDeviceSynchronize());
    OK(cuMemUnmap(base, 2 * MiB));
    OK(cuMemUnmap(base + 2 * MiB, 2 * MiB));
    OK(cuMemAddressFree(base, 4 * MiB));
}

__global__ void allocate(int **out)
{
    *out = (int *)malloc(256);
}

__global__ void release(int **block, int *sum)
{
    *sum = (*block)[63];
    free(*block);
}

SCENARIO(heap_of_the_device)
{
    Array<int *> pointers(1, nullptr);
    Array<int> sum(1, 0);
    allocate<<<1, 1>>>(pointers);
    set_through<<<1, 64>>>(pointers);
    release<<<1, 1>>>(pointers, sum);
    EXPECT(sum.at(0) == 1);
}

SCENARIO(pool_blocks_in_flight)
{
    Stream stream;
    Array<int *> pointers(1, nullptr);
    for (int turn = 0; turn < 200; turn++) {
        int *block;
        OK(cudaMallocAsync(&block, 256, stream));
        OK(cudaMemcpyAsync(pointers, &block, sizeof block, H2D, stream));
        set_through<<<1, 64, 0, stream>>>(pointers);
        OK(cudaFreeAsync(block, stream));
    }
}

__global__ void meet(int *counter, int *out)
{
    if (!threadIdx.x)
        atomicAdd(counter, 1);
    cooperative_groups::this_grid().sync();
    out[rank()] = *counter;
}

SCENARIO(a_grid_that_fills_the_device)
{
    int each, processors;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, meet, 1024, 0));
    OK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    Array<int> counter(1, 0), out(1024 * each * processors, 0);
    void *values[] = {&counter.data, &out.data};
    OK(cudaLaunchCooperativeKernel((void *)meet, each * processors, 1024, values));
    EXPECT(out.at(0) == each * processors);
}

__global__ void await_flag(volatile int *flag, int *seen)
{
    for (long long start = clock64(); !*flag && clock64() - start < 30000000000;) {
    }
    *seen = *flag;
}

// With eager loading, or both loaded beforehand, the second may be launched while the first waits.
SCENARIO(kernels_that_wait_for_each_other)
{
    Array<int> flag(1, 0), seen(1, 0);
    Stream first, second;
    cudaFuncAttributes attributes;
    if (!getenv("CUDA_MODULE_LOADING"))
        OK(cudaFuncGetAttributes(&attributes, set));
    await_flag<<<1, 1, 0, first>>>(flag, seen);
    set<<<1, 1, 0, second>>>(flag, 1, 1);
    EXPECT(seen.at(0));
}

// One of the two tables follows a lone word, and is not aligned for loads of four at once.
__constant__ int first_table[8] = {1, 2, 3, 4, 5, 6, 7, 8}, lone_word = 9,
                 second_table[8] = {10, 20, 30, 40, 50, 60, 70, 80}, last_word = 90;

template <bool first> __global__ void sum_table(int *out)
{
    *out = first ? lone_word : last_word;
    for (int i = 0; i < 8; i++)
        *out += (i + 1) * (first ? first_table[i] : second_table[i]);
}

SCENARIO(constant_tables)
{
    Array<int> out(2, 0);
    sum_table<true><<<1, 1>>>(out);
    sum_table<false><<<1, 1>>>(out + 1);
    EXPECT(out.at(0) == 213 && out.at(1) == 2130);
}

SCENARIO(sort_and_scan)
{
    thrust::device_vector<int> values(100003);
    thrust::sequence(values.begin(), values.end(), 100003, -1);
    thrust::sort(values.begin(), values.end());
    thrust::inclusive_scan(values.begin(), values.begin() + 1000, values.begin());
    EXPECT(values[999] == 500500 && values[100002] == 100003);
}

// The compiler reads the seven weights as eight.
__global__ void weigh(float *out)
{
    extern __shared__ float weights[];
    if (threadIdx.x < 7)
        weights[threadIdx.x] = 1;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 7; i++)
        sum += weights[i] * (float)(i + 1);
    out[rank()] = sum;
}

SCENARIO(widened_loads)
{
    Array<float> out(32);
    weigh<<<1, 32, 7 * sizeof(float)>>>(out);
    EXPECT(out.at(31) == 28);
}

__global__ void count_narrowly(char *counts)
{
    __shared__ short total;
    if (!threadIdx.x)
        total = 0;
    __syncthreads();
    cuda::atomic_ref<short, cuda::thread_scope_block>(total).fetch_add(1);
    __syncthreads();
    cuda::atomic_ref<char, cuda::thread_scope_device>(counts[rank()]).fetch_add((char)total);
}

SCENARIO(narrow_atomics)
{
    Array<char> counts(7, 0);
    count_narrowly<<<1, 7>>>(counts);
    EXPECT(counts.at(6) == 7);
}

__device__ __noinline__ void put_digits(unsigned value, char **at)
{
    do
        *--*at = (char)('0' + value % 10);
    while (value /= 10);
}

__global__ void spell(char **rows, unsigned value)
{
    char digits[12], *at = digits + sizeof digits;
    put_digits(value, &at);
    char *row = rows[rank()];
    long length = digits + sizeof digits - at;
    for (long i = 0; i < length; i++)
        row[i] = at[i];
    row[length] = 0;
}

SCENARIO(length_within_a_local_array)
{
    Array<char> row(5, 'x');
    Array<char *> rows(std::vector<char *>{row.data});
    spell<<<1, 1>>>(rows, 2468);
    EXPECT(row.at(3) == '8' && row.at(4) == 0);
}

// The length is in a form that hides its meaning, and the row's address has nearly the same lower
// half as the array's.
__global__ void end_row(char **rows, unsigned value)
{
    char digits[12], *at = digits + sizeof digits;
    put_digits(value, &at);
    char *row = rows[0] + (unsigned)((uintptr_t)at + 64 - (uintptr_t)rows[0]), *inverted;
    asm("not.b64 %0, %1;" : "=l"(inverted) : "l"(at));
    asm volatile("{.reg .b64 end; add.s64 end, %0, %1; add.s64 end, end, %2; st.u8 [end], 0;}"
                 :
                 : "l"(digits + sizeof digits), "l"(inverted), "l"(row)
                 : "memory");
}

SCENARIO(row_with_the_lower_half_of_a_local_array)
{
    Array<char> row((1UL << 32) + 16);
    Array<char *> rows(std::vector<char *>{row.data});
    end_row<<<1, 1>>>(rows, 2468);
    OK(cudaDeviceSynchronize());
}

__device__ __noinline__ void count_below(const int *weights, int node, int *total)
{
    int parts[2] = {0, 0};
    for (int k = 0; k < 2; k++) {
        if (2 * node + 1 + k < 15)
            count_below(weights, 2 * node + 1 + k, &parts[k]);
    }
    *total = weights[node] + parts[0] + parts[1];
}

// A warp's threads recurse to different depths, for which a twin computed other sums.
__global__ void count_subtrees(const int *weights, int *out)
{
    __shared__ int kept[4];
    count_below(weights, rank(), (rank() % 2 ? kept : out) + rank());
    if (rank() % 2)
        out[rank()] = kept[rank()];
}

SCENARIO(recursion)
{
    Array<int> weights(15, 1), out(4, 0);
    count_subtrees<<<1, 4>>>(weights, out);
    EXPECT(out.at(0) == 15 && out.at(1) == 7 && out.at(2) == 7 && out.at(3) == 3);
}

// A stream takes 1,021 launches before a call blocks. With two streams, each launch gets a mark.
SCENARIO(a_full_queue)
{
    Array<int> out(32, 0);
    Stream stream, other;
    set<<<1, 32, 0, stream>>>(out, 32, 0);
    Gate gate(stream);
    for (int i = 1; i <= 1000; i++)
        set<<<1, 32, 0, stream>>>(out, 32, i);
    gate.open_and_wait();
    EXPECT(out.at(0) == 1000);
}
