// Mistakes inside kernels. Each correct form also checks what the kernel computed.
#include "kit.h"

#include "../../src/ptx/twin_abi.h"

#include <cassert>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

SCENARIO(past_the_end)
{
    Array<int> out(1000, 0);
    set<<<4, 256>>>(out, bug ? 1024 : 1000, 7);
    EXPECT(out.at(999) == 7);
}

SCENARIO(a_million_threads)
{
    Array<int> out(bug ? 1000 : 1 << 20, 0), spare(4 << 20, 0);
    twice<<<4096, 256>>>(out, spare, 1 << 20);
    cudaDeviceSynchronize();
}

__device__ __forceinline__ int left_of(const int *values, int index)
{
    return values[index - 1]; // at: before_the_start
}

__global__ void shift(const int *in, int *out, int first)
{
    if (rank() >= first)
        out[rank()] = left_of(in, rank()); // the caller
}

SCENARIO(before_the_start)
{
    Array<int> in(64, 3), out(64, 0);
    shift<<<1, 64>>>(in, out, !bug);
    EXPECT(out.at(5) == 3);
}

__global__ void count_into(int *bins, int modulus)
{
    atomicAdd(&bins[rank() % modulus], 1); // at: atomic, at: accumulates
}

SCENARIO(atomic)
{
    Array<int> bins(16, 0);
    count_into<<<1, 64>>>(bins, bug ? 17 : 16);
    EXPECT(bins.at(1) == 4);
}

__global__ void clear_by_fours(int4 *out)
{
    out[rank()] = make_int4(1, 2, 3, 4); // at: vector_across_the_end, at: misaligned
}

SCENARIO(vector_across_the_end)
{
    Array<int> out(bug ? 126 : 128, 0);
    clear_by_fours<<<1, 32>>>((int4 *)out.data);
    EXPECT(out.at(125) == 2);
}

SCENARIO(misaligned)
{
    Array<int> out(256, 0);
    clear_by_fours<<<1, 32>>>((int4 *)(out + (bug ? 2 : 4)));
    EXPECT(out.at(4) == 1 || bug);
}

__global__ void stage(const int *in, int *out)
{
    __shared__ int tile[64];
    unsigned i = threadIdx.x;
    __pipeline_memcpy_async(&tile[i], &in[i], sizeof(int)); // at: asynchronous_copy
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

SCENARIO(asynchronous_copy)
{
    Array<int> in(bug ? 60 : 64, 5), out(64, 0);
    stage<<<1, 64>>>(in, out);
    EXPECT(out.at(63) == 5);
}

__global__ void set_either(int *even, int *odd, int round, int count)
{
    int *out = round % 2 ? odd : even;
    for (int i = rank(); i < count; i += 32)
        out[i] = round; // at: the_first_of_two, at: the_second_of_two
}

SCENARIO(the_first_of_two)
{
    Array<int> even(1000, 5), odd(1000, 5);
    set_either<<<1, 32>>>(even, odd, 2, 1000 + bug);
    EXPECT(even.at(999) == 2 && odd.at(0) == 5);
}

SCENARIO(the_second_of_two)
{
    Array<int> even(1000, 5), odd(1000, 5);
    set_either<<<1, 32>>>(even, odd, 1, 1000 + bug);
    set_either<<<1, 32>>>(nullptr, odd, 3, 1000);
    set_either<<<1, 32>>>(even, nullptr, 4, 1000);
    EXPECT(odd.at(999) == 3 && even.at(999) == 4);
}

__global__ void concatenate(const int *head, const int *tail, int split, int *out)
{
    const int *from = rank() < split ? head + rank() : tail + (rank() - split);
    out[rank()] = *from; // at: both_of_two
}

SCENARIO(both_of_two)
{
    Array<int> head(50, 1), tail(bug ? 77 : 78, 2), out(128, 0);
    concatenate<<<1, 128>>>(head, tail, 50, out);
    EXPECT(out.at(49) == 1 && out.at(50) == 2);
}

__global__ void scatter(int *out, const long *places)
{
    out[places[rank()]] = 1; // at: into_a_neighbour
}

SCENARIO(into_a_neighbour)
{
    Array<int> out(1024, 0), neighbour(1024, 0);
    Array<long> places({0, 1, bug ? neighbour.data - out.data + 100 : 2});
    scatter<<<1, 3>>>(out, places);
    EXPECT(neighbour.at(100) == bug);
}

struct View {
    int count;
    int *data;
};

__global__ void fill_view(View view)
{
    if (rank() < view.count)
        view.data[rank()] = 1; // at: through_a_struct, at: host_pointer
}

SCENARIO(through_a_struct)
{
    Array<int> out(100, 0);
    fill_view<<<1, 128>>>({100 + bug, out});
    EXPECT(out.at(99) == 1);
}

SCENARIO(host_pointer)
{
    Array<int> out(100, 0);
    fill_view<<<1, 128>>>({100, bug ? (int *)host : out.data});
    cudaDeviceSynchronize();
}

__global__ void fill_views(const View *views)
{
    View view = views[blockIdx.x];
    if (threadIdx.x < view.count)
        view.data[threadIdx.x] = 1; // at: through_memory, at: freed_through_memory
}

SCENARIO(through_memory)
{
    Array<int> first(100, 0), second(50, 0);
    Array<View> views({{100, first}, {50 + bug, second}});
    fill_views<<<2, 128>>>(views);
    EXPECT(second.at(49) == 1);
}

SCENARIO(freed_through_memory)
{
    Array<int> *block = new Array<int>(100, 0);
    Array<View> views({View{100, *block}});
    if (bug)
        delete block;
    fill_views<<<1, 128>>>(views);
    if (!bug)
        delete block;
}

SCENARIO(freed_argument)
{
    int *out = (int *)device(400);
    if (bug)
        OK(cudaFree(out));
    set<<<1, 128>>>(out, 100, 1);
    if (!bug)
        OK(cudaFree(out));
}

__device__ int table[32];
__constant__ int factor;

__global__ void scale_table(int count)
{
    if (rank() < count)
        table[rank()] = rank() * factor; // at: variable
}

SCENARIO(variable)
{
    int three = 3, values[32];
    OK(cudaMemcpyToSymbol(factor, &three, sizeof three));
    scale_table<<<1, 64>>>(32 + bug);
    OK(cudaMemcpyFromSymbol(values, table, sizeof values));
    EXPECT(values[31] == 93);
}

__global__ void end_table(int count)
{
    table[count] = 0; // at: one_thread_past_a_variable
}

SCENARIO(one_thread_past_a_variable)
{
    end_table<<<1, 1>>>(31 + bug);
    OK(cudaDeviceSynchronize());
}

__global__ void two_tiles(int *out, int count)
{
    __shared__ int first[32], second[32];
    second[threadIdx.x % 32] = 1;
    if (threadIdx.x < count)
        first[threadIdx.x] = 2; // at: shared_array
    __syncthreads();
    out[threadIdx.x] = first[31 - threadIdx.x % 32] + second[31 - threadIdx.x % 32];
}

SCENARIO(shared_array)
{
    Array<int> out(64, 0);
    two_tiles<<<1, 64>>>(out, 32 + bug);
    EXPECT(out.at(0) == 3);
}

__global__ void reverse(int *out, int count)
{
    extern __shared__ int line[];
    for (int i = (int)threadIdx.x; i < count; i += (int)blockDim.x)
        line[i] = i; // at: dynamic_shared
    __syncthreads();
    out[threadIdx.x] = line[blockDim.x - 1 - threadIdx.x];
}

SCENARIO(dynamic_shared)
{
    const int count = 20001; // more than a kernel may have without asking
    Array<int> out(64, 0);
    OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 4 * count));
    reverse<<<1, 64, 4 * (count - bug)>>>(out, count);
    EXPECT(out.at(0) == 63 || bug);
}

__global__ void collect(int *out, int count, int pick)
{
    int kept[8];
    for (int i = 0; i < count; i++)
        kept[i] = i * rank(); // at: local_array
    out[rank()] = kept[pick];
}

SCENARIO(local_array)
{
    Array<int> out(32, 0);
    collect<<<1, 32>>>(out, 8 + bug, 3);
    EXPECT(out.at(2) == 6 || bug);
}

__global__ void insist(int limit)
{
    assert(rank() < limit); // at: assertion
}

SCENARIO(assertion)
{
    insist<<<1, 32>>>(32 - bug);
    cudaDeviceSynchronize();
}

__device__ __noinline__ void store(int *out, int index)
{
    out[index] = 9; // at: not_inlined
}

__global__ void call_store(int *out)
{
    store(out, rank());
}

SCENARIO(not_inlined)
{
    Array<int> out(32 - bug, 0);
    call_store<<<1, 32>>>(out);
    EXPECT(out.at(30) == 9);
}

SCENARIO(reads_unwritten)
{
    Array<int> in(256), out(256);
    OK(cudaMemset(in, 0, (bug ? 128 : 256) * sizeof(int)));
    twice<<<1, 256>>>(in, out, 256);
    EXPECT(out.at(0) == 0);
}

__global__ void add_rows(int *__restrict__ sums, const int *__restrict__ rows, int count)
{
    int sum = sums[rank()]; // at: sums_in_a_loop
    for (int i = 0; i < count; i++)
        sum += rows[i * 32 + rank()];
    sums[rank()] = sum;
}

SCENARIO(sums_in_a_loop)
{
    Array<int> rows(32 * 9, 1), sums(32);
    add_rows<<<1, 32>>>(sums, rows, 0); // which only copies them
    if (!bug)
        OK(cudaMemset(sums, 0, 32 * sizeof(int)));
    add_rows<<<1, 32>>>(sums, rows, 9);
    EXPECT(bug || sums.at(0) == 9);
}

__global__ void add_pairs(const float *in, float *out)
{
    __shared__ float tile[64];
    tile[rank()] = in[rank()]; // at: staged_in_a_tile
    __syncthreads();
    out[rank()] = tile[rank()] + tile[rank() ^ 32];
}

__global__ void mirror(const float *in, float *out)
{
    __shared__ float tile[64];
    tile[rank()] = in[rank()];
    __syncthreads();
    out[rank()] = tile[63 - rank()];
}

SCENARIO(staged_in_a_tile)
{
    Array<float> in(64), out(64);
    OK(cudaMemset(in, 0, 60 * sizeof(float)));
    (bug ? add_pairs : mirror)<<<1, 64>>>(in, out);
    EXPECT(out.at(10) == 0);
}

__global__ void widen(const half *in, float *out)
{
    out[rank()] = __half2float(in[rank()]); // at: unwritten_halves
}

SCENARIO(unwritten_halves)
{
    Array<half> in(64);
    Array<float> out(64);
    OK(cudaMemset(in, 0, (bug ? 60 : 64) * sizeof(half)));
    widen<<<1, 64>>>(in, out);
    EXPECT(out.at(10) == 0);
}

__global__ void add_halves(const half2 *in, float *out)
{
    half2 pair = in[rank()]; // at: unwritten_pairs_of_halves
    out[rank()] = __low2float(pair) + __high2float(pair);
}

SCENARIO(unwritten_pairs_of_halves)
{
    Array<half2> in(64);
    Array<float> out(64);
    OK(cudaMemset(in, 0, (bug ? 60 : 64) * sizeof(half2)));
    add_halves<<<1, 64>>>(in, out);
    EXPECT(out.at(10) == 0);
}

__global__ void look_up(const int *ids, const float *table, float *out, int width)
{
    int id = ids[rank()];                // at: read_of_unwritten_index
    out[rank()] = table[id * width + 1]; // at: unwritten_index
}

SCENARIO(unwritten_index)
{
    Array<int> ids(64);
    Array<float> table(300, 2), out(64);
    OK(cudaMemset(ids, 0, (bug ? 60 : 64) * sizeof(int)));
    look_up<<<1, 64>>>(ids, table, out, 300);
    EXPECT(out.at(10) == 2 || bug);
}

__global__ void append(int *count, int *items)
{
    int place = atomicAdd(count, 1); // at: read_of_unwritten_count
    items[place] = 7;                // at: unwritten_count
}

SCENARIO(unwritten_count)
{
    Array<int> count(1), items(4096);
    if (!bug)
        OK(cudaMemset(count, 0, sizeof(int)));
    append<<<16, 256>>>(count, items);
    EXPECT(items.at(10) == 7 || bug);
}

__global__ void clear_rows(int *const *rows)
{
    int *row = rows[blockIdx.x]; // at: read_of_unwritten_pointer
    row[threadIdx.x] = 0;        // at: unwritten_pointer
}

SCENARIO(unwritten_pointer)
{
    Array<int> row(32);
    Array<int *> rows(2);
    int *pointers[] = {row, row};
    OK(cudaMemcpy(rows, pointers, bug ? sizeof *pointers : sizeof pointers, H2D));
    clear_rows<<<2, 32>>>(rows);
    EXPECT(row.at(10) == 0 || bug);
}

__global__ void make_keys(unsigned *keys, int unwritten)
{
    if (rank() != unwritten)
        keys[rank()] = rank() == 5000 ? CW_POISON : rank() * 0x9e3779b9;
}

__global__ void bump_keys(unsigned *keys)
{
    atomicAdd(keys + rank(), 1); // at: a_key_equals_the_pattern
}

// One key equals the pattern by chance. With the one that the mistake leaves out, there are two.
SCENARIO(a_key_equals_the_pattern)
{
    Array<unsigned> keys(64 * 256);
    make_keys<<<64, 256>>>(keys, bug ? 7000 : -1);
    bump_keys<<<64, 256>>>(keys);
}

__global__ void count_once(unsigned *counter)
{
    atomicAdd(counter, 1); // at: one_counter_in_a_new_block
}

SCENARIO(one_counter_in_a_new_block)
{
    Array<unsigned> workspace(64 * 256);
    if (!bug)
        OK(cudaMemset(workspace + 5000, 0, sizeof(unsigned)));
    count_once<<<1, 1>>>(workspace + 5000);
}

SCENARIO(accumulates)
{
    Array<int> bins(16);
    if (!bug)
        OK(cudaMemset(bins, 0, 16 * sizeof(int)));
    count_into<<<1, 64>>>(bins, 16);
    EXPECT((bins.at(1) == 4) != bug);
}
