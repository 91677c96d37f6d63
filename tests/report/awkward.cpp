// Mistakes in a function and a file whose names are hard to write in every format.
#include <cuda_runtime_api.h>

template <class T> struct Box {
    void *block = nullptr;
};

extern "C" void
awkward(Box<int> &box) asm("\"q'<b>&|`x`[a](b){0},%0A::caf\xc3\xa9\xff\xef\xbf\xbf\"");

#line 100 "sub dir/\"q\"<i>&a,b:c|`%41\n\r\x1b[31m#caf\xc3\xa9\xff.cpp"
void awkward(Box<int> &box)
{
    cudaMalloc(&box.block, 100);
    cudaMemset(box.block, 0, 101);
}

int main()
{
    Box<int> box;
    awkward(box);
}
