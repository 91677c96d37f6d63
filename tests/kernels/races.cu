// Kernels, copies and frees that nothing orders. No scenario needs its race to go wrong.
#include "kit.h"

static const int N = 100000, BLOCKS = (N + 255) / 256;

SCENARIO(kernel_and_kernel)
{
    Array<int> data(N, 0), out(N, 0);
    Stream first, second;
    set<<<BLOCKS, 256, 0, first>>>(data, N, 1);
    if (!bug)
        order(first, second);
    twice<<<BLOCKS, 256, 0, second>>>(data, out, N);
}

__global__ void fill_back_buffer(int *even, int *odd, int round)
{
    if (rank() < N)
        (round % 2 ? odd : even)[rank()] = round; // at: one_of_two_buffers
}

SCENARIO(one_of_two_buffers)
{
    Array<int> even(N, 0), odd(N, 0), out(N, 0);
    Stream first, second;
    fill_back_buffer<<<BLOCKS, 256, 0, first>>>(even, odd, bug);
    twice<<<BLOCKS, 256, 0, second>>>(odd, out, N);
}

__global__ void set_pairs(int *out)
{
    out[2 * rank()] = 1;
    out[2 * rank() + 1] = 2; // at: the_later_of_two_stores
}

SCENARIO(the_later_of_two_stores)
{
    Array<int> data(513, 0), out(1, 0);
    Stream first, second;
    set_pairs<<<1, 256, 0, first>>>(data);
    twice<<<1, 1, 0, second>>>(data + (bug ? 511 : 512), out, 1);
}

// Neither count fills the grid's last block.
SCENARIO(chunks_that_overlap)
{
    const int chunk = 100000, blocks = chunk / 256 + 1;
    Array<int> data(2 * chunk, 0);
    Stream first, second;
    set<<<blocks, 256, 0, first>>>(data, chunk + 8 * bug, 1);
    set<<<blocks, 256, 0, second>>>(data + chunk, chunk, 2);
}

__global__ void set_band(int *image, int width, int height)
{
    int x = rank(), y = (int)(blockIdx.y * blockDim.y + threadIdx.y);
    if (x < width && y < height)
        image[y * width + x] = 1;
}

SCENARIO(bands_that_share_a_row)
{
    const int width = 1000, height = 500;
    Array<int> image(2 * width * height, 0);
    Stream first, second;
    dim3 grid(63, 32), block(16, 16);
    set_band<<<grid, block, 0, first>>>(image, width, height + bug);
    set_band<<<grid, block, 0, second>>>(image + width * height, width, height);
}

SCENARIO(fill_within_a_kernels_range)
{
    const int count = 100000;
    Array<int> data(count + 64, 0);
    Stream first, second;
    set<<<count / 256 + 1, 256, 0, first>>>(data, count, 1);
    OK(cudaMemsetAsync(data + (bug ? count / 2 : count), 0, 256, second));
}

// The branch keeps this loop from being checked, and recorded, as a whole.
__global__ void step_chosen(int *data, const int *chosen, int count)
{
    for (int i = rank(); i < count; i += (int)(gridDim.x * blockDim.x)) {
        if (chosen[i])
            data[i] = 1; // at: late_in_a_loop
    }
}

SCENARIO(late_in_a_loop)
{
    const int count = 1 << 22;
    Array<int> data(count + 64, 0), chosen(count, 1);
    Stream first, second;
    step_chosen<<<16, 256, 0, first>>>(data, chosen, count);
    OK(cudaMemsetAsync(data + (bug ? count - 32 : count), 0, 256, second));
}

__global__ void set_by_strides(int *data, int count)
{
    for (int i = rank(); i < count; i += (int)(gridDim.x * blockDim.x))
        data[i] = 1; // at: set_by_strides
}

// The loop's last round ends in the middle of the grid.
SCENARIO(end_of_a_strided_loop)
{
    const int count = 3000001;
    Array<int> data(count + 64, 0);
    Stream first, second;
    set_by_strides<<<1056, 256, 0, first>>>(data, count + bug);
    OK(cudaMemsetAsync(data + count, 0, 256, second));
}

struct Field {
    int *values;
    int count;
};

__global__ void clear_field(const Field *field)
{
    if (rank() < field->count)
        field->values[rank()] = 0; // at: clear_field
}

SCENARIO(through_a_loaded_pointer)
{
    Array<int> data(N, 0), other(N, 0), out(N, 0);
    Array<Field> field(1, {bug ? data : other, N});
    Stream first, second;
    clear_field<<<BLOCKS, 256, 0, first>>>(field);
    twice<<<BLOCKS, 256, 0, second>>>(data, out, N);
}

SCENARIO(copy_then_a_loaded_pointer)
{
    Array<int> data(N, 0), saved(N, 0);
    Array<Field> field(1, {data, N});
    Stream first, second;
    OK(cudaMemcpyAsync(saved, data, 4 * N, cudaMemcpyDeviceToDevice, first));
    clear_field<<<BLOCKS, 256, 0, bug ? second : first>>>(field);
}

__global__ void sum_rows(int *const *rows, int count)
{
    for (int turn = 0; turn < 50; turn++) {
        for (int i = (int)threadIdx.x; i < count; i += (int)blockDim.x)
            rows[blockIdx.x][i] += i % 3 ? turn : rows[blockIdx.x][count - 1 - i] & 1;
    }
}

// Each stream's rows lie between the other's, and are gone over many times.
SCENARIO(batches_of_alternate_blocks)
{
    Array<int> a(4096, 0), b(4096, 0), c(4096, 0), d(4096, 0);
    Array<int *> mine(std::vector<int *>{a, c}), yours(std::vector<int *>{b, d});
    Stream first, second;
    sum_rows<<<2, 256, 0, first>>>(mine, 4096);
    sum_rows<<<2, 256, 0, second>>>(yours, 4096);
}

__global__ void set_columns(int *matrix, int first, int end)
{
    if (threadIdx.x >= first && threadIdx.x < end)
        matrix[rank()] = 1;
}

SCENARIO(interior_and_boundary)
{
    Array<int> matrix(256 * 256, 0);
    Stream interior, left, right;
    set_columns<<<256, 256, 0, interior>>>(matrix, 1, 255);
    set_columns<<<256, 256, 0, left>>>(matrix, 0, 1);
    OK(cudaMemset2DAsync(matrix + 255, 1024, 0, 4, 256, right));
}

SCENARIO(upload_then_kernel)
{
    Array<int> data(N, 0), out(N, 0);
    char *staged = pinned(4 * N);
    {
        Stream first, second;
        OK(cudaMemcpyAsync(data, staged, 4 * N, H2D, first));
        if (!bug)
            order(first, second);
        twice<<<BLOCKS, 256, 0, second>>>(data, out, N);
    }
    OK(cudaFreeHost(staged));
}

SCENARIO(kernel_then_download)
{
    Array<int> data(N, 0);
    Stream stream;
    set<<<BLOCKS, 256, 0, stream>>>(data, N, 1);
    if (!bug)
        OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(host, data, 4 * N, D2H));
}

__device__ int shared_value;

__global__ void publish()
{
    shared_value = 1; // at: publish
}

__global__ void consult(int *out)
{
    *out = shared_value; // at: on_a_variable
}

SCENARIO(on_a_variable)
{
    Array<int> out(1, 0);
    Stream first, second;
    publish<<<1, 1, 0, first>>>();
    consult<<<1, 1, 0, bug ? second : first>>>(out);
}

// The copy is the host's first use of the variable.
SCENARIO(variable_then_download)
{
    Stream stream;
    publish<<<1, 1, 0, bug ? (cudaStream_t)stream : nullptr>>>();
    OK(cudaMemcpyFromSymbol(host, shared_value, sizeof(int)));
}

SCENARIO(in_a_graph)
{
    Array<int> data(N, 0), out(N, 0);
    Stream first, second;
    Graph graph(first, [&] {
        order(first, second);
        set<<<BLOCKS, 256, 0, first>>>(data, N, 1);
        if (!bug)
            order(first, second);
        twice<<<BLOCKS, 256, 0, second>>>(data, out, N);
        order(second, first);
    });
    graph.run(first);
}

SCENARIO(before_its_allocation)
{
    Stream first, second;
    int *block;
    OK(cudaMallocAsync(&block, 4 * N, first));
    if (!bug)
        order(first, second);
    set<<<BLOCKS, 256, 0, second>>>(block, N, 1);
    OK(cudaDeviceSynchronize());
    OK(cudaFreeAsync(block, first));
}

SCENARIO(freed_while_in_use)
{
    Stream first, second;
    int *block;
    OK(cudaMallocAsync(&block, 4 * N, first));
    order(first, second);
    set<<<BLOCKS, 256, 0, second>>>(block, N, 1);
    if (!bug)
        order(second, first);
    OK(cudaFreeAsync(block, first));
}

SCENARIO(graph_frees_before_its_join)
{
    Stream first, second;
    Graph graph(first, [&] {
        int *block;
        OK(cudaMallocAsync(&block, 4 * N, first));
        order(first, second);
        set<<<BLOCKS, 256, 0, second>>>(block, N, 1);
        if (!bug)
            order(second, first);
        OK(cudaFreeAsync(block, first));
        order(second, first);
    });
    graph.run(first);
}

__global__ void set_slots(int *cache, const int *slots)
{
    cache[slots[blockIdx.x] * blockDim.x + threadIdx.x] = 1;
}

// Both get the cache's base, and their slots interleave.
SCENARIO(slots_of_one_cache)
{
    Array<int> cache(100 * 64, 0), mine({3, 40, 17, 90}), yours({5, 41, 99, 16});
    Stream first, second;
    set_slots<<<4, 64, 0, first>>>(cache, mine);
    set_slots<<<4, 64, 0, second>>>(cache, yours);
}

__global__ void count(int *counter)
{
    atomicAdd(counter, 1);
}

SCENARIO(atomics_only)
{
    Array<int> counter(1, 0);
    Stream first, second;
    count<<<8, 64, 0, first>>>(counter);
    count<<<8, 64, 0, second>>>(counter);
    EXPECT(counter.at(0) == 1024);
}

SCENARIO(a_pipeline_of_chunks)
{
    Array<int> data(8 * N), out(8 * N);
    char *staged = pinned(32 * N);
    {
        Stream streams[3];
        for (size_t chunk = 0; chunk < 8; chunk++) {
            cudaStream_t stream = streams[chunk % 3];
            OK(cudaMemcpyAsync(data + chunk * N, staged + 4 * chunk * N, 4 * N, H2D, stream));
            twice<<<BLOCKS, 256, 0, stream>>>(data + chunk * N, out + chunk * N, N);
            OK(cudaMemcpyAsync(staged + 4 * chunk * N, out + chunk * N, 4 * N, D2H, stream));
        }
    }
    EXPECT(!staged[32 * N - 1]);
    OK(cudaFreeHost(staged));
}
