// One leak, under an inlined member, a lambda and the toolkit's cudaMalloc<T>.
#include <cstdio>

namespace store
{
struct Image {
    float *pixels;

    __attribute__((always_inline)) void reserve(int count)
    {
        cudaMalloc(&pixels, count * sizeof(float)); // in reserve
    }
};

__attribute__((noinline)) void load(Image &image, int count)
{
    auto step = [&] { image.reserve(count); }; // in the lambda
    step();                                    // in load
    puts("loaded");
}
} // namespace store

int main(int argc, char **argv)
{
    store::Image image;
    if (argc > 2) { // replaced once CUDA has started, and not before
        cudaMalloc(&image.pixels, 4);
        cudaFree(image.pixels);
    }
    if (argc > 1)
        rename(argv[1], argv[0]);
    store::load(image, 25); // in main
    return !image.pixels;
}
