// The kernels of kernels.cu, written as a textbook would.
#pragma once

#include <mma.h>

__global__ void saxpy(float a, const float *x, float *y, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

__global__ void gather(const float *table, const int *index, float *out, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = table[index[i]];
}

__global__ void reduction(const float *in, float *sums, int count)
{
    extern __shared__ float partial[];
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += in[i];
    partial[threadIdx.x] = sum;
    for (int step = blockDim.x / 2; step; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step)
            partial[threadIdx.x] += partial[threadIdx.x + step];
    }
    if (!threadIdx.x)
        sums[blockIdx.x] = partial[0];
}

__global__ void transpose(const float *in, float *out, int side)
{
    __shared__ float tile[32][33];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int j = 0; j < 32; j += 8)
        tile[y + j][x] = in[(top + y + j) * side + left + x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8)
        out[(left + y + j) * side + top + x] = tile[x][y + j];
}

__global__ void stencil(const float *in, float *out, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = y * side + x;
    if (x && y && x < side - 1 && y < side - 1)
        out[i] = 0.6f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]);
}

__global__ void histogram(const unsigned *keys, unsigned *bins, int count)
{
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&own[keys[i] % 256], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void sparse_matvec(const int *starts, const int *columns, const float *values,
                              const float *x, float *y)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++)
        sum += values[i] * x[columns[i]];
    y[row] = sum;
}

// Its pointers come from memory, so they are looked up.
__global__ void scale_each(float **lists, int length)
{
    float *list = lists[blockIdx.y];
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < length; i += gridDim.x * blockDim.x)
        list[i] *= 0.999f;
}

__global__ void naive_matmul(const float *a, const float *b, float *c, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

__global__ void tiled_matmul(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int first = 0; first < n; first += 16) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void wmma_matmul(const half *a, const half *b, float *c, int n)
{
    using namespace nvcuda::wmma;
    int column = blockIdx.x * 16, row = (blockIdx.y * 4 + threadIdx.x / 32) * 16;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + row * n + k, n);
        load_matrix_sync(right, b + column * n + k, n);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}

__global__ void n_body(const float4 *bodies, float4 *forces, int count)
{
    __shared__ float4 tile[256];
    int me = blockIdx.x * blockDim.x + threadIdx.x;
    float4 own = bodies[me], force = {};
    for (int first = 0; first < count; first += blockDim.x) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float x = tile[j].x - own.x, y = tile[j].y - own.y, z = tile[j].z - own.z;
            float inverse = rsqrtf(x * x + y * y + z * z + 0.01f);
            float pull = tile[j].w * inverse * inverse * inverse;
            force.x += x * pull, force.y += y * pull, force.z += z * pull;
        }
        __syncthreads();
    }
    forces[me] = force;
}

__constant__ float weights[7][7] = {{1, 2, 3}, {4, 5, 6}, {}, {7, 8, 9, 10}};

__global__ void convolution(const float *in, float *out, int side)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side - 6 || y >= side - 6)
        return;
    float sum = 0;
    for (int v = 0; v < 7; v++)
        for (int u = 0; u < 7; u++)
            sum += weights[v][u] * in[(y + v) * side + x + u];
    out[y * side + x] = sum;
}
