// A correct program that wastes time: docs/walk-through.md finds out where.
// It corrects a stream of frames on the GPU, and prints how long that took.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr int WIDTH = 2048, HEIGHT = 2048, FRAMES = 500, GAINS = 64;
constexpr size_t PIXELS = size_t{WIDTH} * HEIGHT, FRAME_BYTES = PIXELS * sizeof(float);

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

__global__ void correct(const float *frame, const float *gains, unsigned char *picture)
{
    size_t pixel = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    picture[pixel] = static_cast<unsigned char>(frame[pixel] * gains[pixel % GAINS]);
}

static void set_gains(float *gains, int number, cudaStream_t stream)
{
    for (int i = 0; i < GAINS; i++) {
        float gain = 1 + (i + number) % 3;
        check(cudaMemcpyAsync(gains + i, &gain, sizeof gain, cudaMemcpyHostToDevice, stream));
    }
}

int main()
{
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    auto start = std::chrono::steady_clock::now();

    float *gains, *input;
    unsigned char *output, *picture;
    check(cudaMalloc(&gains, GAINS * sizeof(float)));
    check(cudaMalloc(&input, FRAME_BYTES));
    check(cudaMalloc(&output, PIXELS));
    check(cudaMallocHost(&picture, PIXELS));
    float *frame = static_cast<float *>(malloc(FRAME_BYTES));
    memset(frame, 0, FRAME_BYTES);

    long sum = 0;
    for (int number = 0; number < FRAMES; number++) {
        frame[0] = number % 80;
        set_gains(gains, number, stream);
        check(cudaMemcpyAsync(input, frame, FRAME_BYTES, cudaMemcpyHostToDevice, stream));
        correct<<<PIXELS / 256, 256, 0, stream>>>(input, gains, output);
        check(cudaMemcpyAsync(picture, output, PIXELS, cudaMemcpyDeviceToHost, stream));
        check(cudaStreamSynchronize(stream));
        sum += picture[0];
    }

    free(frame);
    check(cudaFreeHost(picture));
    check(cudaFree(output));
    check(cudaFree(input));
    check(cudaFree(gains));
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    printf("checksum %ld in %.4f s\n", sum, taken.count());
    check(cudaStreamDestroy(stream));
}
