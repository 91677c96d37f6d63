// Two everyday mistakes. CUDA answers the first with a bare status and says nothing of the second.
#include <cstdio>
#include <vector>

constexpr size_t width = 100, height = 50;

__global__ void invert(unsigned char *image, size_t pitch)
{
    image[blockIdx.x * pitch + threadIdx.x] ^= 0xff;
}

void upload(unsigned char *image, size_t pitch, const std::vector<unsigned char> &pixels)
{
    size_t rows = pixels.size() / width; // one too many: the file ends with a row of padding
    cudaMemcpy2D(image, pitch, pixels.data(), width, width, rows, cudaMemcpyHostToDevice);
}

int main()
{
    std::vector<unsigned char> pixels(width * (height + 1));
    unsigned char *image;
    size_t pitch;
    cudaMallocPitch(&image, &pitch, width, height); // never freed

    upload(image, pitch, pixels);
    invert<<<height, width>>>(image, pitch);
    cudaMemcpy2D(pixels.data(), width, image, pitch, width, height, cudaMemcpyDeviceToHost);
    std::printf("CUDA says: %s\n", cudaGetErrorString(cudaGetLastError()));
}
