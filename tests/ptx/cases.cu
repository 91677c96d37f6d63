// Kernels with a correct launch and a wrong one. A comment `miss CASE: KIND ORIGIN` marks the line
// of the one report that the wrong launch must give; a case without one must stay quiet.
#include <cassert>
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <mma.h>

#include "cases.h"

#define KERNEL extern "C" __global__ void
#define ME (blockIdx.x * blockDim.x + threadIdx.x)
#define RUN(kernel, grid, block, shared, ...) \
    run([&] { kernel<<<grid, block, shared, stream>>>(__VA_ARGS__); })

KERNEL scale(const float *in, float *out, int count, int shift)
{
    if (ME >= count)
        return;
    float value = in[(int)ME + shift]; // miss before: bounds pointer
    out[ME] = 2 * value;               // miss past: bounds pointer
}

CASE(past)
{
    float *in = numbers(1024), *out = numbers(1000);
    RUN(scale, 4, 256, 0, in, out, 1000 + bug, 0);
}
CASE(before)
{
    float *in = numbers(1000), *out = numbers(1000);
    RUN(scale, 4, 256, 0, in, out, 1000, -bug);
}
// A base outside every block has no bounds, and is looked up.
CASE(biased)
{
    float *in = numbers(1000), *out = numbers(1000);
    RUN(scale, 4, 256, 0, in - (1 << 28), out, 1000, 1 << 28);
}

KERNEL wild(float *out, long distance)
{
    out[ME + distance] = 1; // miss wild: bounds pointer
}

CASE(wild)
{
    float *out = numbers(1 << 20);
    RUN(wild, 4096, 256, 0, out, (long)bug << 40);
}

// Each arm's address is far outside its block for the threads that take the other one.
KERNEL arms(const int *first, volatile int *second, int *out, int split)
{
    int value = 0;
    if (ME < split)
        value = first[ME]; // miss first_arm: bounds pointer
    else
        second[(int)ME - split] = 7; // miss second_arm: bounds pointer
    out[ME] = value;
}

CASE(first_arm)
{
    int *first = numbers<int>(100), *second = numbers<int>(156), *out = numbers<int>(256);
    RUN(arms, 1, 256, 0, first, second, out, 100 + bug);
}
CASE(second_arm)
{
    int *first = numbers<int>(100), *second = numbers<int>(156), *out = numbers<int>(256);
    RUN(arms, 1, 256, 0, first, second, out, 100 - bug);
}

KERNEL neighbours(const int *in, int *out)
{
    const int *at = in + ME;
    int sum = at[0] + at[1];
    sum += at[2]; // miss neighbours: bounds pointer
    out[ME] = sum;
}

CASE(neighbours)
{
    int *in = numbers<int>(66 - bug), *out = numbers<int>(64);
    RUN(neighbours, 1, 64, 0, in, out);
}

KERNEL fours(const float4 *in, float4 *out)
{
    out[ME] = in[ME]; // miss fours: bounds pointer; miss misaligned: alignment pointer
}

CASE(fours)
{
    float *in = numbers(128 - bug), *out = numbers(128);
    RUN(fours, 1, 32, 0, (float4 *)in, (float4 *)out);
}
CASE(misaligned)
{
    float *in = numbers(256), *out = numbers(128);
    RUN(fours, 1, 32, 0, (float4 *)(in + 4 + bug), (float4 *)out);
}

struct Lists {
    int count;
    int *keys, *bins;
};

KERNEL tally(Lists l)
{
    for (int i = ME; i < l.count; i += 64)
        atomicAdd(&l.bins[l.keys[i]], 1); // miss tally: bounds pointer; miss unset: poison pointer
}

CASE(tally)
{
    Lists lists = {500, numbers<int>(500), numbers<int>(13 - bug)};
    RUN(tally, 1, 64, 0, lists);
}
CASE(unset)
{
    Lists lists = {64, numbers<int>(64), upload(std::vector<int>(13, bug ? CW_POISON : 0))};
    RUN(tally, 1, 64, 0, lists);
}

KERNEL rows(float **rows, float *out, int length)
{
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum += rows[ME][i]; // miss rows: table unknown; miss host_row: table unknown
    out[ME] = sum;
}

CASE(rows)
{
    float **list = upload<float *>({numbers(50), numbers(41 - bug), numbers(41)}),
          *out = numbers(3);
    RUN(rows, 1, 3, 0, list, out, 41);
}
CASE(host_row)
{
    float **list = upload<float *>({bug ? (float *)64 : numbers(1)}), *out = numbers(1);
    RUN(rows, 1, 1, 0, list, out, 1);
}

KERNEL column(const float *matrix, float *out, int height, int width)
{
    float sum = 0;
    for (int y = 0; y < height; y++)
        sum += matrix[y * width +
                      (int)ME]; // miss column: bounds pointer; miss unset_cell: poison pointer
    out[ME] = sum;
}

CASE(column)
{
    float *in = numbers(400 * 64 - bug), *out = numbers(64);
    RUN(column, 1, 64, 0, in, out, 400, 64);
}
CASE(unset_cell)
{
    float *in = (float *)upload(std::vector<int>(400 * 64, bug ? CW_POISON : 7)),
          *out = numbers(64);
    RUN(column, 1, 64, 0, in, out, 400, 64);
}

KERNEL padded(const float4 *in, float4 *copy, float *out, int valid)
{
    float4 value = copy[ME] = in[ME];
    out[ME] = value.x + (valid ? value.y : 0);
}

CASE(padded)
{
    float4 *in = (float4 *)upload<unsigned>({1, CW_POISON, CW_POISON, CW_POISON}),
           *copy = (float4 *)numbers(4);
    float *out = numbers(1);
    RUN(padded, 1, 1, 0, in, copy, out, 0);
}

KERNEL two_arrays(int *out, int shift)
{
    __shared__ int first[64], second[64];
    second[threadIdx.x] = 1;
    __syncthreads();
    first[threadIdx.x + shift] = threadIdx.x; // miss two_arrays: bounds shared
    __syncthreads();
    out[ME] = first[out[ME]] + second[out[ME]];
}

CASE(two_arrays)
{
    int *out = numbers<int>(64);
    RUN(two_arrays, 1, 64, 0, out, bug);
}

KERNEL either_array(int *out, int shift)
{
    __shared__ int first[4096], second[64];
    extern __shared__ int third[];
    int *chosen = out[ME] > 8 ? first + 4032 : out[ME] > 3 ? second : third;
    chosen[threadIdx.x + shift] = 5; // miss either_array: bounds shared
    __syncthreads();
    out[ME] = chosen[threadIdx.x];
}

CASE(either_array)
{
    int *out = numbers<int>(64);
    RUN(either_array, 1, 64, 256, out, bug << 16);
}

KERNEL dynamic(float *out)
{
    extern __shared__ float line[];
    line[threadIdx.x] = out[ME]; // miss dynamic: bounds dynamic
    __syncthreads();
    out[ME] = line[threadIdx.x / 2];
}

CASE(dynamic)
{
    float *out = numbers(64);
    RUN(dynamic, 1, 64, 256 - bug, out);
}

KERNEL two_locals(int *out, int count)
{
    int first[16] = {}, second[16] = {};
    second[out[ME]] = 3;
    first[count] = 4; // miss two_locals: bounds local
    out[ME] = first[out[ME]] + second[count / 2];
}

CASE(two_locals)
{
    int *out = numbers<int>(32);
    RUN(two_locals, 1, 32, 0, out, 15 + bug);
}

__device__ int history[32] = {5, 6};
__device__ int *alias = history;
__constant__ int factors[4] = {1, 2, 3, 4};
__managed__ int bias = 9;

KERNEL variables(int *out, int at)
{
    int factor = factors[at]; // miss variables: bounds variable
    out[ME] = history[ME] * factor + bias + alias[1] + "text"[ME % 4];
}

CASE(variables)
{
    int *out = numbers<int>(32);
    bias = 11;
    RUN(variables, 1, 32, 0, out, 3 + bug);
}

__device__ __noinline__ float fetch(const float *from, int at)
{
    return from[at] * 3; // miss callee: table unknown
}

KERNEL callee(float *out, const float *in, int shift, const __grid_constant__ float4 given)
{
    __shared__ float near[32];
    float own[2] = {1, 2};
    near[ME] = ME;
    out[ME] = fetch(near, ME) + fetch(own, ME % 2) + fetch(in, ME + shift) +
              fetch(&given.x, ME % 4) + fetch((float *)factors, 1);
}

CASE(callee)
{
    float *out = numbers(32), *in = numbers(32);
    RUN(callee, 1, 32, 0, out, in, bug, float4{1, 2, 3, 4});
}

KERNEL asserts(int *out, int most)
{
    assert(out[ME] <= most); // miss asserts: stop unknown
    if (most == 99)
        asm("trap;"); // miss traps: stop unknown
    out[ME] = sinf(out[ME] * 1e9f) * 100;
}

CASE(asserts)
{
    int *out = numbers<int>(4096);
    RUN(asserts, 16, 256, 0, out, 12 - bug);
}
CASE(traps)
{
    int *out = numbers<int>(4096);
    RUN(asserts, 16, 256, 0, out, 98 + bug);
}

KERNEL async_copy(const char *in, int4 *out, int bytes)
{
    __shared__ int4 tile[32];
    unsigned to = __cvta_generic_to_shared(tile + ME);
    int size = max(0, min(16, bytes - 16 * (int)ME));
    // clang-format off
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(in + 16 * ME), "r"(size)); // miss async_copy: bounds pointer
    // clang-format on
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[ME] = tile[ME];
}

CASE(async_copy)
{
    char *in = numbers<char>(100);
    int4 *out = (int4 *)numbers(128);
    RUN(async_copy, 1, 32, 0, in, out, 100 + bug);
}

KERNEL bulk_copy(int *out, int bytes)
{
    __shared__ __align__(16) int tile[64];
    tile[ME] = ME;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    unsigned from = __cvta_generic_to_shared(tile);
    // clang-format off
    if (!ME)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(out), "r"(from), "r"(bytes)); // miss bulk_copy: bounds pointer
    // clang-format on
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

CASE(bulk_copy)
{
    int *out = numbers<int>(32);
    RUN(bulk_copy, 1, 64, 0, out, 128 + 16 * bug);
}

// The addresses of the threads from 8 on are ignored.
KERNEL matrix_rows(int *out, int shift)
{
    __shared__ int4 tile[8];
    tile[ME % 8] = {1, 2, 3, (int)ME % 8};
    __syncwarp();
    unsigned from = __cvta_generic_to_shared(tile + ME + shift);
    // clang-format off
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(out[ME]) : "r"(from) : "memory"); // miss matrix_rows: bounds shared
    // clang-format on
}

CASE(matrix_rows)
{
    int *out = numbers<int>(32);
    RUN(matrix_rows, 1, 32, 0, out, bug);
}

KERNEL tiles(const half *in, float *out, int stride)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, in, stride); // miss tiles: bounds pointer
    load_matrix_sync(right, in, 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(out, sum, 16, mem_row_major);
}

CASE(tiles)
{
    half *in = numbers<half>(15 * 32 + 16 - bug);
    float *out = numbers(256);
    RUN(tiles, 1, 32, 0, in, out, 32);
}

KERNEL __cluster_dims__(2) cluster(int **out)
{
    __shared__ int own[32], other[32];
    auto group = cooperative_groups::this_cluster();
    int *chosen = threadIdx.x % 2 ? own : other;
    own[threadIdx.x] = other[threadIdx.x] = ME;
    chosen[threadIdx.x]++;
    group.sync();
    int *volatile theirs = group.map_shared_rank(own, 1 - group.block_rank());
    out[0][ME] = theirs[threadIdx.x] + group.map_shared_rank(other, 1)[threadIdx.x];
    group.sync();
}

CASE(cluster)
{
    int **out = upload<int *>({numbers<int>(64)});
    RUN(cluster, 2, 32, 0, out);
}

// The assembler fuses the product and the sum, which have a check between them in the twin.
KERNEL contraction(const float *in, const int *index, float *out)
{
    float product, sum;
    asm volatile("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(in[ME]), "f"(in[ME + 1]));
    float other = ((volatile const float *)in)[index[ME]];
    asm volatile("sub.f32 %0, %1, %2;" : "=f"(sum) : "f"(product), "f"(other));
    out[ME] = sum;
}

CASE(contraction)
{
    float *in = numbers(257), *out = numbers(256);
    int *index = numbers<int>(256);
    RUN(contraction, 1, 256, 0, in, index, out);
}

// Sampled threads rejoin their warps, and threads that leave early hold nobody up.
KERNEL convergence(float *data, unsigned *masks, int count)
{
    if (ME >= count)
        return;
    float value = data[ME] + 1;
    masks[ME] = __activemask();
    __syncthreads();
    data[ME] = value + __shfl_xor_sync(__activemask(), value, 1);
    masks[ME] += __popc(__activemask());
}

CASE(convergence)
{
    float *data = numbers(128);
    unsigned *masks = numbers<unsigned>(128);
    RUN(convergence, 1, 128, 0, data, masks, 110);
}

// So many checks share one function for their slow path.
KERNEL many_checks(const float *in, volatile float *out, int count)
{
#pragma unroll
    for (int i = 0; i < 120; i++) {
        if (out[ME] < 0 || i >= count)
            return;
        out[ME] = in[32 * i + ME]; // miss many_checks: bounds pointer
    }
}

CASE(many_checks)
{
    float *in = numbers(32 * 110 - bug), *out = numbers(32);
    RUN(many_checks, 1, 32, 0, in, out, 110);
}

// The loop's test must leave `previous` alone. The warp in the middle is not sampled.
KERNEL lagging(const int *in, int *out, int count, int step)
{
    int previous = 5, sum = 0;
    for (int i = count; i >= 0; i -= step) {
        sum += previous * in[i - (ME == 40)]; // miss lagging: bounds pointer
        previous = i;
    }
    out[ME] = sum;
}

CASE(lagging)
{
    int *in = numbers<int>(4000), *out = numbers<int>(96);
    RUN(lagging, 1, 96, 0, in, out, 3997 - bug, 3);
}

// Both ends of the loop are within bounds, because its index wraps around.
KERNEL wrapping(const char *in, int *out, unsigned stride)
{
    int sum = 0;
    for (unsigned i = 0; i <= 4 * out[0] + 64; i++)
        sum += in[i * (ME == 40 ? stride : 1)]; // miss wrapping: bounds pointer
    out[ME + 1] = sum;
}

CASE(wrapping)
{
    char *in = numbers<char>(100);
    int *out = numbers<int>(97);
    RUN(wrapping, 1, 96, 0, in, out, bug << 30);
}

// One check serves all of these loads, of which some are skipped.
KERNEL guarded(const int *in, int *out, int count)
{
    int items[4] = {1, 2, 3, 4};
    for (int i = 0; i < 4; i++)
        if (32 * i + ME < count)
            items[i] = in[32 * i + ME]; // miss guarded: bounds pointer
    out[ME] = items[0] * items[1] + items[2] * items[3];
}

CASE(guarded)
{
    int *in = numbers<int>(80), *out = numbers<int>(32);
    RUN(guarded, 1, 32, 0, in, out, 80 + bug);
}

// The grid's barrier is in no block of the program's.
KERNEL whole_grid(int *out)
{
    out[ME] = ME;
    cooperative_groups::this_grid().sync();
    out[128 + ME] = out[127 - ME];
}

CASE(whole_grid)
{
    int *out = numbers<int>(256);
    void *arguments[] = {&out};
    run([&] { REQUIRE(cudaLaunchCooperativeKernel(whole_grid, 4, 32, arguments, 0, stream)); });
}
